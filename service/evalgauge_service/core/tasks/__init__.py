"""The kinds of task, a file each. Every file here is imported, and a class with a `kind` registers itself.

`base` describes what a task declares and does. `checking` turns a batch into checked rows, and `slices` summarises
those slice by slice.
"""

import pkgutil
from importlib import import_module

from .base import KINDS, Task, kinds_in, task_from_dict, task_to_dict

__all__ = ["KINDS", "Task", "kinds_in", "task_from_dict", "task_to_dict"]

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
