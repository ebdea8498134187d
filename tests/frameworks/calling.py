"""Calling `real.py` in the frameworks' own environment."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
FRAMEWORKS = ("snntorch", "norse", "sinabs", "rockpool", "spikingjelly", "spyx")
ENVIRONMENT = ROOT / os.environ.get("FRAMEWORKS_VENV", ".venv-frameworks")
REAL = [ENVIRONMENT / "bin/python", Path(__file__).with_name("real.py")]


def in_the_real(like, jobs):
    """For each (model, input): its output as steps × samples × values, or else the error."""
    import numpy as np

    listed = []
    for number, (model, x) in enumerate(jobs):
        np.save(f"x{number}.npy", x)
        listed.append([str(model), f"x{number}.npy", f"y{number}.npy"])
    Path("jobs.json").write_text(json.dumps(listed))
    subprocess.run([*REAL, like, "jobs.json"], check=True, stdout=subprocess.DEVNULL)
    failures = json.loads(Path("jobs.json").read_text())
    return [failures.get(output) or np.load(output) for _, _, output in listed]


def agree(ours, theirs):
    ours = ours.reshape(*ours.shape[:2], -1)
    if isinstance(theirs, str) or ours.shape != theirs.shape:
        return False
    return abs(ours - theirs).max() <= 1e-4 * abs(theirs).max()
