"""Time one function in a process of its own, on the arrays in the working folder.

This runs in the peers' environments too, so it needs only NumPy. ``worker.R`` is its twin.
usage: python -m benchmarks.worker MODULE FUNCTION PACKAGE LATER_CALLS SETTINGS
"""

import importlib
import importlib.metadata
import importlib.util
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

NOT_INSTALLED = 3
# Calls are repeated until they have taken this long.
_ENOUGH_SECONDS = 3.0
# After a first call as long as this, compiling was a small part of it, and there is no other.
_SLOW_SECONDS = 60.0


def write_arrays(folder: Path, arrays: dict[str, Any]) -> None:
    """Save each as doubles, by column, in a file that is named for it and its shape."""
    folder.mkdir()
    for name, values in arrays.items():
        array = np.atleast_1d(np.asarray(values, dtype=float))
        array.T.tofile(folder / f"{name}.{'x'.join(map(str, array.shape))}")


def read_arrays(folder: Path) -> dict[str, Any]:
    """The arrays that ``write_arrays`` saved."""
    return {
        file.stem: np.fromfile(file).reshape([*map(int, file.suffix[1:].split("x"))], order="F")
        for file in folder.iterdir()
    }


def _clocks() -> Any:
    children = os.times().children_user + os.times().children_system
    return np.array([time.process_time() + children, time.perf_counter()])


def main() -> None:
    module, function, package, later_calls, settings = sys.argv[1:]
    if importlib.util.find_spec(package) is None:
        sys.exit(NOT_INSTALLED)
    version = getattr(importlib.import_module(package), "__version__", None)
    work = getattr(importlib.import_module(module), function)
    arguments = read_arrays(Path("inputs")) | json.loads(settings)
    times: list[Any] = []
    while len(times) <= int(later_calls) and sum(t[0] for t in times[1:]) < _ENOUGH_SECONDS:
        start = _clocks()
        outputs = work(**arguments)
        times.append(_clocks() - start)
        if times[0][0] > _SLOW_SECONDS:
            break
    write_arrays(Path("outputs"), outputs | {"times": times})
    Path("version").write_text(version or importlib.metadata.version(package))


if __name__ == "__main__":
    main()
