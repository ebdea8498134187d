"""Runs many command lines, each in a process of its own, without starting Python for each.

Give it a JSON list of them. It prints each one's exit status and standard error.
Windows has no fork, so there Python is started for each after all.
"""

import importlib
import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile

import nircli
from nircli.cli.main import main

HANG_SECONDS = 60


def started(words):
    command = [sys.executable, "-m", "nircli", *words]
    done = subprocess.run(command, capture_output=True, timeout=HANG_SECONDS)
    return done.returncode, done.stderr.decode(errors="replace")


def forked(words):
    with tempfile.TemporaryFile() as errors:
        if not (child := os.fork()):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(errors.fileno(), 2)
            signal.alarm(HANG_SECONDS)
            sys.argv[1:] = words
            main()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        errors.seek(0)
        return status, errors.read().decode(errors="replace")


if __name__ == "__main__":
    for module in pkgutil.walk_packages(nircli.__path__, "nircli."):
        if "__main__" not in module.name and ".html" not in module.name:
            importlib.import_module(module.name)
    outcome = forked if hasattr(os, "fork") else started
    print(json.dumps([outcome(words) for words in json.load(sys.stdin)]))
