"""The least program that fits a problem: a function of the right types, or an empty main."""

from string import ascii_lowercase

from tree_sitter import Node

from passcast.syntax import Language, parse, text_of, walk

MAINS: dict[Language, str] = {
    "python": "def main():\n    pass\n\nmain()",
    "java": "public class Main {\n    public static void main(String[] args) {\n    }\n}",
    "c": "#include <stdio.h>\n\nint main() {\n    return 0;\n}",
    "cpp": "#include <iostream>\n\nint main() {\n    return 0;\n}",
}
TYPES = {
    **dict.fromkeys(["true", "false"], "boolean"),
    **dict.fromkeys(["char_literal", "character_literal"], "char"),
    **dict.fromkeys(["string_literal", "string"], "String"),
    **dict.fromkeys(["list", "initializer_list"], "int[]"),
}
SPELLINGS: dict[Language, dict[str, str]] = {
    "c": {"boolean": "int", "String": "char *", "int[]": "int *"},
    "cpp": {"boolean": "bool", "String": "std::string", "int[]": "std::vector<int>"},
}
HEADERS: dict[Language, str] = {
    "java": "public ",
    "cpp": "#include <string>\n#include <vector>\n\n",
}


def signature(language: Language, arguments: str | None, expected: str | None) -> list[str]:
    """The types of a function's result and parameters, from one test, in Java's spelling."""
    call = parse(f"f({expected or 0}{', ' if arguments else ''}{arguments or ''});", language)
    values = next((n.named_children for n in walk(call) if n.type == "argument_list"), [])
    return [_type_of(value) for value in values] or ["int"]


def outline(language: Language, entry: str | None, types: list[str]) -> str:
    if entry is None:
        return MAINS[language]
    result, *parameters = (SPELLINGS.get(language, {}).get(kind, kind) for kind in types)
    names = ascii_lowercase[: len(parameters)]
    if language == "python":
        return f"def {entry}({', '.join(names)}):\n    return None"
    declared = ", ".join(map("{} {}".format, parameters, names))
    header = f"{HEADERS.get(language, '')}{result} {entry}({declared})"
    return f"{header} {{\n    return {_nothing(language, result)};\n}}"


def _type_of(value: Node) -> str:
    if element := value.child_by_field_name("type"):
        brackets = value.children_by_field_name("dimensions")
        return text_of(element) + "[]" * "".join(map(text_of, brackets)).count("[")
    return TYPES.get(value.type) or ("double" if "." in text_of(value) else "int")


def _nothing(language: Language, kind: str) -> str:
    if kind in ("int", "double", "char") or language == "c":
        return "0"
    if language == "cpp":
        return "{}"
    return {"boolean": "false", "String": '""'}.get(kind, "null")
