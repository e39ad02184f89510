import ast
import random

import pytest

from passcast import read_course
from passcast.methods.programs.habits import blend, habits_of, restyle
from passcast.methods.programs.sources import readable
from passcast.syntax import parses, structure

AIRY = """\
int sum(int[] xs, int n)
{
    int total = 0;
    for (int i = 0; i < n; i++)
    {
        if (xs[i] > 0 && n > 1)
        {
            total += xs[i];
        }
        else if (n == 2)
        {
            total = g(n, 2);
        }
        else
        {
            return n - -1;
        }
    }
    return total;
}"""
TIGHT = """\
int sum(int[] xs,int n){
\tint out=0;
\tfor(int k=0;k<n;k++){
\t\tif(xs[k]>0&&n>1) out+=xs[k];
\t\telse if(n==2) out=g(n,2);
\t\telse return n- -1;
\t}
\treturn out;
}"""


def habits(code, language, programs=2):
    return blend([(programs, habits_of(code, language))])


@pytest.mark.parametrize(("code", "model"), [(AIRY, TIGHT), (TIGHT, AIRY), (AIRY, AIRY)])
def test_a_program_takes_on_braces_spacing_indentation_and_names(code, model):
    assert restyle(code, "java", habits(model, "java")) == model


def test_a_name_is_adopted_only_if_it_is_a_habit_and_free():
    assert "total" in restyle(AIRY, "java", habits(TIGHT, "java", programs=1))
    clash = AIRY.replace("g(n, 2)", "out(k)")
    assert "total+=xs[i]" in restyle(clash, "java", habits(TIGHT, "java"))


def test_python_keeps_its_meaning():
    code = """\
@cache
def f(a, b=1):
    total = [a,
      "x + y"]
    for i in range(a):
        if not i and a is b: continue
        elif i in (1, 2):
            total += '''1
    2'''
        else:
            match i:
                case 1:
                    pass
    return total"""
    model = "def g(x,y):\n  z=x+y\n  z+=1\n  return z>x"
    styled = restyle(code, "python", habits(model, "python", programs=1))
    assert "\n    if not i" in styled
    assert "def f(a,b=1):\n  total=[a,\n" in styled
    assert ast.dump(ast.parse(styled)) == ast.dump(ast.parse(code))


def test_c_keeps_its_directives_and_names_that_macros_use():
    code = "#include <stdio.h>\n#define UP (n + 1)\nint f() {\nint n = 1;\nn = UP;\nreturn n;\n}"
    model = "int g(){\n  int r=1;\n  return r;\n}"
    assert restyle(code, "c", habits(model, "c")) == (
        "#include <stdio.h>\n#define UP (n + 1)\nint f(){\n  int n=1;\n  n=UP;\n  return n;\n}"
    )


@pytest.mark.parametrize(("name", "language"), [("codeworkout", "java"), ("cpack", "c")])
def test_real_programs_change_in_nothing_but_style(shared, name, language):
    codes = read_course(shared / "data" / name).steps["code"].to_list()
    sample = (readable(code, language) for code in random.Random(0).sample(codes, 200))
    programs = [code for code in sample if code and parses(code, language)]
    for code, model in zip(programs, reversed(programs), strict=True):
        styled = restyle(code, language, habits(model, language))
        before, after = (
            [t for t in structure(c, language) if t not in "{}"] for c in (code, styled)
        )
        assert before == after
        assert parses(styled, language)
