"""Things that some tests need from outside the lock file. In CI a missing one fails the test; elsewhere it skips."""

import importlib
import importlib.util
import os
import shutil

import pytest


def require_program(name):
    """Returns the program's path."""
    return shutil.which(name) or _missing(f"the program {name} is not on PATH")


def require_module(name):
    """Returns the imported module."""
    if importlib.util.find_spec(name) is None:
        _missing(f"the module {name} is not installed")
    return importlib.import_module(name)


def _missing(reason):
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
