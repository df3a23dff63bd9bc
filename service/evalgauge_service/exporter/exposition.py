"""Writes Prometheus's text format model by model, so that only a model that has changed is written again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from .families import FAMILIES
from .samples import Sample


def lines_by_family(samples: Iterable[Sample]) -> dict[str, bytes]:
    lines = defaultdict(list)
    for name, labels, value in samples:
        lines[name].append(f"evalgauge_{name}{_label_set(FAMILIES[name].labels, labels)} {float(value)!r}\n")
    return {name: "".join(texts).encode() for name, texts in lines.items()}


def exposition(models: Iterable[Mapping[str, bytes]]) -> bytes:
    """Joins the models' lines. The format wants all the lines of a family together."""
    pieces = defaultdict(list)
    for model in models:
        for name, lines in model.items():
            pieces[name].append(lines)
    return b"".join(piece for name, texts in pieces.items() for piece in (_heading(name), *texts))


def _heading(name: str) -> bytes:
    return f"# HELP evalgauge_{name} {FAMILIES[name].meaning}\n# TYPE evalgauge_{name} gauge\n".encode()


@lru_cache(maxsize=256)
def _label_set(names: tuple[str, ...], values: tuple[str, ...]) -> str:
    escaped = (value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"") for value in values)
    return "{" + ",".join(f'{name}="{value}"' for name, value in zip(names, escaped, strict=True)) + "}"
