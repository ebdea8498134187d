"""One node, exactly as stored."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Self

from nircli.model.primitives import PRIMITIVES, Family, FieldSpec, Primitive, ShapeRule
from nircli.model.tensor import Tensor, as_tensor

ID_FIELD = "metadata/nir_id"
MOST_SETTING_VALUES = 64

# (the owner's path inside the node, the attribute's name); the node's own group is "".
Attributes = Mapping[tuple[str, str], Tensor]
NO_ATTRIBUTES: Attributes = MappingProxyType({})


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A type and its fields. Nodes are immutable, and `==` is `is`.

    `fields` is flat: a dataset in a nested group has a name such as "metadata/dt". `origin` is
    equal for two nodes that were read from one place in one file, and survives edits.
    """

    type: str
    fields: Mapping[str, Tensor] = field(default_factory=dict)
    attributes: Attributes = field(default_factory=lambda: NO_ATTRIBUTES)
    empty_groups: tuple[str, ...] = ()
    origin: Hashable | None = None

    def __post_init__(self) -> None:
        if type(self.fields) is not MappingProxyType:
            fields = {name: as_tensor(name, value) for name, value in self.fields.items()}
            object.__setattr__(self, "fields", MappingProxyType(fields))

    @property
    def primitive(self) -> Primitive | None:
        """None for a type that NIR does not define."""
        return PRIMITIVES.get(self.type)

    @property
    def rule(self) -> ShapeRule | None:
        return self.primitive.rule if self.primitive else None

    @property
    def keeps_shape(self) -> bool:
        return self.rule in (ShapeRule.PORT, ShapeRule.ELEMENTWISE)

    @property
    def spatial_axes(self) -> int:
        return self.primitive.spatial_axes if self.primitive else 0

    @property
    def specs(self) -> Mapping[str, FieldSpec]:
        """The description of each field that its type defines."""
        return self.primitive.fields if self.primitive else {}

    @property
    def inferable(self) -> str | None:
        """The name of the field that can be inferred from the input's shape, if it has one."""
        return next((name for name, spec in self.specs.items() if spec.is_inferable), None)

    @property
    def id(self) -> str | None:
        """The id that `nir stamp` gave it."""
        stored = self.fields.get(ID_FIELD)
        return stored.text() if stored else None

    def is_a(self, family: Family) -> bool:
        return self.primitive is not None and family in self.primitive.families

    def integers(self, name: str) -> tuple[int, ...] | None:
        """A setting's whole numbers, or its default; None if it has neither."""
        stored, spec = self.fields.get(name), self.specs.get(name)
        if stored is None and spec and spec.default is not None:
            return (spec.default,)
        if stored is None or not stored.is_numeric or stored.size > MOST_SETTING_VALUES:
            return None
        values = stored.read().ravel().tolist()
        if stored.is_float and not all(value.is_integer() for value in values):
            return None
        return tuple(map(int, values))

    def __deepcopy__(self, _: object) -> Self:
        """Return the node itself, since it never changes. networkx would copy every node."""
        return self

    def __repr__(self) -> str:
        return f"<Node {self.type}>"


def is_metadata(field_name: str) -> bool:
    return field_name.partition("/")[0] == "metadata"
