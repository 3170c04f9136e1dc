"""The paper's simulation: every method on the same data sets, and the comparisons between them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from omicsfit.core.arrays import Floats
from omicsfit.core.checks import check_choice, check_number
from omicsfit.core.metrics import selection_rates
from omicsfit.reduced_rank.base import MultiResponseModel
from omicsfit.reduced_rank.cross_validated import CISRRRCV
from omicsfit.reduced_rank.rivals.remmap import RemMap
from omicsfit.reduced_rank.rivals.sier import SiER
from omicsfit.reduced_rank.rivals.spls import SPLS
from omicsfit.reduced_rank.rivals.subspace import SARRS, SRRR
from omicsfit.studies.claims import Estimate
from omicsfit.studies.reduced_rank.designs import CASES, Simulated, simulate
from omicsfit.studies.runner import Row, run_study

_published = CISRRRCV.as_published

#: Each makes a tuned estimator from the true rank, which some of them ignore.
METHODS: dict[str, Callable[[int], MultiResponseModel]] = {
    "CISRRR": _published,
    "SiER": SiER,
    "remMap": lambda _: RemMap.as_published(),
    "SARRS": SARRS,
    "SPLS": lambda _: SPLS(),
    "SRRR": SRRR,
    "remMap, scaled grid": lambda _: RemMap(),
    "CISRRR, log grid": lambda rank: _published(rank, spacing="log", early_stopping=True),
    "CISRRR, rank tuned": lambda _: _published(),
    "CISRRR, rank tuned, log grid": lambda _: _published(spacing="log", early_stopping=True),
    "CISRRR, regression start": lambda rank: _published(rank, start="regression"),
    "CISRRR, literal update": lambda rank: _published(rank, update="literal"),
    "CISRRR, projection update": lambda rank: _published(rank, update="projection"),
    "CISRRR, ℓ2 bound": lambda rank: _published(rank, bound="l2"),
    "default": lambda _: CISRRRCV(),
    "default, lowest error": lambda _: CISRRRCV(selection="lowest"),
    "default, true rank": CISRRRCV,
}
PAPER_RIVALS = ("SiER", "remMap", "SARRS", "SPLS")
RIVALS = (*PAPER_RIVALS, "SRRR", "remMap, scaled grid")

_SETTING = ["case", "b", "rho", "noise", "s"]


def fit_once(
    case: int, b: float, rho: float, noise: str, s: int, replicate: int, method: str, seed: int
) -> Row:
    """Tune one method on one data set, and score it against the truth."""
    data = simulate(CASES[case]._replace(s=s), b, rho, noise, replicate=replicate, seed=seed)
    model: Any = METHODS[method](data.rank).fit(data.X, data.Y)
    row = data.score(model.coef_.T, model.intercept_)
    if isinstance(model, CISRRRCV):
        last = model.cv_results_.loc[model.cv_results_["rank"] == model.rank_, "tau"].min()
        row |= {"rank": model.rank_, "smallest_tau": model.tau_ == last}
    if method in PAPER_RIVALS:
        row |= clipped_scores(data, model.coef_.T, whole_rows=method == "SPLS")
    return row | {"true_rank": data.rank, "null_delta": float(np.mean(data.C**2))}


def clipped_scores(data: Simulated, C: Floats, whole_rows: bool) -> Row:
    """Δ and the selection rates after setting every entry below 1e-6, whatever its size, to zero.

    Unless ``whole_rows``, a predictor counts as selected only if its first coefficient survives.
    """
    clipped = np.where(C < 1e-6, 0, C)
    selected = clipped.any(axis=1) if whole_rows else clipped[:, 0] != 0
    tpr, fpr = selection_rates(selected, data.support)
    return {"clipped_delta": data.score(clipped)["delta"], "clipped_tpr": tpr, "clipped_fpr": fpr}


def run_methods(
    methods: Iterable[str], settings: Iterable[Mapping[str, Any]], replicates: int, seed: int
) -> pd.DataFrame:
    """A row for each method, setting and replicate. As in the paper, remMap sits out case 4.

    A setting has a ``case``, ``b`` and ``rho``, and may change the ``noise`` law or ``s``.
    """
    check_number("replicates", replicates, at_least=1, whole=True)
    names = list(methods)
    for method in names:
        check_choice("method", method, METHODS)
    cases = [
        {
            "noise": "normal",
            "s": CASES[setting["case"]].s,
            **setting,
            "replicate": i,
            "method": name,
        }
        for setting in settings
        for i in range(replicates)
        for name in names
        if not (name.startswith("remMap") and setting["case"] == 4)
    ]
    return run_study("reduced rank", fit_once, cases, seed=seed)


def lead(
    results: pd.DataFrame, measure: str, method: str, others: Sequence[str], best: Any = np.nanmin
) -> Estimate | None:
    """``method`` against the best of ``others``, over the settings in ``results``.

    In each setting, each method's scores are averaged over the replicates, and ``best`` picks one
    of the others. Errors are compared as a geometric mean of ratios, and rates as a mean of
    differences. The standard error resamples whole replicates, which keeps the methods paired.
    It is None if the results lack what the comparison needs.
    """
    present = [name for name in others if name in set(results["method"])]
    if not present or method not in set(results["method"]):
        return None
    wide = results.pivot(index=["replicate", *_SETTING], columns="method", values=measure)
    scores = wide[[method, *present]].dropna(subset=present, how="all").sort_index()
    blocks = scores.to_numpy().reshape(results["replicate"].nunique(), -1, scores.shape[1])

    def contrast(sample: Floats) -> float:
        means = sample.mean(axis=0)
        ours, theirs = means[:, 0], best(means[:, 1:], axis=1)
        if measure.endswith("pr"):
            return float(np.mean(ours - theirs))
        return float(np.exp(np.mean(np.log(ours / theirs))))

    return Estimate.bootstrap(blocks, contrast)


def scoreboard(
    results: pd.DataFrame, method: str, rivals: Sequence[str], by: Sequence[str]
) -> pd.DataFrame:
    """For each group of settings: mean Δ, the best rival's, and their ratio with its error."""
    rows = []
    for key, part in results.groupby(list(by)):
        means = part.groupby("method")["delta"].mean()
        rival, ratio = means.reindex(rivals).idxmin(), lead(part, "delta", method, rivals)
        assert ratio is not None
        rows.append(
            dict(zip(by, key, strict=True))
            | {"delta": means[method], "rival": rival, "rival_delta": means[rival]}
            | {"ratio": ratio.value, "error": ratio.error}
        )
    return pd.DataFrame(rows).set_index(list(by))


def as_clipped(results: pd.DataFrame) -> pd.DataFrame:
    """The results with the paper's four rivals scored by :func:`clipped_scores`."""
    measures = ("delta", "tpr", "fpr")
    return results.assign(**{m: results[f"clipped_{m}"].fillna(results[m]) for m in measures})
