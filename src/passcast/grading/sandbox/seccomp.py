"""A system-call filter for what namespaces leave open between the programs of one sandbox."""

import errno
import struct

# Each machine's column in the tables below, and the kernel's tag for its calling convention.
MACHINES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_REFUSED = {
    # State that outlives a process, or memory that no limit counts
    "socket": (41, 198),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    # Ways to hobble the supervisor, and so the programs that it starts later
    "ptrace": (101, 117),
    "setpriority": (141, 140),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
    "ioprio_set": (251, 30),
    # Parts of the kernel that no exercise needs. The C library falls back from clone3 to clone.
    "unshare": (272, 97),
    "clone3": (435, 435),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
}
# Refused when the first argument has any of these bits.
_REFUSED_WITH = {
    "clone": ((56, 220), 0x10000000),  # a new user namespace
    "prlimit64": ((302, 261), 0xFFFFFFFF),  # another process's limits
}

_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_NUMBER, _CONVENTION, _FIRST_ARGUMENT = 0, 4, 16  # offsets in the kernel's seccomp_data
_X32_CALL = 0x40000000


def call_filter(machine: str) -> bytes:
    """The filter as classic BPF, which is what bubblewrap loads."""
    column, convention = MACHINES[machine]
    refuse, allow = _step(_RETURN, 0x00050000 | errno.ENOSYS), _step(_RETURN, 0x7FFF0000)
    steps = [_step(_LOAD, _CONVENTION), _step(_IF_EQUAL, convention, then_skip=1), refuse]
    steps += [_step(_LOAD, _NUMBER), _step(_IF_ANY_BIT, _X32_CALL, else_skip=1), refuse]
    for numbers in _REFUSED.values():
        steps += [_step(_IF_EQUAL, numbers[column], else_skip=1), refuse]
    for numbers, bits in _REFUSED_WITH.values():
        steps += [_step(_IF_EQUAL, numbers[column], else_skip=4), _step(_LOAD, _FIRST_ARGUMENT)]
        steps += [_step(_IF_ANY_BIT, bits, else_skip=1), refuse, allow]
    return b"".join([*steps, allow])


def _step(operation: int, value: int, then_skip: int = 0, else_skip: int = 0) -> bytes:
    return struct.pack("HBBI", operation, then_skip, else_skip, value)
