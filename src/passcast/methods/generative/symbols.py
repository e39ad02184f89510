"""Numbers for the nodes of syntax trees."""

import zlib
from functools import lru_cache

from tree_sitter import Node

from passcast.syntax import is_comment, text_of

SYMBOLS = 4096
PUNCTUATION = set("(){}[];,.:\"'")
MOST_CHARACTERS = 20_000
"""Of a longer program, the encoders read the beginning."""


@lru_cache(maxsize=1 << 16)
def symbol(name: str) -> int:
    """A hash from 1 up, so that there is no vocabulary to learn, or to keep students' words in."""
    return 1 + zlib.crc32(name.encode(errors="replace")) % (SYMBOLS - 1)


def label(node: Node) -> str:
    """A token's text, or the kind of any other node. Code that does not parse has ERROR nodes."""
    return node.type if node.child_count else text_of(node)


def parts(node: Node) -> list[Node]:
    """The children that an abstract tree has: operators, but no punctuation or comments."""
    return [part for part in node.children if not (part.type in PUNCTUATION or is_comment(part))]
