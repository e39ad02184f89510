"""Reading programs in Java, Python, C and C++, whether or not they parse."""

from passcast.syntax.comments import comments, rewrite_comments, strip_comments
from passcast.syntax.languages import language_named, solution_of, with_languages
from passcast.syntax.tokens import structure, tokens, variables
from passcast.syntax.trees import Language, is_comment, leaves, parse, parses, splice, text_of, walk

__all__ = [
    "Language",
    "comments",
    "is_comment",
    "language_named",
    "leaves",
    "parse",
    "parses",
    "rewrite_comments",
    "solution_of",
    "splice",
    "strip_comments",
    "structure",
    "text_of",
    "tokens",
    "variables",
    "walk",
    "with_languages",
]
