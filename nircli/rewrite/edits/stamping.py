"""Giving nodes ids, so that `--by identity` can follow them from file to file."""

from nircli.model.graph import Graph
from nircli.model.names import path_text
from nircli.model.ops import SetContents
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit, Refusal, RemarkKind
from nircli.rewrite.ids import with_new_id


def stamp(root: Graph) -> Edit:
    with drafting(root, "stamp the nodes") as draft:
        unstamped = {path: node for path, node in root.walk() if not node.id}
        for path, node in unstamped.items():
            try:
                draft.apply(SetContents(path, with_new_id(node)))
            except Refusal as refusal:
                raise refusal.of(f"stamp {path_text(path)}", root) from None
        draft.note(RemarkKind.STAMPED, "", unstamped)
        return draft.edit()
