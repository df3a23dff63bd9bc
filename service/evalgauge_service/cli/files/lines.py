"""Text in blocks of whole rows, since Polars would hold all of a pipe or a compressed file in memory."""

from collections.abc import Iterator
from typing import IO

_BLOCK_CHARACTERS = 1 << 22


def blocks_of(head: str, rest: IO[str], first_line: int, *, quoted: bool) -> Iterator[tuple[int, str]]:
    """Each block with the number of its first line. With `quoted`, a line break within quotes ends no block."""
    text = head or rest.readline()
    while text:
        if quoted and '"' in text and text.count('"') % 2:
            text += _up_to_closing_quote(rest)
        yield first_line, text
        first_line += text.count("\n")
        text = rest.read(_BLOCK_CHARACTERS) + rest.readline()


def _up_to_closing_quote(rest: IO[str]) -> str:
    lines, size = [], 0
    while size < _BLOCK_CHARACTERS and (line := rest.readline()):
        lines.append(line)
        size += len(line)
        if line.count('"') % 2:
            break
    return "".join(lines)
