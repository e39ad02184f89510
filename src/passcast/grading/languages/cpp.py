"""C++, by g++."""

from passcast.grading.languages.c import C
from passcast.grading.suite import Limit


class Cpp(C):
    name = "cpp"
    compiler, lone_name = "g++", "main.cpp"
    batch_size = 64
    precompiles = True
    shared_headers = 100
    least = Limit(0.25, 1_000_000)  # the library's templates take steps too


LANGUAGE = Cpp()
