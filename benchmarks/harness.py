"""Run each contender in a fresh process on a case's inputs, and keep what was measured."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from benchmarks import ours
from benchmarks.worker import NOT_INSTALLED, read_arrays, write_arrays
from omicsfit.core.digests import digest, folder_digest
from omicsfit.core.places import PACKAGE, cache_root, write_whole

#: The papers' sizes; real genotypes or cohorts; and about ten times the papers' sizes.
SIZES = ("paper", "real", "large")
Arrays = dict[str, Any]
Record = dict[str, Any]

_HERE = Path(__file__).resolve().parent
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
_SECONDS_BETWEEN_LOOKS = 0.1


@dataclass(frozen=True)
class Contender:
    """A function of ``ours.py``, or, if it needs another package, of ``peers.py`` or ``peers.R``.

    It is called with the case's arrays and its own ``settings``, and returns named arrays. One
    that returns ``seconds`` has timed itself.
    """

    function: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    package: str = PACKAGE.name
    in_r: bool = False
    later_calls: int = 5  #: the most after the first
    cores: int = 1
    compiled: bool = True  #: whether our kernels are in the cache beforehand

    @property
    def is_ours(self) -> bool:
        return self.package == PACKAGE.name


class Problem(NamedTuple):
    """A case's inputs, and the measures of accuracy of a contender's outputs."""

    inputs: Arrays
    score: Callable[[Arrays], dict[str, float]]


@dataclass(frozen=True, eq=False)
class Case:
    """``pose(size, seed, folder)`` makes the inputs, and may leave files in the working folder."""

    name: str
    pose: Callable[[str, int, Path], Problem]
    contenders: Mapping[str, Contender]
    sizes: tuple[str, ...] = SIZES
    by_wall_clock: bool = False


@dataclass(frozen=True)
class Run:
    """Measurements that are kept in the folder ``out``."""

    out: Path
    interpreters: list[str]
    limit: float
    again: bool

    def measure(self, case: Case, size: str, seed: int, names: list[str]) -> Iterator[Record]:
        """A record for each of these contenders. Its ``status`` is empty if all went well."""
        self.out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as temporary:
            folder, problem = Path(temporary), None
            for name in names:
                contender = case.contenders[name]
                record: Record = {"case": case.name, "size": size, "seed": seed, "contender": name}
                code = _our_code() if contender.is_ours else ""
                file = self.out / "kept" / f"{digest(json.dumps(record), code)}.json"
                if file.exists() and not self.again:
                    yield json.loads(file.read_bytes())
                    continue
                if problem is None:
                    problem = case.pose(size, seed, folder)
                    write_arrays(folder / "inputs", problem.inputs)
                status, peak = self._launch(contender, folder)
                record |= {"ours": contender.is_ours, "status": status}
                if not status:
                    record |= _results(case, problem, folder) | {"megabytes": peak / 1e6}
                    write_whole(file, json.dumps(record).encode())
                yield record

    def _launch(self, contender: Contender, folder: Path) -> tuple[str, float]:
        """What went wrong, if anything, and the peak memory in bytes."""
        for used in "outputs", "cache":
            shutil.rmtree(folder / used, ignore_errors=True)
        (folder / "cache").mkdir()
        if contender.is_ours and contender.compiled:
            _compile()
            (folder / "cache" / "kernels").symlink_to(cache_root() / "kernels")
        paths = [str(_HERE.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
        environment = os.environ | dict.fromkeys(_THREADS, "1")
        environment |= {
            "LOKY_MAX_CPU_COUNT": str(contender.cores),
            "OMICSFIT_CACHE": str(folder / "cache"),
            "PYTHONPATH": os.pathsep.join(paths),
        }
        for command in self._commands(contender):
            with (folder / "log").open("wb") as log:
                process = psutil.Popen(
                    command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=log
                )
                code, peak = _watch(process, self.limit)
            if code is None:
                return f"stopped after {self.limit:g} s", peak
            if code != NOT_INSTALLED:
                last = (folder / "log").read_text(errors="replace").splitlines()[-2:]
                return (f"failed with code {code}: {' '.join(last)}" if code else ""), peak
        return "not installed", 0

    def _commands(self, contender: Contender) -> list[list[str]]:
        """The ways to start a contender, to be tried until one has its package."""
        what = [contender.function, contender.package, str(contender.later_calls)]
        if contender.in_r:
            settings = [str(word) for pair in contender.settings.items() for word in pair]
            scripts = [str(_HERE / name) for name in ("worker.R", "peers.R")]
            return [["Rscript", *scripts, *what, *settings]] if shutil.which("Rscript") else []
        module = "benchmarks.ours" if contender.is_ours else "benchmarks.peers"
        tail = ["-m", "benchmarks.worker", module, *what, json.dumps(contender.settings)]
        others = [str(Path(python).absolute()) for python in self.interpreters]
        return [[python, *tail] for python in (sys.executable, *others)]


def _watch(process: psutil.Popen, limit: float) -> tuple[int | None, float]:
    """The exit code, or None if time ran out; and the most that it and its children held."""
    peak, end, family = 0.0, time.monotonic() + limit, [process]
    try:
        while process.poll() is None and time.monotonic() < end:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, _held(family))
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        return process.poll(), peak
    finally:
        for member in family if process.poll() is None else []:
            with contextlib.suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


def _held(family: list[psutil.Process]) -> int:
    """Resident bytes. On Linux, pages that several of the processes share are counted once."""
    if len(family) == 1:
        return family[0].memory_info().rss
    return sum(getattr(used, "pss", used.rss) for used in (p.memory_full_info() for p in family))


def _results(case: Case, problem: Problem, folder: Path) -> Record:
    outputs = read_arrays(folder / "outputs")
    times = outputs["times"][:, int(case.by_wall_clock)]
    later = outputs.get("seconds", times[1:] if len(times) > 1 else times)
    return {
        "version": (folder / "version").read_text(),
        "clock": "wall" if case.by_wall_clock else "CPU",
        "first": float(times[0]),
        "seconds": float(np.median(later)),
        "accuracy": {name: float(value) for name, value in problem.score(outputs).items()},
    }


@cache
def _our_code() -> str:
    return digest(folder_digest(PACKAGE), (_HERE / "ours.py").read_bytes())


@cache
def _compile() -> None:
    for estimator in ours.ESTIMATORS:
        ours.small_fit(estimator)
