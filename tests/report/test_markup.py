import pytest

from passcast.report.markup import chance, differing, with_marked_lines


@pytest.mark.parametrize(
    ("text", "other", "shown"),
    [
        ("3 \n", "3\n", "3<mark>␣</mark>"),
        ("3\n", "3 \n", "3<mark>∅</mark>"),
        ("3\n", "3", "3<mark>↵\n</mark>"),
        ("sum is 120 now", "sum is 125 now", "sum is <mark>120</mark> now"),
        ("['a', 1]", '["a", 2]', "[&#39;a&#39;, <mark>1</mark>]"),
        ("How many? Sum: 9", "Sum: 9", "<mark>How many? </mark>Sum: 9"),
        ("Sum: 9", "How many? Sum: 9", "Sum: 9"),
        ("<b>", "<i>", "&lt;<mark>b</mark>&gt;"),
        ("x " * 500 + "1", "x " * 500 + "2", "…" + "x " * 40 + "<mark>1</mark>"),
    ],
)
def test_the_difference_between_two_values_is_visible(text, other, shown):
    assert differing(text, other) == shown


def test_a_long_program_is_cut_to_the_part_around_its_marked_line():
    shown = with_marked_lines("\n".join(f"line{n}" for n in range(1, 201)), None, [100])
    assert '<mark class="line">line100</mark>' in shown
    assert (shown.count("⋯"), "line1<" in shown) == (2, False)


def test_a_chance_is_rounded_as_the_pages_scripts_round_it():
    assert [chance(p) for p in (0.15497, 0.125, 0.0, 1.0)] == ["16%", "13%", "1%", "99%"]
