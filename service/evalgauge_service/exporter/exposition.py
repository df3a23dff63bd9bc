"""Writes Prometheus's text format in parts, so that only a part that has changed is written again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from .families import FAMILIES

# The family's name, the text between the braces, and the value.
Sample: TypeAlias = tuple[str, str, float]
Lines: TypeAlias = Mapping[str, bytes]  # by family


def label(name: str, value: str) -> str:
    escaped = value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
    return f'{name}="{escaped}"'


def lines_of(samples: Iterable[Sample]) -> Lines:
    lines = defaultdict(list)
    for name, labels, value in samples:
        lines[name].append(f"evalgauge_{name}{{{labels}}} {float(value)!r}\n")
    return {name: "".join(texts).encode() for name, texts in lines.items()}


def exposition(parts: Iterable[Lines]) -> bytes:
    """Joins the parts. The format wants all the lines of a family together."""
    pieces = defaultdict(list)
    for part in parts:
        for name, lines in part.items():
            pieces[name].append(lines)
    return b"".join(piece for name, texts in pieces.items() for piece in (_heading(name), *texts))


def _heading(name: str) -> bytes:
    return f"# HELP evalgauge_{name} {FAMILIES[name].meaning}\n# TYPE evalgauge_{name} gauge\n".encode()
