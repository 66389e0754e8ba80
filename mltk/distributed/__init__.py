"""Fit one SVM on a Dask cluster.

The calling process is the driver: it runs the usual trainer, and holds all of the solver's state.

_fit        `fit_on_dask`, and which problems are solved where.
_rows       The training rows on the workers, and the kernel's products with them.
_cluster    Submitting tasks, waiting for them, and leaving nothing behind.
_tasks      What runs on a worker.
"""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ImportError(
        "mltk.distributed needs Dask: run `pip install '.[dask]'` in a clone of mltk."
    )

from ._fit import fit_on_dask

__all__ = ["fit_on_dask"]
