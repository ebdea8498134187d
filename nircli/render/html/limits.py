"""How much a page may hold, so that it stays small however large the model is."""

from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Limits:
    """The limits of one page. The defaults are those of a page that is written to a file."""

    rows: int = 6000
    plots: int = 500
    heat_map_rows: int = 64
    # For a run: the layers of all drawn samples together.
    layer_plots: int = 30
    text_characters: int = 100_000
    # The values of a larger tensor are not read.
    tensor_bytes: float = inf
    is_in_notebook: bool = False


FILE_LIMITS = Limits()
