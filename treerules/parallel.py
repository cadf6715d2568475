"""Compiled kernels, and the threads that run them.

Kernels release the interpreter lock and run on plain threads. Numba's own `parallel=True` compiles
several times more slowly, and is unsafe under `fork` or when two threads call in at once.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar, cast

from treerules.feedback import progress

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# Waking a thread takes about as long as this many steps of a kernel's inner loop.
_STEPS_A_THREAD = 100_000


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, and keep the machine code on disk."""
    return _compile(function)


def leaf_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. It counts no references to arrays, which makes calling it cheap."""
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A small `leaf_kernel` that only other kernels call, and that is compiled into them."""
    return _compile(function, _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def _compile(function: Function, **options: Any) -> Function:
    import numba

    _announce_compiling()
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Where neither the install nor the user's cache folder can be written, each process compiles anew.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)


@cache
def _announce_compiling() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].py_func.__module__.startswith("treerules."):
                progress("Compiling for this machine, which takes some seconds and is done only once")

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


@cache
def n_threads() -> int:
    """How many threads to use: `NUMBA_NUM_THREADS`, by default one for each core."""
    import numba

    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, because threads do not survive a fork."""
    return ThreadPoolExecutor(n_threads(), thread_name_prefix="treerules")


def in_parts(work: Callable[[int, int], Result], n_items: int, steps: float) -> Sequence[Result]:
    """Call `work(start, stop)` over ranges that cover `n_items`, on as many threads as `steps` repay.

    Calls may nest: a part that no thread has taken yet is run by its caller.
    """
    n_parts = int(min(n_threads(), n_items, steps / _STEPS_A_THREAD))
    if n_parts <= 1:
        return [work(0, n_items)]
    first, *others = pairwise(n_items * part // n_parts for part in range(n_parts + 1))
    futures = [_pool(os.getpid()).submit(work, *part) for part in others]
    try:
        results = [work(*first)]
        for part, future in zip(others, futures, strict=True):
            results.append(work(*part) if future.cancel() else future.result())
    except BaseException:
        wait([future for future in futures if not future.cancel()])
        raise
    return results
