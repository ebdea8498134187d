"""The command as a process on Windows: its worker, its console, and cmd."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from nircli.printable import shell_word
from tests.support.models import fixture
from tests.support.trouble import HANG, while_opening, while_writing

WAITING = "print('writing', flush=True); time.sleep(100)"
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.mark.parametrize(
    "statement", ["os.abort()", "faulthandler._raise_exception(0xC0000374)"], ids=["abort", "heap"]
)
def test_other_kinds_of_crash(statement):
    done = subprocess.run(while_writing(statement), capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "the HDF5 library crashed" in done.stderr


def test_a_crash_leaves_no_scratch_file(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    statement = (
        f"import io, nircli; data = io.BytesIO(open({str(fixture('after'))!r}, 'rb').read()); "
        "kept = nircli.load(data); print(len(os.listdir(os.environ['TMPDIR']))); "
        "sys.stdout.flush(); os.abort()"
    )
    environment = {**os.environ, "TMPDIR": str(temporary)}
    done = subprocess.run(while_writing(statement), capture_output=True, env=environment)
    assert (done.returncode, done.stdout) == (2, b"1\n") and not list(temporary.iterdir())


def test_a_hang_is_noticed_in_a_virtual_environment():
    venv.create("env", system_site_packages=True)
    statement = "print(sys.prefix, flush=True); " + f"exec({HANG!r})"
    command = while_opening(statement, "show", fixture("before"))
    command[0] = Path("env/Scripts/python.exe").resolve()
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "stopped making progress" in done.stderr
    assert Path(done.stdout.strip()).samefile("env")


def test_the_worker_ends_with_the_command():
    with subprocess.Popen(while_writing(WAITING), **PIPES) as process:
        assert process.stdout.readline() == b"writing\n"
        process.kill()
        # The pipes close when the worker has ended too.
        process.communicate(timeout=50)
    assert not Path("out.nir").exists()


def test_ctrl_c_leaves_nothing_behind():
    press = "os.kill(0, signal.CTRL_C_EVENT)"
    command = while_writing(f"import signal; {press}; time.sleep(100)")
    done = subprocess.run(command, creationflags=subprocess.CREATE_NO_WINDOW, timeout=50, **PIPES)
    assert (done.returncode, done.stderr) == (130, b"") and not list(Path().iterdir())


@pytest.mark.parametrize("word", ["m.nir", "my model.nir", "a\\b.nir", ":1:a&b (2).nir", "it's^"])
def test_cmd_reads_a_quoted_word_as_it_was(word):
    Path("echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    line = f"{shell_word(sys.executable)} echo.py {shell_word(word)}"
    assert json.loads(subprocess.check_output(line, shell=True)) == [word]
