"""Choose between the numpy kernels and the compiled ones."""

import os
from functools import cache
from importlib import import_module
from types import ModuleType

from banlearn.counting import kernels
from banlearn.errors import check_choice, require

START_UP = 1.0  # seconds to import numba and load its kernels
SMALL_JOB = 0.02  # seconds

_spent = 0.0  # estimated seconds of counting in this process


def choose_kernels(seconds: float) -> ModuleType:
    """The module that should do a job which would take numpy about that long.

    numba is loaded once the process's jobs, small ones aside, add up to its start-up. So one long job, many chunks
    or repeated fits all get it, and nobody waits much longer for it than they would have spent without it.
    """
    global _spent
    choice = os.environ.get("BANLEARN_KERNELS", "auto")
    check_choice("BANLEARN_KERNELS", choice, ("auto", "numpy", "numba"))
    if choice == "numba":
        require("numba", "fast")
    elif choice == "numpy" or seconds < SMALL_JOB:
        return kernels
    _spent += seconds
    return _fastest() if choice == "numba" or _spent >= START_UP else kernels


@cache
def _fastest() -> ModuleType:
    try:
        return import_module("banlearn.counting.compiled")
    except ImportError:
        return kernels
