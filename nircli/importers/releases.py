"""What `nir` 1.0.4, which Sinabs and Rockpool pin, cannot read."""

from nircli.model.node import Node, is_metadata

TYPES_UNKNOWN_TO_1_0_4 = {"CubaLI"}
_NO_METADATA_IN_1_0_4 = {"Input", "Output", "Linear", "Scale", "Conv2d", "AvgPool2d"}


def fields_unknown_to_1_0_4(node: Node) -> list[str]:
    """Return the fields and empty groups that later releases read, and 1.0.4 refuses."""
    return [
        name
        for name in (*node.fields, *node.empty_groups)
        if (name == "v_reset" and name in node.specs)
        or (is_metadata(name) and node.type in _NO_METADATA_IN_1_0_4)
    ]
