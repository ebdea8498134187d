"""`make bench`: whole processes in turn, beside h5diff and upstream's reader.

This process imports nothing large, because a child's peak memory starts from its parent's.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import chips, data, function, real_size, running

OWN_TABLES = {
    "real_size": real_size,
    "run": running,
    "data": data,
    "chips": chips,
    "function": function,
}
PYTHON = [sys.executable, "-c"]
READ_AND_COMPARE = """
import sys, nir, numpy as np
a, b = (nir.read(path) for path in sys.argv[1:])
for name, node in a.nodes.items():
    for field, value in vars(node).items():
        if isinstance(value, np.ndarray):
            np.array_equal(value, getattr(b.nodes[name], field))
"""
READ_AND_WRITE = """
import nir
graph = nir.read("big.nir")
graph.nodes["lif8"].v_threshold[:] = 0.8
nir.write("out.nir", graph)
"""
IMPORTS = "import click, h5py, networkx, rich.console"


def compared(title, a, b, status, upstream=True):
    files = [f"{a}.nir", f"{b}.nir"]
    script = [*PYTHON, READ_AND_COMPARE, *files] if upstream else None
    return title, ["diff", *files], status, ["h5diff", *files], script


def alone(title, *arguments, status=0):
    return title, list(arguments), status, None, None


REPLACE = "replace big.nir --node lif8 --set v_threshold=0.8 -o out.nir"
HTML = "diff big.nir big_all.nir --format html -o report.html"
# (title, nir's arguments, its exit status, the h5diff command, the upstream script)
WORK = {
    "weights": [
        compared("256 MB, equal content, different bytes", "big", "big_equal", 0),
        compared("256 MB, one layer changed", "big", "big_one", 1),
        compared("256 MB, every weight changed", "big", "big_all", 1),
        compared("256 MB, equal, one side uncompressed", "big", "big_plain", 0),
        compared("256 MB, equal, both uncompressed", "big_plain", "big_plain_copy", 0),
        ("256 MB, one field replaced", REPLACE.split(), 0, None, [*PYTHON, READ_AND_WRITE]),
        alone("256 MB, `nir check`", "check", "big.nir"),
        alone("256 MB, `nir check --target`", "check", "big.nir", "--target", "norse"),
        alone("256 MB, `nir quantize`", "quantize", "big.nir", "--bits", "8", "-o", "out.nir"),
        alone("256 MB, every weight changed, as HTML", *HTML.split(), status=1),
    ],
    # The script on upstream takes minutes here.
    "small_nodes": [
        compared("10,000 small nodes, one changed", "many", "many_one", 1, upstream=False)
    ],
    "cnn": [compared("15-node CNN, retrained", "cnn", "cnn_trained", 1)],
    "tenfold": [
        compared("2.5 GB, every weight changed", "big_x10", "big_all_x10", 1, upstream=False),
        compared("One 1 GB tensor, all changed", "tensor", "tensor_all", 1, upstream=False),
        compared("100,000 small nodes, one changed", "many_x10", "many_x10_one", 1, upstream=False),
    ],
}


def measure(command, status, folder):
    """Seconds and peak MB of one run."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, waited, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(waited)
    if process.returncode not in status:
        sys.exit(f"{command} exited with {process.returncode}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def in_turn(commands, folder, runs):
    """Median seconds and highest peak of each command; None for one that is None."""
    rounds = [
        [command and measure(command, status, folder) for command, status in commands]
        for _ in range(runs)
    ]
    return [
        results[0] and (median(s for s, _ in results), max(peak for _, peak in results))
        for results in zip(*rounds, strict=True)
    ]


def cell(result, ours=None):
    if result is None:
        return ""
    ratio = f" ({result[0] / ours[0]:.1f}×)" if ours else ""
    return f"{result[0]:.2f} s{ratio}, {result[1]:,.0f} MB"


def build_once(folder, group, module, *arguments):
    if not (built := folder / f".{group}").exists():
        print(f"building {group} in {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", module, folder, *arguments], check=True)
        built.touch()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tenfold", action="store_true", help="add the sizes that need 10 GB of disk"
    )
    parser.add_argument("--only", choices=[*WORK, "pairing", *OWN_TABLES], help="run one group")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=Path("build/bench"))
    options = parser.parse_args()
    if not shutil.which("h5diff"):
        sys.exit("h5diff is missing: it is in Debian's hdf5-tools")
    usual = [
        group for group in (*WORK, "pairing", *OWN_TABLES) if group != "tenfold" or options.tenfold
    ]
    groups = [options.only] if options.only else usual
    options.folder.mkdir(parents=True, exist_ok=True)
    for group in WORK:
        needed = group in groups or (group != "cnn" and "tenfold" in groups)
        if needed:
            build_once(options.folder, group, "tests.benchmarks.inputs", group)
    if "function" in groups:
        build_once(options.folder, "run", running.__name__)

    print("| Work | `nir` | h5diff | Script on upstream `nir` |\n| --- | --- | --- | --- |")
    for group in groups:
        runs = {"cnn": 5 * options.runs, "tenfold": 1}.get(group, options.runs)
        for title, arguments, status, h5diff, script in WORK.get(group, ()):
            commands = [(["nir", *arguments], {status}), (h5diff, {0, 1}), (script, {0})]
            ours, *others = in_turn(commands, options.folder, runs)
            cells = [title, cell(ours), *(cell(other, ours) for other in others)]
            print(f"| {' | '.join(cells)} |", flush=True)
    if "cnn" in groups:
        commands = [(["nir", *WORK["cnn"][0][1]], {1}), ([*PYTHON, IMPORTS], {0})]
        ours, imports = in_turn(commands, options.folder, 5 * options.runs)
        print(f"\nThe CNN takes {ours[0] / imports[0]:.2f} times as long as `{IMPORTS}`.\n")
    if "pairing" in groups:
        sizes = ["10000", "100000"] if options.tenfold else ["10000"]
        sys.stdout.flush()
        subprocess.run([sys.executable, "-m", "tests.benchmarks.pairing", *sizes], check=True)
    for group, module in OWN_TABLES.items():
        if group in groups:
            build_once(options.folder, group, module.__name__)
            module.table(options.folder, options.runs, in_turn, cell)


if __name__ == "__main__":
    main()
