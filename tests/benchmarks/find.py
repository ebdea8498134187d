"""CPU seconds for a first page of `nir find`, beyond reading: `python -m tests.benchmarks.find`."""

import gc
import os
import time
from statistics import median
from unittest.mock import patch

from tests.support.command import run
from tests.support.memory import build
from tests.support.models import chain
from tests.support.walks import bare, ladder

NODES = 10_000
PATTERNS = (
    "Linear LIF",
    "_+",
    "Input _* Output",
    "LIF _* Output",
    "Input _* LIF _* Output",
    "Input !@spiking* Output",
    "Linear Linear",
    "_+ Linear Linear _+",
)


def models():
    layers = {f"n{n}": bare("LIF" if n % 2 else "Linear") for n in range(NODES - 2)}
    residual = chain(1, **layers)
    residual["edges"] += [(f"n{n}", f"n{n + 4}") for n in range(1, NODES - 6, 4)]
    return {
        "Chain": chain(1, **layers),
        "Residual stack": residual,
        "Ladder": ladder(NODES // 2 - 1),
    }


def seconds(model, pattern, *flags):
    with patch("nircli.git.revisions.open_model", return_value=build(model)):
        gc.collect()
        start = time.process_time()
        run("find", os.devnull, pattern, "--no-config", *flags, expect=(0, 1))
        return time.process_time() - start


if __name__ == "__main__":
    # As the installed command does.
    gc.set_threshold(200_000, 50, 100)
    shapes = models()
    print("| Pattern |", " | ".join(shapes), "|")
    print("| --- " * (len(shapes) + 1) + "|")
    for words in (*((pattern,) for pattern in PATTERNS), ("_+", "--share")):
        times = (median(seconds(model, *words) for _ in range(3)) for model in shapes.values())
        print(
            f"| `{' '.join(words)}` |", " | ".join(f"{each:.2f}" for each in times), "|", flush=True
        )
