"""Process 1 of a sandbox: runs one untrusted process at a time, and ends all that it started.

Programs, inputs and outputs move between pipes and files inside the kernel. They never pass
through this process's memory, so a forked child inherits nothing of the programs before it.
"""

# pathlib would make every fork slower.
# ruff: noqa: PTH116, PTH123, PTH208

import ctypes
import gc
import os
import resource
import signal
import time
from contextlib import suppress

import python_runner  # type: ignore[import-not-found]  # beside this file in the sandbox

MEMORY_BYTES = 512 << 20
OUTPUT_BYTES = 16 << 20
PROCESSES = 64
TICK = 0.02
SLEEP_SECONDS = 1.0  # on top of the time limit

REQUESTS, REPLIES = 0, 1
PR_SET_DUMPABLE, ADDR_NO_RANDOMIZE = 4, 0x40000


def main() -> None:
    libc = ctypes.CDLL(None)
    if libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0):  # closes this process's memory and pipes to others
        raise OSError("cannot protect the supervisor")
    libc.personality(ADDR_NO_RANDOMIZE)  # an uninitialised variable holds the same each time
    # Process 1 gets only the signals that it handles.
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGCHLD])
    cap(resource.RLIMIT_NPROC, PROCESSES)
    cap(resource.RLIMIT_NOFILE, 128)
    cap(resource.RLIMIT_STACK, 8 << 20)
    cap(resource.RLIMIT_CORE, 0)
    os.closerange(3, 1 << 16)
    for _ in (3, 4):  # keeps these numbers free for `start`
        os.open(os.devnull, os.O_RDONLY)
    gc.freeze()
    clean = scratch_state()
    while read(4):
        serve(clean)


def serve(clean: object) -> None:
    """Answer one request: settings, program and input; then report, output and errors."""
    seconds, returns, reserves_memory, *command = read(read_length()).decode().split("\0")
    program, stdin, output, errors = receive_file(), receive_file(), new_file(), new_file()
    null = os.open(os.devnull, os.O_WRONLY)
    printed, result = (null, output) if returns == "1" else (output, null)
    files = [stdin, printed, errors, program, result]
    before = reaped_seconds()
    # Early warnings, which a child could lift. `watch` and the scratch folder's size stand behind.
    soft_cap(resource.RLIMIT_FSIZE, OUTPUT_BYTES)
    soft_cap(resource.RLIMIT_DATA, None if reserves_memory == "1" else 2 * MEMORY_BYTES)
    try:
        ending = watch(start(command, files), float(seconds), before)
    except OSError as error:
        ending = "127"
        os.write(errors, str(error).encode())
    soft_cap(resource.RLIMIT_FSIZE, None)
    with suppress(ProcessLookupError):
        os.kill(-1, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    used = reaped_seconds() - before
    if used > float(seconds) and ending != "memory":
        ending = "timeout"
    report = f"{ending} {used} {int(scratch_state() != clean)}".encode()
    os.write(REPLIES, (3).to_bytes(4) + len(report).to_bytes(4) + report)
    send_file(output)
    send_file(errors)
    for file in files:
        os.close(file)


def start(command: list[str], files: list[int]) -> int:
    """Start a child that has the files as numbers 0 to 4, and return its id."""
    if command[0] != "python":
        moves = [(os.POSIX_SPAWN_DUP2, file, number) for number, file in enumerate(files)]
        return os.posix_spawnp(command[0], command, os.environ, file_actions=moves, setsigmask=[])
    if child := os.fork():
        return child
    status = 1
    try:
        for number, file in enumerate(files):
            os.dup2(file, number)
        os.closerange(len(files), max(files) + 1)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        status = python_runner.main(*command[1:])
    finally:
        os._exit(status)


def watch(child: int, seconds: float, before: float) -> str:
    """Wait for the child's exit status, or until its processes together pass a limit.

    Only CPU time and time spent asleep count. Waiting for a busy machine does not.
    """
    ticks = asleep = 0
    next_look = time.monotonic() + TICK
    while True:
        signal.sigtimedwait([signal.SIGCHLD], max(0, next_look - time.monotonic()))
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return str(os.waitstatus_to_exitcode(status))
        if time.monotonic() < next_look:
            continue
        used, memory, awake = census()
        ticks, asleep, next_look = ticks + 1, asleep + (not awake), time.monotonic() + TICK
        if memory > MEMORY_BYTES:
            return "memory"
        overslept = asleep * TICK > seconds + SLEEP_SECONDS
        # Children that nobody waits for drop out of the accounts, hence a distant last resort.
        overdue = ticks * TICK > 60 + 100 * seconds
        if used + reaped_seconds() - before > seconds or overslept or overdue:
            return "timeout"


def census() -> tuple[float, int, bool]:
    """The other processes' CPU seconds and resident bytes, and whether any has work to do."""
    clock_ticks = pages = 0
    awake = False
    for process in os.listdir("/proc"):
        if process.isdigit() and process != "1":
            with suppress(OSError, IndexError):  # it may end while we look
                clock_ticks += sum(map(int, stat(process)[11:15]))
                threads = [stat(f"{process}/task/{t}") for t in os.listdir(f"/proc/{process}/task")]
                pages += max((int(thread[21]) for thread in threads), default=0)
                awake |= any(thread[0] in b"RD" for thread in threads)
    return clock_ticks / os.sysconf("SC_CLK_TCK"), pages * resource.getpagesize(), awake


def stat(task: str) -> list[bytes]:
    """The fields of proc_pid_stat(5), from the third on."""
    with open(f"/proc/{task}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()


def reaped_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def scratch_state() -> object:
    with suppress(OSError):
        return os.stat(".").st_mode, os.listdir("."), os.listxattr(".")
    return None


def cap(limit: int, value: int) -> None:
    with suppress(ValueError):  # the machine's own limit is lower
        resource.setrlimit(limit, (value, value))


def soft_cap(limit: int, value: int | None) -> None:
    hard = resource.getrlimit(limit)[1]
    with suppress(ValueError):
        resource.setrlimit(limit, (value or hard, hard))


def read(size: int) -> bytes:
    data = b""
    while len(data) < size and (more := os.read(REQUESTS, size - len(data))):
        data += more
    return data


def read_length() -> int:
    return int.from_bytes(read(4))


def new_file() -> int:
    return os.open(".", os.O_TMPFILE | os.O_RDWR, 0o700)


def receive_file() -> int:
    """The request's next field as a nameless file, open only for reading so that it can run."""
    file, left = new_file(), read_length()
    while left and (moved := os.splice(REQUESTS, file, left)):
        left -= moved
    reader = os.open(f"/proc/self/fd/{file}", os.O_RDONLY)
    os.close(file)
    return reader


def send_file(file: int) -> None:
    size, sent = min(os.fstat(file).st_size, OUTPUT_BYTES), 0
    os.write(REPLIES, size.to_bytes(4))
    while sent < size:
        sent += os.sendfile(REPLIES, file, sent, size - sent)


if __name__ == "__main__":
    main()
