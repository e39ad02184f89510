from classroom import classroom

import passcast


def test_a_new_problem_has_the_wider_range():
    course = classroom()
    first, *_, last = course.problems["problem"]
    model = passcast.fit(course.where(course.submissions["problem"] != last), "irt", grade=False)
    known, new = passcast.pass_rates(model, course, [first, last]).to_dicts()
    assert new["low"] < new["pass_rate"] < new["high"]
    assert new["high"] - new["low"] > known["high"] - known["low"]
