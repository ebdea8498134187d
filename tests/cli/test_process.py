"""The command as a process: supervision, signals, pipes, terminals and start-up."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nircli import __version__
from nircli.cli.registry import NAMES
from tests.support.command import NIR, run, run_process
from tests.support.models import fixture
from tests.support.system import not_on_windows
from tests.support.trouble import CRASH, HANG, while_writing

DIFF = ["diff", str(fixture("before")), str(fixture("after"))]


@pytest.mark.parametrize(("statement", "cause"), [(CRASH, "crashed"), (HANG, "stopped making")])
def test_a_crash_or_a_hang_in_libhdf5_is_exit_2(statement, cause):
    done = subprocess.run(while_writing(statement), capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "before.nir" in done.stderr and cause in done.stderr
    assert not list(Path().iterdir())


def test_waiting_is_no_hang():
    done = subprocess.run(while_writing("time.sleep(1.5)"), capture_output=True, timeout=120)
    assert done.returncode == 0


def test_a_worker_that_is_killed_gives_no_verdict():
    command = while_writing("os.kill(os.getpid(), 15)")
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2 and "the work was killed" in done.stderr
    assert not list(Path().iterdir())


@not_on_windows("signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing_behind(number):
    command = while_writing("print('writing', flush=True); time.sleep(600)")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}

    def as_from_a_shell():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, preexec_fn=as_from_a_shell, **pipes) as process:
        assert process.stdout.readline() == b"writing\n"
        os.killpg(process.pid, number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == -number and not list(Path().iterdir())


def on_a_terminal(command, until=None, **environment):
    master, terminal = os.openpty()
    environment = {**os.environ, "TERM": "xterm", **environment}
    seen = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        try:
            while not (until and until in seen) and (data := os.read(master, 4096)):
                seen += data
        except OSError:  # how Linux says that the other end has closed
            pass
        process.terminate()
    os.close(master)
    return seen


@not_on_windows("pseudo-terminals")
def test_long_work_shows_a_progress_bar_on_a_terminal():
    command = while_writing("progress.advance(progress.running[-1].total // 2); time.sleep(60)")
    assert b"Writing out.nir" in on_a_terminal(command, until=b"50%")


@not_on_windows("pseudo-terminals")
def test_colour_on_a_terminal_unless_no_color():
    assert b"\x1b[1;32m+ 2" in on_a_terminal([*NIR, *DIFF])
    assert b"\x1b[1;32m+ 2" not in on_a_terminal([*NIR, *DIFF], NO_COLOR="1")


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*NIR, *DIFF], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="it needs /dev/full")
def test_a_full_disk_is_an_error():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*NIR, *DIFF], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "no room" in done.stderr and "Traceback" not in done.stderr


def test_redirected_output_is_utf8_with_plain_line_ends():
    printed = subprocess.run([*NIR, *DIFF], capture_output=True).stdout
    assert printed.decode() == run(*DIFF, expect=1).stdout and "→".encode() in printed


def test_a_warning_to_the_null_device_changes_nothing():
    command = [*NIR, "stamp", fixture("before"), "-o", "out.nir"]
    done = subprocess.run(command, capture_output=True)
    assert done.returncode == 0 and b"warning" in done.stderr
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert subprocess.run(command, **quiet).returncode == 0


@pytest.mark.parametrize("name", [os.devnull, "/dev/null"])
def test_a_report_to_the_null_device(name):
    assert run(*DIFF, "-o", name, expect=1).stdout == "" and not list(Path().iterdir())


def test_a_terminal_that_is_not_utf8():
    done = run_process(*DIFF, expect=1, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert "0.001 -> 1e-06" in done.stdout and "x0.001" in done.stdout


def test_help_imports_nothing_heavy():
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    lines = run_process("--help", env=environment).stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "click" in imported
    assert not imported & {"numpy", "h5py", "networkx", "rich", "jinja2", "junitparser"}


@pytest.mark.parametrize("name", NAMES)
def test_every_help_has_examples_and_fits(name):
    printed = run(name, "--help").stdout
    assert f"nir {name} " in printed.partition("Examples:")[2]
    assert max(map(len, printed.splitlines())) <= 80


def test_version():
    assert __version__ in run("--version").stdout


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("nir di", "diff"),
        ("nir diff --by st", "structure"),
        ("nir diff --ignore dtype,v", "dtype,values"),
    ],
)
def test_shell_completion(words, offered):
    asked = {
        "_NIR_COMPLETE": "bash_complete",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }
    assert run_process(env={**os.environ, **asked}).stdout == f"plain,{offered}\n"
