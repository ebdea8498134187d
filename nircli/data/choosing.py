"""Picking one array or column from a file that has several."""

from collections.abc import Callable, Sequence

from nircli.data.contents import Contents, Item, Kind
from nircli.data.samples import unusable
from nircli.errors import listing, suggest
from nircli.model.names import bracketed

Fits = Callable[[Item], bool]


def find(contents: Contents, name: str) -> Item | None:
    return contents.items.get(name) or contents.find(name)


def named(contents: Contents, name: str) -> Item:
    """Return the item of `FILE:NAME`."""
    if item := find(contents, name):
        return item
    if not contents.items:
        cause = f"it holds one {contents.noun}, with no name"
        raise unusable(contents.label, cause, hint=f"leaving out :{name}")
    cause = f"it has no {contents.noun} {name}, but {_listed(contents, list(contents.items))}"
    raise unusable(contents.label, cause, hint=suggest(name, contents.items))


def the_one_that_fits(contents: Contents, tests: Sequence[Fits], role: str, needs: str) -> Item:
    """Return the only item that passes the first of `tests` that any passes.

    `role` says what the item is for, and `needs` what would fit. A lone item is taken as it is,
    since using it gives a better error than this can.
    """
    whole = contents.whole
    label = contents.label
    noun = contents.noun
    if whole and (len(contents.items) <= 1 or whole.kind is Kind.SAMPLES or tests[0](whole)):
        return whole
    if len(contents.items) == 1:
        return next(iter(contents.items.values()))
    for fits in tests:
        names = [name for name, item in contents.items.items() if fits(item)]
        if len(names) == 1:
            item = contents.items[names[0]]
            note = f"took {names[0]} as {role}: no other {noun} in {label} fits"
            return item._replace(notes=(*item.notes, note))
        if names:
            cause = f"{len(names):,} of its {noun}s could be {role}: {_listed(contents, names)}"
            example = next((name for name in names if "test" in name), names[-1])
            hint = f"{label}:{example}, or another, to pick one"
            raise unusable(label, cause, *contents.doubts, hint=hint)
    if whole:
        return whole
    has = f"it has {_listed(contents, list(contents.items))}" if contents.items else "it is empty"
    hint = f"{label}:NAME, to see why that one does not fit" if contents.items else "another file"
    raise unusable(label, f"no {noun} in it fits {needs}", has, hint=hint)


def _listed(contents: Contents, names: list[str]) -> str:
    def described(name: str) -> str:
        item = contents.items[name]
        return f"{name} {bracketed(item.shape)}" if item.kind in (Kind.ARRAY, Kind.GRID) else name

    return listing(map(described, names), most=12)
