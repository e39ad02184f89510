"""Cutting a message from gcc down to what a student should read."""

import pytest

from passcast.repairs import own_errors


def as_gcc(text):
    return text.replace("<", "\u2018").replace(">", "\u2019")


OWN = "main.cpp:3:5: error: no match\n    3 |   cin c;\n      |   ^~~"
NOTE = "/usr/include/istream:9:5: note: candidate\n    9 |   operator"
IN_CALL = "calls.inc:6:12: error: could not convert <{41, 77}> to <int>\n    6 | f({41, 77}"


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (f"main.cpp: In function <main>:\n{OWN}\n{NOTE}\n{IN_CALL}", OWN),
        (f"{OWN}\n[...]\n    6 | f(4177", OWN),
        (IN_CALL, "In the test's call: could not convert \u2026 to <int>"),
        (
            "main.c:1:1: warning: x\n[...]\ncalls.inc:6:1: note: f(41)",
            "The program does not compile.",
        ),
        (
            "main.cpp:7:9:   required from here\n/usr/include/algo.h:19:5: error: no match",
            "main.cpp:7:9: error: no match",
        ),
        ("line 5: ';' expected\n    int n = 0", "line 5: ';' expected\n    int n = 0"),
    ],
)
def test_only_own_errors_stay_and_no_call_is_quoted(message, expected):
    assert own_errors(as_gcc(message)) == as_gcc(expected)
