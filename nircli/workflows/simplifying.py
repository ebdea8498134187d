"""`nir simplify`, with its proof."""

from nircli.compare.function import diff_circuits
from nircli.compare.options import By, Options
from nircli.errors import NirError, listing
from nircli.model.graph import Graph
from nircli.rewrite.draft import drafting
from nircli.rewrite.edit import Edit
from nircli.rewrite.passes.simplify import SIMPLIFYING
from nircli.workflows.preparing import runnable


def simplified(root: Graph) -> Edit:
    """Return the edit, once its result is shown to be the same by function."""
    before = runnable(root, "simplify")
    with drafting(root, "simplify the nodes") as draft:
        draft.settle(SIMPLIFYING)
        edit = draft.edit()
    if edit.after is not root:
        report = diff_circuits(before, runnable(edit.after, "simplify"), Options(By.FUNCTION))
        if not report.same:
            places = listing(dict.fromkeys(c.node or c.target or "" for c in report.changes))
            cause = f"the result could not be shown to compute the same, at {places}"
            raise NirError(
                f"cannot simplify {root.label}", cause, hint="`nir remove` on single nodes"
            )
    return edit
