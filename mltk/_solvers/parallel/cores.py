"""The processor cores that a fit's threads may run on."""

import ctypes
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

import joblib
from threadpoolctl import ThreadpoolController

# Any of these makes OpenMP pin the main thread to one "place". New threads inherit that.
PINNING_VARIABLES = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")


class Cores(NamedTuple):
    """How many cores may be kept busy, and which. The set is empty where it is not known."""

    n_usable: int
    affinity: frozenset[int] = frozenset()


def usable_cores() -> Cores:
    """The calling thread's affinity without OpenMP's pinning, within the container's quota."""
    affinity = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
    return _cores_for(frozenset(affinity))


def spread(threads: Sequence[threading.Thread]) -> None:
    """Let the helpers of the calling thread run on every usable core except its current one.

    When other processes keep the remaining cores busy, Linux would put a helper on the caller's
    core, where the two only take turns.
    """
    if not (cores := usable_cores().affinity):
        return
    if len(threads) < len(cores):
        cores -= {_current_core()}
    for thread in threads:
        if thread.native_id and thread.is_alive():
            with suppress(OSError):  # a sandbox may forbid it, and it only affects speed
                os.sched_setaffinity(thread.native_id, cores)


def _current_core() -> int:
    return int(_c_library().sched_getcpu())


@cache
def _c_library() -> ctypes.PyDLL:
    return ctypes.PyDLL(None)  # unlike CDLL it keeps the GIL, so the thread does not sleep and move


@lru_cache(maxsize=64)  # joblib reads the quota from files
def _cores_for(affinity: frozenset[int]) -> Cores:
    if not (affinity and any(name in os.environ for name in PINNING_VARIABLES)):
        return Cores(joblib.cpu_count(), affinity)
    with ThreadPoolExecutor(1) as thread:  # the caller's own affinity must not change
        return thread.submit(_unpin, affinity).result()


def _unpin(affinity: frozenset[int]) -> Cores:
    """Widen this thread from one of OpenMP's places to all, which lie in the original affinity."""
    places = _openmp_places()
    if any(affinity <= place for place in places):
        affinity = affinity.union(*places)
    os.sched_setaffinity(0, affinity)
    return Cores(joblib.cpu_count(), affinity)


def _openmp_places() -> list[frozenset[int]]:
    places = []
    for runtime in ThreadpoolController().select(internal_api="openmp").lib_controllers:
        library = runtime.dynlib
        has_places = hasattr(library, "omp_get_num_places")  # since OpenMP 4.5
        for place in range(library.omp_get_num_places() if has_places else 0):
            cores = (ctypes.c_int * library.omp_get_place_num_procs(place))()
            library.omp_get_place_proc_ids(place, cores)
            places.append(frozenset(cores))
    return places
