"""The .states format: nested plain data and arrays, within a .params file.

The entry "header" is UTF-8 JSON, ``{"version": 1, "state": ...}``. In it ``{"$array": "3"}``
stands for the file's entry "3".
"""

import json
import os
from typing import Any

import numpy as np

from .._checks import Array, check_version
from .._params_file import FilePath, load_named_arrays, save_arrays

VERSION = 1
MAX_HEADER_BYTES = 2**26  # parsed JSON takes many times the memory of its text


def save_state(path: FilePath, state: dict[str, Any]) -> None:
    arrays: dict[str, Array] = {}

    def refer(array: Array) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = array
        return {"$array": name}

    header = json.dumps({"version": VERSION, "state": state}, default=refer).encode()
    _check_header_size(path, len(header))
    save_arrays(path, {"header": np.frombuffer(header, np.uint8)} | arrays)


def load_state(path: FilePath) -> dict[str, Any]:
    # Sparse entries are ignored: a state has none, and making one dense could exhaust memory.
    arrays = {name: x for name, x in load_named_arrays(path).items() if isinstance(x, np.ndarray)}

    def resolve(entry: dict[str, Any]) -> Any:
        return arrays.get(entry["$array"]) if "$array" in entry else entry

    if "header" in arrays:
        _check_header_size(path, arrays["header"].nbytes)
    try:
        header = json.loads(arrays["header"].tobytes(), object_hook=resolve)
        version, state = header["version"], dict(header.get("state", {}))
    except (LookupError, RecursionError, TypeError, ValueError):
        raise ValueError(f"{os.fspath(path)} is damaged, or holds no training state.") from None
    check_version(os.fspath(path), version, VERSION)
    return state


def _check_header_size(path: FilePath, size: int) -> None:
    if size > MAX_HEADER_BYTES:
        raise ValueError(
            f"The header of {os.fspath(path)} has {size} bytes; the limit is {MAX_HEADER_BYTES}."
        )
