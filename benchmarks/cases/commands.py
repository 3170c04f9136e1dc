"""The machine's limits, and what a user waits for: first fits, a second core, the commands."""

from functools import partial
from pathlib import Path

from benchmarks.cases import multiview
from benchmarks.harness import Case, Contender, Problem
from benchmarks.ours import ESTIMATORS
from omicsfit.core.places import source_root

_PAPER = ("paper",)


def _nothing(size: str, seed: int, folder: Path) -> Problem:
    return Problem({}, lambda outputs: {k: v[0] for k, v in outputs.items() if k != "times"})


def _first_fit(estimator: str) -> Case:
    fit = partial(Contender, "small_fit", {"estimator": estimator}, later_calls=1)
    contenders = {"ours, fresh install": fit(compiled=False), "ours, later process": fit()}
    return Case(f"first/{estimator}", _nothing, contenders, _PAPER)


def _cores(function: str, **settings: str) -> dict[str, Contender]:
    return {
        f"ours, {name}": Contender(
            function, settings | {"cores": cores}, later_calls=0, cores=cores
        )
        for name, cores in (("one core", 1), ("two cores", 2))
    }


def _command(name: str, *arguments: str) -> Case:
    """A later call finds the first one's replicates in the cache."""
    ours = Contender("command", {"arguments": arguments}, later_calls=1, cores=2)
    return Case(f"command/{name}", _nothing, {"ours": ours}, _PAPER, by_wall_clock=True)


_WORKFLOWS = sorted(path.stem for path in (source_root() / "notebooks").glob("cohort-*.py"))
CASES = [
    Case("machine", _nothing, {"ours": Contender("machine", later_calls=0)}, _PAPER),
    *map(_first_fit, ESTIMATORS),
    Case("cores/study", _nothing, _cores("study"), _PAPER, by_wall_clock=True),
    Case(
        "cores/BIP",
        partial(multiview.pose, "1.3"),
        _cores("multiview", method="BIP"),
        by_wall_clock=True,
    ),
    _command("list", "list"),
    *(_command(f"run/{name}", "run", name, "--out", "out", "--overwrite") for name in _WORKFLOWS),
    _command("book", "book"),
]
