"""Imports point one way."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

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
    "store": set(),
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
