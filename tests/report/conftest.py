import pytest

from passcast.demo import demo_course
from passcast.report import report


@pytest.fixture(scope="session")
def demo():
    return demo_course(students=52, earlier=36)


@pytest.fixture(scope="session")
def demo_report(demo):
    return report(demo)
