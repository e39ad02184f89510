"""Programs, their differences and their layout. Nothing here runs a program."""

import random
import re
from itertools import permutations

import pytest

from passcast import UserError
from passcast.course.files import join_sources, split_sources
from passcast.repairs import Change, read_mistakes, varied_inputs
from passcast.repairs.diagnostics import diagnostics
from passcast.repairs.diff import differences
from passcast.repairs.edits import symbols_after
from passcast.repairs.layout import Layout
from passcast.repairs.mistakes import Mistakes
from passcast.repairs.program import ParsedProgram

PROGRAMS = {
    "python": [
        "def f(xs):\n    t = 0  # so far\n    for x in xs:\n        t += x\n    return t",
        "def f(a):\r\n\tif not a: return 0\r\n\r\n\t# é, the rest\r\n\treturn a[0] + f(a[1:])\r\n",
        "def f(v):\n  n = 0\n  while v:\n    if v[0] > 0:\n      n += v[0]\n    elif n:\n"
        "      break\n    else:\n      n -= 1\n    v = v[1:]\n  return n\n",
        "import math\n\ndef f(values):\n    return sum(\n        values\n    )\n",
    ],
    "java": [
        "int f(int[] a) {\n  int s = 0; // so far\n  for (int x : a) s += x;\n  return s;\n}\n",
        "int f(int[] v)\n{\n\tif (v.length == 0)\n\t\treturn 0;\n\telse if (v[0] > 1)\n\t{\n"
        "\t\treturn 2;\n\t}\n\t/* é */\n\treturn v[0];\n}",
        "int f(int[] n) {\n  int i = 0, t = 0;\n  while (i < n.length) {\n    if (n[i] > 0)\n"
        "      if (t < 9) t += n[i];\n    i++;\n  }\n  int[] z = {1, 2};\n  return t;\n}",
    ],
    "c": [
        '#include <stdio.h>\nint main() {\n  int n; /* count */\n  scanf("%d", &n);\n'
        '  if (n) printf("%d", n);\n  else puts("no");\n  return 0;\n}\n',
        "#include <stdio.h>\n#define MAX 9\nint twice(int x) { return 2 * x; }\nint main(void)\n{\n"
        '    int i;\n    for (i = 0; i < MAX; i++)\n        printf("%d\\n", twice(i));\n}\n',
    ],
}
PAIRS = [(language, *pair) for language, own in PROGRAMS.items() for pair in permutations(own, 2)]
FIXED = frozenset({"f", "main"})


def towards(code, other, language="python"):
    program = ParsedProgram(code, language, FIXED)
    return Layout(program).write(differences(program, ParsedProgram(other, language, FIXED)))


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_program_without_edits_is_written_as_it_was_even_when_broken(language):
    cuts = random.Random(0)
    for code in PROGRAMS[language]:
        places = [cuts.randrange(len(code)) for _ in range(25)]
        for text in (code, "", *(code[:n] + code[n + 2 :] for n in places)):
            assert Layout(ParsedProgram(text, language)).write([]) == text


@pytest.mark.parametrize(("language", "code", "other"), PAIRS)
def test_any_subset_of_the_differences_is_written_as_the_tokens_say(language, code, other):
    program = ParsedProgram(code, language, FIXED)
    edits = differences(program, ParsedProgram(other, language, FIXED))
    subsets = random.Random(0)
    for chosen in [edits, *([e for e in edits if subsets.random() < 0.5] for _ in range(8))]:
        written = Layout(program).write(chosen)
        expected = symbols_after(program, chosen)
        if language != "python" or "{}" not in expected:  # an empty body gets a `pass`
            assert ParsedProgram(written, language).symbols == expected, written
        assert all(comment in written for comment in re.findall(r"(?:# |// |/\* )\w+", code))


def test_borrowed_code_takes_the_students_names_indentation_and_braces():
    student = (
        "int f(int[] nums)\n{\n\tint best = 0; // so far\n\tfor (int n : nums)\n\t\tbest = n;\n"
    )
    donor = "int f(int[] a) { int m = 0; for (int x : a) { if (x < m) { continue; } m = x; }"
    assert towards(student + "\treturn best;\n}", donor + " return m; }", "java") == (
        "int f(int[] nums)\n{\n\tint best = 0; // so far\n\tfor (int n : nums)\n\t{\n"
        "\t\tif (n < best)\n\t\t{\n\t\t\tcontinue;\n\t\t}\n\t\tbest = n;\n\t}\n\treturn best;\n}"
    )


def test_a_moved_statement_is_indented_anew_and_keeps_its_comment():
    student = "def f(xs):\n  for x in xs:\n    t = x\n    return t  # done\n"
    donor = "def f(a):\n    for b in a:\n        c = b\n    return c\n"
    assert towards(student, donor) == "def f(xs):\n  for x in xs:\n    t = x\n  return t  # done\n"


def test_other_spellings_of_the_same_code_are_no_difference():
    student = "int f(int a, boolean b) { if (b == true && a > 1) { a++; return a; } return 0; }"
    donor = "int f(int n, boolean c) { if (c && (1 < n)) { n += 1; return n; } else return 0; }"
    assert towards(student, donor, "java") == student


def test_renaming_keeps_attributes_of_other_objects_and_hides_no_function():
    donor = (
        "class Node:\n  def __init__(self, left):\n    self.left = left\n"
        "def f(tree):\n  best = 0\n  return max(best, tree.left)\n"
    )
    student = "class Node:\n  def __init__(self, l):\n    self.l = l\ndef f(t):\n  max = 0\n"
    assert towards(student, donor) == (
        "class Node:\n  def __init__(self, l):\n    self.left = l\n"
        "def f(t):\n  best = 0\n  return max(best, t.left)\n"
    )


def test_new_code_goes_into_the_right_file():
    student = join_sources(
        {"a.py": "def f():\n    return g()\n", "b.py": "def g():\n    return 1\n"}
    )
    donor = student.replace("def g", "import math\ndef g")
    files = split_sources(towards(student, donor))
    assert files == {
        "a.py": "def f():\n    return g()\n",
        "b.py": "import math\ndef g():\n    return 1\n",
    }


def test_a_change_matches_whole_expressions_in_its_place_and_works_in_reverse():
    code = "int f(int n) { for (int i = 0; i < n * 2; i++) if (i < n) n--; return n; }"
    change = Change("$i < $n - 1", "$i < $n", "java", "loop")
    program = ParsedProgram(code, "java")
    made = [Layout(program).write([edit]) for edit in change.reversed().edits(program)]
    assert made == [code.replace("n * 2", "n * 2 - 1")]


@pytest.mark.parametrize("language", ["python", "java", "c", "cpp"])
def test_each_change_of_the_catalogue_changes_something(language):
    for mistake, change in Mistakes(read_mistakes(), language).changes:
        sides = [[t.symbol for t in side] for side in (change.wrong_tokens, change.right_tokens)]
        assert sides[0] != sides[1], mistake.key


def test_a_key_of_the_catalogue_has_one_heading():
    headings = {(mistake.key, mistake.heading) for mistake in read_mistakes()}
    assert len(headings) == len(dict(headings))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[mistake]\n", "is not TOML"),
        ('key = "a"\n', r"only tables that begin with \[\[mistake"),
        ('[[mistake]]\nkey = "a"\n', "mistake 1: heading Field required"),
        ('[[mistake]]\nkey = "a"\nheading = "b"\nchange = []\n', "mistake 1: change Extra"),
        ('[[mistake]]\nkey = "a"\nheading = "b"\nerror = "("\n', "mistake 1: error"),
        ('[[mistake]]\nkey = "a"\nheading = "b"\nchanges = [[" ", "x"]]\n', "must not be empty"),
    ],
)
def test_a_faulty_catalogue_is_named_with_its_cause(tmp_path, text, message):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(UserError, match=f"own.toml.*{message}"):
        read_mistakes(tmp_path / "own.toml")


def test_varied_inputs_are_new_and_keep_what_all_tests_have_in_common():
    given = ["find(3, [1, 4, 9])", "find(20, [2, 5, 7, 30])", "find(0, [])"]
    varied = varied_inputs(given, True, 30)
    assert len(set(varied) - set(given)) == 30
    assert varied == varied_inputs(given, True, 30)
    for call in varied:
        wanted, *listed = map(int, re.findall(r"-?\d+", call))
        assert wanted >= 0
        assert listed == sorted(set(listed))


def test_an_error_in_a_later_file_has_its_line_in_the_whole_text():
    code = join_sources({"a.c": "int a;\nint b;\n", "b.c": "int c;\nint d\n"})
    [error] = diagnostics("b.c:2:6: error: expected ';' at end of input", code)
    assert code.split("\n")[error.line - 1] == "int d"


def test_statements_are_put_into_a_loop_or_taken_out_of_one_in_a_single_edit():
    flat = (
        "def f(v):\n  out = []\n  m = max(v)  # top\n  v.remove(m)\n  out.append(m)\n  return out\n"
    )
    looped = (
        "def f(v):\n  out = []\n  while v:\n    m = max(v)  # top\n    v.remove(m)\n"
        "    out.append(m)\n  return out\n"
    )
    for code, other in permutations([flat, looped]):
        program = ParsedProgram(code, "python", FIXED)
        [edit] = differences(program, ParsedProgram(other, "python", FIXED))
        assert Layout(program).write([edit]) == other


def test_variables_in_an_f_string_take_the_students_names():
    student = 'def f(marks):\n  top = max(marks)\n  print(f"{top}")\n'
    donor = "def f(xs):\n  d = max(xs)\n  print(f'Best: {d:d} of {len(xs)}.d')\n"
    assert towards(student, donor).endswith("print(f'Best: {top:d} of {len(marks)}.d')\n")


def test_a_name_that_was_never_assigned_is_kept():
    student = "def f(xs):\n  for x in xs:\n    count += x\n  return count\n"
    donor = "def f(xs):\n  s = 0\n  for x in xs:\n    s += x\n  return s\n"
    assert towards(student, donor) == student.replace("  for", "  count = 0\n  for")


@pytest.mark.parametrize(
    ("language", "student", "donor"),
    [
        ("python", "def f():\n  return 1\n", "def g():\n  return 2\n\ndef f():\n  return g()\n"),
        ("python", "def f():\n  return 1\n", "def f():\n  return g()\n\ndef g():\n  return 2\n"),
        ("python", "def f(n):\n  return abs(n) + 1\n", "def f(n):\n  return n + 1\n"),
        ("python", "def f(n):\n  return abs(n)\n", "def f(n):\n  return abs(2 * n)\n"),
        ("python", "def f(n):\n  return max(1, n)\n", "def f(n):\n  return max(1, *n)\n"),
        ("python", "def f():\n  n = 1\n  return n\n", "def f():\n  n = -1\n  return n\n"),
        (
            "python",
            "def f(n):\n  if n:\n    n = 2\n  else:\n    n = 3\n",
            "def f(n):\n  if n:\n    n = 2\n",
        ),
        ("c", "int f() {\n  {};\n}\n", "int f() {\n  {}\n  g();\n}\n"),
    ],
)
def test_new_code_is_spaced_as_people_write_it(language, student, donor):
    assert towards(student, donor, language) == donor


def test_code_for_a_file_of_comments_follows_them():
    assert towards("# mine\n", "print(1)") == "# mine\nprint(1)\n"
