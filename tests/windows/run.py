"""Run the tests on Windows' own Python and libraries, under Wine. Arguments go to pytest.

The first run sets up `build/windows`. Remove that folder to start again.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = Path(__file__).resolve().parents[2]
BUILD = PROJECT / "build" / "windows"
PYTHON = BUILD / "python"
PACKAGES = PYTHON / "Lib" / "site-packages"
WINE_PREFIX = BUILD / "wine"
RANDOM_LIBRARY = WINE_PREFIX / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
VERSION = "3.11"

# What the markers of a requirement see on Windows. pip would take them from this machine.
MARKERS = {
    "os_name": "nt",
    "sys_platform": "win32",
    "platform_system": "Windows",
    "platform_machine": "AMD64",
    "python_version": VERSION,
    "python_full_version": f"{VERSION}.0",
}


def main(arguments):
    require("wine", "the packages wine and wine64 (on Debian: `apt-get install wine wine64`)")
    BUILD.mkdir(parents=True, exist_ok=True)
    set_up("python", VERSION, install_python)
    set_up("packages", "\n".join(requirements()), install_packages)
    set_up("wine", "win10", configure_wine)
    if not RANDOM_LIBRARY.exists():
        add_random_library()
    return wine(PYTHON / "python.exe", "-m", "pytest", "-q", "-rfEs", *arguments)


def require(program, what):
    if not shutil.which(program):
        sys.exit(f"error: {program} is not on the PATH\n  try: install {what}")


def set_up(name, wanted, action):
    """Call `action(wanted)`, unless an earlier run has finished doing the same."""
    record = BUILD / f"{name}.done"
    if record.exists() and record.read_text() == wanted:
        return
    print(f"setting up {name} in {BUILD.relative_to(PROJECT)}", flush=True)
    record.unlink(missing_ok=True)
    if action(wanted) != 0:
        sys.exit(f"error: cannot set up {name}")
    record.write_text(wanted)


def install_python(version):
    require("micromamba", "micromamba, which fetches Python for Windows from conda-forge")
    shutil.rmtree(PYTHON, ignore_errors=True)
    (BUILD / "packages.done").unlink(missing_ok=True)
    command = ["micromamba", "create", "--yes", "--platform", "win-64", "--prefix", PYTHON]
    status = subprocess.call([*command, "--channel", "conda-forge", f"python={version}"])
    # micromamba puts pip where Linux would. On Windows, `lib` and `Lib` are the same name.
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)
    return status


def requirements():
    """Yield the pinned requirements that apply on Windows."""
    for line in (PROJECT / "requirements-dev.txt").read_text().splitlines():
        requirement = Requirement(line)
        if requirement.marker is None or requirement.marker.evaluate(MARKERS):
            yield f"{requirement.name}{requirement.specifier}"


def install_packages(pins):
    shutil.rmtree(PACKAGES, ignore_errors=True)
    PACKAGES.mkdir()
    # Tests start Python in other folders, and it must find the project from there.
    (PACKAGES / "project.pth").write_text(os.path.relpath(PROJECT, PACKAGES))
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    platform = ["--platform", "win_amd64", "--python-version", VERSION, "--only-binary", ":all:"]
    return subprocess.call([*command, *platform, "--target", PACKAGES, *pins.split()])


def configure_wine(windows_version):
    return wine("winecfg", "-v", windows_version)


def add_random_library():
    """Link a library that extensions in Rust need and Wine 8 lacks. It forwards one function."""
    require("ld", "binutils")
    exports = BUILD / "random.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    command = ["ld", "-m", "i386pep", "--shared", "--entry", "0", "-o", RANDOM_LIBRARY, exports]
    subprocess.run(command, check=True)


def wine(*command):
    """Run a Windows program in the project's folder, and return its exit status."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
    environment |= {
        "WINEPREFIX": str(WINE_PREFIX),
        "WINEDEBUG": "-all",
        # numpy crashes on Wine's own C library. The rest would wait for a click: two offers to
        # download something, and the debugger that a crash starts.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=;winedbg.exe=",
        # File names are UTF-8 on disk, and the code page is 1252, as in western Europe.
        "LC_ALL": "C.UTF-8",
        "PYTHONPYCACHEPREFIX": "C:\\pycache",
    }
    # Pipes, because Python does not start under Wine if its output is a file of Linux.
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(["wine", *command], cwd=PROJECT, env=environment, **pipes) as process:
        process.stdin.close()
        while data := process.stdout.read1():
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
