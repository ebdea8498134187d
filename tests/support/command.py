"""Running `nir`, in this process (quick) or as users do."""

import io
import json
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout

from nircli.cli import app

NIR = [sys.executable, "-m", "nircli"]


def run(*args, expect=0):
    """In this process. `expect` is the exit status, or a tuple of those allowed."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        status = app.run([str(arg) for arg in args])
    out.seek(0), err.seek(0)
    return _checked(subprocess.CompletedProcess(args, status, out.read(), err.read()), expect)


def run_json(*args, expect=0):
    def refuse(constant):
        raise AssertionError(f"bare {constant} in JSON")

    return json.loads(run(*args, "--format", "json", expect=expect).stdout, parse_constant=refuse)


def run_process(*args, expect=0, **options):
    """In a process of its own; `options` go to `subprocess.run`."""
    command = [*NIR, *map(str, args)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
    return _checked(done, expect)


def _checked(done, expect):
    allowed = expect if isinstance(expect, tuple) else (expect,)
    assert done.returncode in allowed, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    assert "Traceback" not in done.stderr and "a bug in nir" not in done.stderr, done.stderr
    return done
