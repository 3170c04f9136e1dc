"""The calls of our own code that are timed. Each takes a case's arrays and returns its own."""

import subprocess
import sys
import time
import timeit
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit

from omicsfit import BIP, CISRRRCV, RobustLasso, RobustLassoCV, group_dantzig_path
from omicsfit.core.arrays import Floats
from omicsfit.io import read_genotypes, read_phenotype_bed, read_table
from omicsfit.multiview.rivals.ccareg import CCAReg
from omicsfit.multiview.rivals.fusedcca import FusedCCA
from omicsfit.multiview.rivals.selpcca import SELPCCA
from omicsfit.multiview.rivals.sparse_pca import SparsePCA
from omicsfit.reduced_rank.rivals.marginal import MarginalRegression
from omicsfit.reduced_rank.rivals.remmap import RemMap
from omicsfit.reduced_rank.rivals.sier import SiER
from omicsfit.reduced_rank.rivals.spls import SPLS
from omicsfit.reduced_rank.rivals.subspace import SARRS, SRRR
from omicsfit.studies.lasso.stress import recovery
from omicsfit.studies.runner import grid, run_study
from omicsfit.workflows.inputs import load_inputs
from omicsfit.workflows.ledger import Ledger

Arrays = dict[str, Any]

#: Each is made from the true rank. Of the R packages, only SiER and spls fit an intercept.
REDUCED_RANK: dict[str, Any] = {
    "CISRRRCV": lambda _: CISRRRCV(),
    "CISRRR": CISRRRCV.as_published,
    "SiER": SiER,
    "remMap": lambda _: RemMap.as_published(fit_intercept=False),
    "SARRS": lambda rank: SARRS(rank, fit_intercept=False),
    "SPLS": lambda _: SPLS(),
    "SRRR": lambda rank: SRRR(rank, fit_intercept=False),
    "marginal": lambda _: MarginalRegression(),
}
#: Between them these have every kernel.
ESTIMATORS = ("RobustLassoCV", "CISRRRCV", "BIP", "SiER", "remMap", "SPLS", "SRRR", "CCAReg")


def small_fit(estimator: str) -> Arrays:
    """A fit and a prediction so small that they time only compiling, or loading what was."""
    X, Y = np.random.default_rng(0).standard_normal((2, 40, 12))
    views, y = {"a": X, "b": Y}, Y[:, 0]
    if estimator in REDUCED_RANK:
        REDUCED_RANK[estimator](1).fit(X, X + Y).predict(X)
    elif estimator == "RobustLassoCV":
        RobustLassoCV().fit(X, y).predict(X)
    else:
        model = BIP(n_draws=10, n_burn=0, n_chains=1) if estimator == "BIP" else CCAReg(1, 2, cv=2)
        model.fit(views, y).predict(views)
    return {}


def lasso_tuned(X: Floats, y: Floats, folds: Floats, alphas: Floats, **settings: Any) -> Arrays:
    model = RobustLassoCV(alphas=alphas, cv=PredefinedSplit(folds)).set_params(**settings).fit(X, y)
    return {"alphas": model.alpha_, "intercepts": model.intercept_, "coefs": model.coef_[None]}


def lasso_path(X: Floats, y: Floats, folds: Floats, alphas: Floats, **settings: Any) -> Arrays:
    intercepts, coefs = RobustLasso(**settings).path(X, y, alphas)
    return {"alphas": alphas, "intercepts": intercepts, "coefs": coefs}


def dantzig_path(X: Floats, Z: Floats, taus: Floats) -> Arrays:
    return {"path": group_dantzig_path(X, Z, taus)}


def reduced_rank(X: Floats, Y: Floats, rank: Floats, method: str, **_: Any) -> Arrays:
    return {"C": REDUCED_RANK[method](int(rank[0])).fit(X, Y).coef_.T}


def bip_iteration(view1: Floats, view2: Floats, y: Floats, grouped: bool, **data: Any) -> Arrays:
    """A whole fit of the published model, divided by its iterations."""
    start, model = time.process_time(), BIP.as_published(n_burn=9980, n_draws=20, n_chains=1)
    model.fit({"1": view1, "2": view2}, y, None, _groups(data["labels"]) if grouped else None)
    seconds = (time.process_time() - start) / (model.n_burn + model.n_draws)
    return {"seconds": seconds, "inclusion": np.hstack([*model.feature_inclusion_.values()])}


def multiview(method: str, y: Floats, rank: int = 4, cores: int = 1, **data: Any) -> Arrays:
    groups = _groups(data["labels"])
    blocks = {view: dict(list(sets.items())[:-1]) for view, sets in groups.items()}
    quiet: Any = {"on_disagreement": "record", "n_jobs": cores}
    model = {
        "BIP": BIP(**quiet),
        "BIPnet": BIP.as_published(n_chains=1, **quiet),
        "SELPCCA": SELPCCA(rank),
        "FusedCCA": FusedCCA(rank, blocks),
        "CCAReg": CCAReg(rank, cv=PredefinedSplit(data["folds"])),
        "SparsePCA": SparsePCA(rank),
    }[method]
    grouping = {"feature_groups": groups} if method == "BIPnet" else {}
    model.fit({"1": data["view1"], "2": data["view2"]}, y, **grouping)
    mixing = {"ess": model.diagnostics_["ess"].dropna()} if isinstance(model, BIP) else {}
    return {"predicted": model.predict({"1": data["new1"], "2": data["new2"]})} | mixing


def study(cores: int) -> Arrays:
    """A study of the book's, large enough that starting its workers is a small part of it."""
    cases = grid(method=["LASSO", "Huber", "Quantile"], replicate=range(400))
    shared: Any = {"n": 400, "p": 500, "heritability": 0.3, "seed": 1}
    return {"mean": run_study("", recovery, cases, n_jobs=cores, **shared)["recovered"].mean()}


def machine() -> Arrays:
    """The best rates of BLAS: billions of multiply-adds a second, and gigabytes read a second."""

    def rate(left: Floats, right: Floats, amount: float) -> float:
        times = timeit.repeat(lambda: left @ right, timer=time.process_time, number=1, repeat=20)
        return amount / min(times) / 1e9

    rates = {}
    for kind in "single", "double":
        square = np.ones((1000, 1000), kind)
        rates[f"{kind} multiply-adds"] = rate(square, square, 1000**3)
    for place, shape in {"cache": (1000, 500), "memory": (10_000, 3300)}.items():
        matrix = np.ones(shape)
        rates[f"GB from {place}"] = rate(matrix, np.ones(shape[1]), matrix.nbytes)
    return rates


def genotypes(file: str) -> Arrays:
    return {"values": np.asarray(read_genotypes(file).dosage)}


def table(file: str) -> Arrays:
    return {"values": read_table(file)}


def phenotype_bed(file: str) -> Arrays:
    return {"values": read_phenotype_bed(file).values}


def opening(**files: Any) -> Arrays:
    """What a cohort notebook does first."""
    return {"people": len(load_inputs(Ledger(), **files).samples)}


def window(genotypes: str) -> Arrays:
    """Reading 2,000 variants from a file that is open."""
    dosage, start = load_inputs(Ledger(), genotypes=genotypes).genotypes.dosage, time.process_time()
    return {"people": len(dosage[:, 7000:9000]), "seconds": time.process_time() - start}


def command(arguments: list[str]) -> Arrays:
    program = [sys.executable, "-c", "from omicsfit.compendium.cli import main; main()"]
    subprocess.run([*program, *arguments], check=True)
    return {}


def _groups(labels: Floats) -> dict[str, dict[Any, list[int]]]:
    groups = {int(label): np.flatnonzero(labels == label).tolist() for label in np.unique(labels)}
    return {"1": groups, "2": groups}
