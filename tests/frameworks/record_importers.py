"""Records what the real importers do with `tests/importers/cases.py`, in fixtures/importers.json.

    python -m tests.frameworks.record_importers [CASE...]

For each case it keeps the output or the error, from the model as it is and from its port.
"""

import contextlib
import json
import sys
import tempfile

import nircli
from tests.frameworks.calling import in_the_real
from tests.importers.cases import CASES, IMPORTERS, RECORDING, input_for, port_of, short
from tests.support.models import write


def record(like, names):
    """Return {case: {"stored": result, "ported": result}}. It writes into the current folder."""
    jobs = {}
    for number, name in enumerate(names):
        tree = CASES[name](like)
        jobs[name, "stored"] = write(f"stored{number}.nir", tree), input_for(tree)
        if edit := port_of(f"stored{number}.nir", like):
            nircli.save(edit.after, f"{number}.nir")
            jobs[name, "ported"] = f"{number}.nir", input_for(tree)
    found = {name: {} for name in names}
    for (name, form), real in zip(jobs, in_the_real(like, jobs.values()), strict=True):
        if isinstance(real, str):
            found[name][form] = real.partition(":")[0]
        else:
            found[name][form] = short(real[:, 0])
    return found


def main(names):
    found = json.loads(RECORDING.read_text(encoding="utf-8")) if names else {}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for like in IMPORTERS:
            results = record(like, names or CASES)
            found |= {f"{like}: {name}": result for name, result in results.items()}
    lines = (f"{json.dumps(key)}: {json.dumps(found[key])}" for key in sorted(found))
    RECORDING.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
