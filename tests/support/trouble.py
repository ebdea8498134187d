"""Command lines for `nir` that run a statement where it would call libhdf5.

Which damaged bytes crash or hang libhdf5 depends on its release, so the trouble is made here.
"""

import sys

from tests.support.models import fixture

CRASH = "faulthandler._sigsegv()"
HANG = "while True: pass"


def while_writing(statement):
    """`nir stamp`, with `statement` in place of writing out.nir."""
    words = ["stamp", str(fixture("before")), "-o", "out.nir"]
    return _patched("writer._Writer.file", statement, words)


def while_opening(statement, *words):
    """`nir WORDS`, with `statement` in place of opening a model."""
    return _patched("source._open", statement, words)


def _patched(function, statement, words):
    script = f"""
import faulthandler, os, sys, time
from nircli import progress, watchdog
from nircli.cli.main import main
from nircli.storage import source, writer
watchdog.STALL_SECONDS = 0.3
def trouble(*_):
    {statement}
{function} = trouble
main()
"""
    return [sys.executable, "-c", script, *map(str, words)]
