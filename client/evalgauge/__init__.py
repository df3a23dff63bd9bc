"""Measures the quality of models, from one batch or over time.

>>> import evalgauge as eg
>>> with eg.Client.local() as client:
...     report = client.evaluate(eg.Binary(), labels=[0, 1, 1], scores=[0.2, 0.9, 0.6])
>>> report["roc_auc"].value
1.0

A call starts in `_client`. `_calls` builds its request, `data` encodes its columns, `_transport` sends it, `_results`
wraps the answer and `display` shows it. `_recorder` sends rows from a background thread.

The service and other tools may import any module whose name has no leading underscore. `columns` and `tasks` declare
what the client and the service must agree on.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalgauge._exports import *  # noqa: F403
    from evalgauge.tasks import *  # noqa: F403
else:
    # The names are loaded at first use, so that importing `columns` or `tasks` does not load NumPy.

    def _load_exports() -> None:
        from evalgauge import _exports, tasks

        public = {name: getattr(_exports, name) for name in _exports.__all__}
        public |= {task.__name__: task for task in tasks.TASKS.values()}
        # This runs again for every unknown name, and must not undo a test's patch of a known one.
        for name, value in public.items():
            globals().setdefault(name, value)
        globals().setdefault("__all__", sorted(public))

    def __getattr__(name: str) -> object:
        if name.isidentifier() and name.islower() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        _load_exports()
        if name not in globals():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals()[name]

    def __dir__() -> list[str]:
        _load_exports()
        return list(globals())
