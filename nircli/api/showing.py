"""How a result shows itself: as text, in one line, and in a notebook. None of these raises."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from math import inf

from nircli.api.views import MOST_BYTES_READ, View, view_of
from nircli.errors import NirError
from nircli.model.graph import Graph
from nircli.printable import printable
from nircli.render.html.limits import Limits
from nircli.render.html.notebook import framed_page, plain_text
from nircli.render.terminal.lines import plain

# A notebook stores every output, so each must stay small.
_MOST_BYTES = 1_000_000


def short_text(result: object) -> str:
    return f"<{printable(view_of(result).headline())}>"


def full_text(result: object) -> str:
    """Return what the command would print."""
    view = view_of(result)
    try:
        with _reopened(view.models):
            return plain(view.lines()).strip("\n")
    except Exception as error:
        return f"{short_text(result)}\n{_reason(error)}"


def notebook_html(result: object) -> str:
    """Return the result's page in a frame. If there can be no page, return its text and why."""
    view = view_of(result)
    limits = _limits(view)
    # The full text gives the range of every tensor, which is slow for a large model.
    text = full_text(result) if limits.tensor_bytes == inf else short_text(result)
    try:
        with _reopened(view.models):
            html = framed_page(view.page(limits), text)
        if len(html.encode()) <= _MOST_BYTES:
            return html
        reason = "the page is too large for a notebook; the command writes it with --format html"
    except Exception as error:
        reason = _reason(error)
    text = full_text(result)
    return plain_text(text, "" if text.endswith(reason) else reason)


@contextmanager
def _reopened(models: Iterable[Graph]) -> Iterator[None]:
    """Open the files again that were closed when the result was made."""
    lost = []
    with ExitStack() as stack:
        for model in models:
            try:
                if model.envelope:
                    stack.enter_context(model.envelope.reopened())
            except NirError:
                # Small tensors are in memory, and may be all that is needed.
                lost.append(model.label)
        try:
            yield
        except NirError:
            if not lost:
                raise
            message = f"cannot show more, since {lost[0]} has changed or is gone"
            raise NirError(message, hint="make this result again") from None


def _limits(view: View) -> Limits:
    return Limits(
        rows=600,
        plots=30,
        heat_map_rows=32,
        layer_plots=16,
        text_characters=5000,
        tensor_bytes=_largest_to_read(view.models),
        is_in_notebook=True,
    )


def _largest_to_read(models: Iterable[Graph]) -> float:
    """Return the greatest size such that all tensors up to it are quick to read together."""
    nodes = {node for model in models for _, node in model.walk()}
    sizes = Counter(tensor.nbytes for node in nodes for tensor in node.fields.values())
    total = 0
    for size in sorted(sizes):
        total += size * sizes[size]
        if total > MOST_BYTES_READ:
            return size - 1
    return inf


def _reason(error: Exception) -> str:
    lines = error.lines() if isinstance(error, NirError) else [f"cannot show this: {error!r}"]
    return "\n".join(printable(line) for line in lines)
