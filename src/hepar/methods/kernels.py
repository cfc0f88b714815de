"""Compiling loops with Numba, and running them on threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, without the GIL. A kernel checks no index: its caller must.

    Plain threads, unlike `parallel=True`, compile quickly, survive a fork and share no setting.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
        compiled.enable_caching()
    return compiled


def on_threads[T](job: Callable[[Any], T], items: Iterable[Any], threads: int) -> list[T]:
    """The results of `job` on each of `items`, in order."""
    if threads == 1:
        return [job(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, items))
