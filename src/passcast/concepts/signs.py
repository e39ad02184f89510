"""What in a program's syntax shows each first-course concept, in any of the four languages."""

import re


def _concept_by_sign(signs_by_concept: dict[str, str]) -> dict[str, str]:
    return {sign: concept for concept, signs in signs_by_concept.items() for sign in signs.split()}


NODES = _concept_by_sign(
    {
        "for loops": "for_statement enhanced_for_statement for_range_loop",
        "while loops": "while_statement do_statement",
        "comprehensions": "for_in_clause",
        "conditions": "if_statement",
        "conditional expressions": "ternary_expression conditional_expression",
        "switch statements": "switch_statement switch_expression match_statement",
        "logical operators": "boolean_operator not_operator",
        "comparisons": "comparison_operator",
        "booleans": "true false",
        "floating point": "float floating_point_type",
        "type conversion": "cast_expression",
        "arrays": "list array_creation_expression",
        "array indexing": "array_access subscript subscript_expression",
        "dictionaries": "dictionary dictionary_comprehension",
        "sets": "set set_comprehension",
        "records": "struct_specifier record_declaration",
        "pointers": "pointer_declarator",
        "string formatting": "interpolation",
        "exceptions": "try_statement throw_statement raise_statement",
        "anonymous functions": "lambda lambda_expression",
        # Every Java program has a class, so only a constructor shows that classes are in use.
        "classes": "class_definition class_specifier constructor_declaration",
        "inheritance": "superclass super_interfaces base_class_clause",
    }
)
OPERATORS = _concept_by_sign(
    {
        "arithmetic": "+ - * / ** += -= *= /=",
        "integer division": "// //=",
        "modulo": "% %=",
        "comparisons": "< <= > >= == !=",
        "logical operators": "&& || !",
        "bitwise operators": "& | ^ ~ &= |= ^=",
    }
)
CALLS = _concept_by_sign(
    {
        "input": "input scanf getchar fgets getline readLine readline next nextInt nextLine",
        "output": "print println printf puts putchar",
        "string length": "length strlen",
        "string indexing": "charAt substring substr",
        "string comparison": "equals equalsIgnoreCase strcmp strncmp",
        "string searching": "indexOf find strstr startsWith endsWith startswith endswith",
        "string concatenation": "concat strcat join",
        "string formatting": "format sprintf snprintf",
        "string methods": "toLowerCase toUpperCase lower upper split strip trim replace strcpy",
        "minimum and maximum": "min max",
        "sorting": "sort sorted qsort",
        "dynamic arrays": "push_back",
        "dictionaries": "dict Counter defaultdict",
        "sets": "set",
        "dynamic memory": "malloc calloc realloc",
        "files": "open fopen",
    }
)
NAMES = _concept_by_sign(
    {
        "input": "cin",
        "output": "cout",
        "dynamic arrays": "ArrayList vector",
        "dictionaries": "HashMap TreeMap unordered_map",
        "sets": "HashSet TreeSet unordered_set",
        "stacks": "Stack",
        "queues": "Queue ArrayDeque deque",
        "heaps": "PriorityQueue priority_queue heapq",
    }
)

_USUAL_STRING_NAMES = {"s", "str", "string", "text", "word", "sentence", "line"}
_STRING_VARIABLE = re.compile(
    r"\b(?:char|[sS]tring)[\s*&]+(\w+)"
    r"|\b(\w+)\s*(?::\s*str\b|=\s*[\"']|=\s*input\(\)(?!\.split)|\.(?:lower|upper|strip)\()"
    r"|\b(\w+)\[[^\[\]\n]*\]\s*[=!]=\s*[\"']"
)


def string_variables(code: str) -> set[str]:
    """The names that seem to hold text. Syntax alone cannot tell `s[i]` from `numbers[i]`."""
    return _USUAL_STRING_NAMES | {"".join(groups) for groups in _STRING_VARIABLE.findall(code)}
