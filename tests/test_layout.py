"""Imports point one way, and only a task knows its kind."""

import ast
import re
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from itertools import takewhile
from operator import eq
from pathlib import Path

import pytest

from evalgauge_service.core.tasks import KINDS

ROOT = Path(__file__).parent.parent
SERVICE = "evalgauge_service"
TABLE_OF_COLUMNS = "evalgauge.columns."  # Every layer may import it. It needs only the standard library.
MAY_IMPORT = {
    "cli": {"files", "server", "api", "monitor", "store", "core", "evalgauge"},
    "files": {"api", "monitor", "core", "evalgauge"},
    "server": {"api", "exporter", "monitor", "store", "core", "evalgauge"},
    "api": {"monitor", "store", "core", "background", "evalgauge"},
    "exporter": {"monitor", "store", "core", "background"},
    "monitor": {"store", "core", "background"},
    "store": {"core"},
    "core": set(),
}


def imports_under(folder):
    """Each file, with each name that it imports, at its top or not."""
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        package = ".".join(path.relative_to(ROOT).parts[1:-1])
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((path.name, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((path.name, f"{module}.{alias.name}") for alias in node.names)


def layer_of(name):
    first, *rest = name.split(".")
    return rest[0] if first == SERVICE else first


def test_every_layer_has_a_rule():
    assert {path.parent.name for path in (ROOT / "service" / SERVICE).glob("*/__init__.py")} == MAY_IMPORT.keys()


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_those_below_it(layer):
    own = [found for found in imports_under(f"service/{SERVICE}/{layer}") if found[1].startswith("evalgauge")]
    own = [found for found in own if not found[1].startswith(TABLE_OF_COLUMNS)]
    assert not [(file, name) for file, name in own if layer_of(name) not in {layer, *MAY_IMPORT[layer]}]


def test_the_core_needs_only_numpy():
    imported = {
        layer_of(name) for _, name in imports_under(f"service/{SERVICE}/core") if not name.startswith(TABLE_OF_COLUMNS)
    }
    assert imported - sys.stdlib_module_names == {"core", "numpy"}


def test_only_the_local_client_imports_the_service():
    imported = {name for _, name in imports_under("client/evalgauge") if name.startswith(SERVICE)}
    assert imported == {f"{SERVICE}.api.local.LocalService"}


def test_importing_the_client_loads_nothing_of_the_service():
    code = "import sys, evalgauge; evalgauge.Client(); print(*sys.modules)"
    loaded = {
        name.partition(".")[0] for name in subprocess.check_output([sys.executable, "-c", code], text=True).split()
    }
    assert "evalgauge" in loaded
    assert not loaded & {SERVICE, "click", "prometheus_client", "structlog", "sqlite3", "pandas", "polars", "pyarrow"}


def source_modules():
    """Each module of the client and the service, with its syntax tree. A package is named without `__init__`."""
    paths = [
        path for top in ("client", "service") for path in (ROOT / top).rglob("*.py") if "v1" not in path.parts[-2:]
    ]
    for path in paths:
        parts = path.relative_to(ROOT).with_suffix("").parts[1:]
        yield ".".join(parts).removesuffix(".__init__"), ".".join(parts[:-1]), ast.parse(path.read_text())


MODULES = {name: (package, tree) for name, package, tree in source_modules()}


def modules_imported_by(name):
    """Imports inside functions, and those for type checkers, count too."""
    package, tree = MODULES[name]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (full if (full := f"{module}.{alias.name}") in MODULES else module for alias in node.names)


def test_no_files_or_sibling_folders_import_each_other_in_a_circle():
    files, siblings = defaultdict(set), defaultdict(set)
    for name in MODULES:
        for imported in modules_imported_by(name):
            parts, other = name.split("."), imported.split(".")
            # The one import from the client into the service is `Client.local()`, which has a test of its own.
            if imported not in MODULES or imported == name or parts[0] != other[0]:
                continue
            files[name].add(imported)
            shared = sum(takewhile(bool, map(eq, parts, other)))
            if shared < min(len(parts), len(other)):
                siblings[".".join(parts[: shared + 1])].add(".".join(other[: shared + 1]))
    for graph in (files, siblings):
        assert list(TopologicalSorter(graph).static_order())  # It raises an error that names a circle.


def test_the_service_imports_nothing_private_from_the_client():
    imported = {name for _, name in imports_under(f"service/{SERVICE}") if name.startswith("evalgauge.")}
    assert not [name for name in imported if "._" in name]


def names_a_kind(node):
    """Whether this is a comparison with, a table by, or a test for the class of a kind of task."""
    if isinstance(node, ast.Compare | ast.MatchValue | ast.Dict):
        looked_at = filter(None, node.keys) if isinstance(node, ast.Dict) else [node]
        return any(isinstance(it, ast.Constant) and it.value in KINDS for each in looked_at for it in ast.walk(each))
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
        return any(kind.capitalize() in re.findall(r"\w+", ast.unparse(node.args[1])) for kind in KINDS)
    return False


def test_nothing_branches_on_the_kind_of_task():
    nodes = ((name, node) for name, (_, tree) in MODULES.items() for node in ast.walk(tree))
    assert not [f"{name}: {ast.unparse(node)}" for name, node in nodes if names_a_kind(node)]
