"""Starting a process inside bubblewrap: what it can see, and who it is."""

import json
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from passcast.grading.sandbox.seccomp import call_filter

SCRATCH_BYTES = 128 << 20
NOBODY = 65534

# The parts of an installation that run programs. Not all of /usr: people keep work in /usr/src.
_INSTALLED = ("bin", "lib", "lib64", "libexec", "include", "conf", "*-linux-*")
_SYSTEM = (
    "etc/alternatives",
    "etc/crypto-policies",
    "etc/java*",
    "etc/ld.so.cache",
    "usr/share/crypto-policies",
    "usr/share/javazi*",
    "usr/share/zoneinfo",
)
_ENVIRONMENT = {
    "HOME": "/scratch",
    "TMPDIR": "/scratch",
    "LANG": "C.UTF-8",
    "PYTHONHASHSEED": "0",
    "ASAN_OPTIONS": "detect_leaks=0",  # the leak check needs ptrace
}


@dataclass(frozen=True)
class Confined:
    """A command, and all that it may read besides the system's own programs and libraries."""

    command: tuple[str, ...]
    tools: tuple[Path, ...]  # executables, each shown with the installation around it
    harness: tuple[Path, ...]  # files, copied to /harness


def start(confined: Confined, errors: IO[bytes]) -> "subprocess.Popen[bytes]":
    """Run the command as process 1 of a new sandbox, with pipes for its input and output."""
    with ExitStack() as stack:
        passed: list[int] = []

        def share(file: IO[bytes]) -> str:
            passed.append(stack.enter_context(file).fileno())
            return str(passed[-1])

        rules = stack.enter_context(tempfile.TemporaryFile(buffering=0))
        rules.write(call_filter(platform.machine()))
        rules.seek(0)
        options = ["--unshare-all", "--unshare-user", "--new-session", "--as-pid-1"]
        options += ["--cap-drop", "ALL", "--seccomp", share(rules), *_file_system(confined.tools)]
        for file in confined.harness:
            options += [
                "--perms",
                "0444",
                "--file",
                share(file.open("rb")),
                f"/harness/{file.name}",
            ]
        options += ["--remount-ro", "/"]
        command = list(confined.command)

        # The kernel exempts root from the cap on processes, so root's sandboxes run as nobody.
        if as_root := os.getuid() == 0:
            (info, info_end), (wait_end, go) = _pipe(stack), _pipe(stack)
            options += ["--info-fd", share(info_end), "--userns-block-fd", share(wait_end)]
            options += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]
            become_nobody = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
            command = ["setpriv", *become_nobody, "--inh-caps=-all", *command]

        path = os.pathsep.join([*(str(tool.parent) for tool in confined.tools), "/usr/bin", "/bin"])
        process = subprocess.Popen(
            [shutil.which("bwrap") or "bwrap", *options, "--", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={**_ENVIRONMENT, "PATH": path},
            pass_fds=passed,
        )
        if as_root:
            info_end.close()
            if started := info.read():
                for table in ("uid_map", "gid_map"):
                    ids = Path(f"/proc/{json.loads(started)['child-pid']}/{table}")
                    ids.write_bytes(f"0 0 1\n{NOBODY} {NOBODY} 1\n".encode())
                go.write(b"1")
        return process


def _file_system(tools: Sequence[Path]) -> list[str]:
    """Read-only programs and libraries, a few devices, and one small folder to write in."""
    prefixes = [Path("/"), Path("/usr"), Path("/usr/local"), *(tool.parents[1] for tool in tools)]
    shown = _matches([Path("/")], _SYSTEM) | _matches(prefixes, _INSTALLED)
    options = ["--dir", "/dev", "--dir", "/harness"]
    for path in sorted(shown):
        if shown.isdisjoint(path.parents):
            options += ["--dir", str(path.parent), "--ro-bind-try", str(path), str(path)]
    for device in ("null", "zero", "random", "urandom"):
        options += ["--dev-bind", f"/dev/{device}", f"/dev/{device}"]
    links = {"/dev/fd": "/proc/self/fd", "/dev/shm": "/scratch"}
    links |= {f"/dev/std{name}": f"/dev/fd/{fd}" for fd, name in enumerate(["in", "out", "err"])}
    if not any(path.is_relative_to("/tmp") for path in shown):
        links["/tmp"] = "/scratch"
    for link, target in links.items():
        options += ["--symlink", target, link]
    scratch = ["--perms", "1777", "--size", str(SCRATCH_BYTES), "--tmpfs", "/scratch"]
    return [*options, "--proc", "/proc", *scratch, "--chdir", "/scratch"]


def _matches(folders: Iterable[Path], patterns: Sequence[str]) -> set[Path]:
    return {path for folder in folders for pattern in patterns for path in folder.glob(pattern)}


def _pipe(stack: ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    reading, writing = os.pipe()
    return (
        stack.enter_context(os.fdopen(reading, "rb")),
        stack.enter_context(os.fdopen(writing, "wb", buffering=0)),
    )
