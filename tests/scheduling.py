"""A pytest plugin that makes the whole suite quicker on few cores. It is loaded before anything imports NumPy."""

import gc
import os

import pytest

# These take long, or wait on other processes. Begun first, they overlap with the quick files, and none is left to run
# alone at the end.
SLOW_FIRST = (
    "tests/operations/test_malformed.py",
    "tests/operations/test_faults.py",
    "tests/replicas/",
    "tests/join/",
    "tests/deploy/",
    "tests/service/",
    "tests/test_install.py",
    "tests/operations/",
    "tests/gauges/",
    "tests/databases/",
    "tests/recorder/",
    "tests/visual/",
    "tests/imports/",
    "tests/analyses/",
    "tests/metrics/",
)

# The workers already fill the cores, and these libraries' idle threads spin. Child processes inherit this.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports and collected tests live to the end, so the garbage collector need never look at them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def place(item):
        return next((index for index, path in enumerate(SLOW_FIRST) if item.nodeid.startswith(path)), len(SLOW_FIRST))

    items.sort(key=place)
