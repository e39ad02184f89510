"""Isolation: bubblewrap around warm workers, and a supervisor around each untrusted process."""

import platform
import shutil
import sys
from functools import cache

from passcast.errors import UserError
from passcast.grading.sandbox.processes import supervisor
from passcast.grading.sandbox.seccomp import MACHINES

_HOW_TO_GET_ONE = """Student code runs only inside bubblewrap 0.7 or later, on Linux.
  Linux:   sudo apt install bubblewrap (or dnf, pacman). Ubuntu 24.04 and later also need an
           AppArmor profile that lets bwrap make user namespaces: see docs/grading.md.
  Windows: run passcast in WSL 2 (wsl --install), and install bubblewrap there.
  macOS:   run passcast in a Linux virtual machine (brew install lima), with bubblewrap.
A course that already has results needs no sandbox."""


@cache
def sandbox_problem() -> str | None:
    """Why this machine cannot run student code, and what to do about it. None if it can."""
    cause = _try_sandbox()
    return cause and f"There is no working sandbox. {cause}\n{_HOW_TO_GET_ONE}"


def _try_sandbox() -> str | None:
    if platform.system() != "Linux" or platform.machine() not in MACHINES:
        return f"This is {sys.platform} on {platform.machine()}."
    if not shutil.which("bwrap"):
        return "bwrap is not installed."
    try:
        with supervisor() as sandbox:
            run = sandbox.run(["true"], b"", seconds=5)
    except (UserError, OSError) as error:
        return str(error)
    return run.failure and f"A trial program failed. {run.message}"
