"""C++, by the machine's g++."""

from passcast.grading.languages.c import C


class Cpp(C):
    compiler, dialect, file_name = "g++", "c++", "main.cpp"
    batch_size = 2


LANGUAGE = Cpp()
