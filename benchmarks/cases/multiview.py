"""BIP and its rivals, on the paper's designs and on the mice."""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.harness import Arrays, Case, Contender, Problem
from omicsfit.multiview.rivals.base import Standardizer, least_squares, with_intercept
from omicsfit.studies.multiview.application import split_cohort
from omicsfit.studies.multiview.cohorts import mouse_cohort
from omicsfit.studies.multiview.designs import BLOCK, IN_BLOCKS, simulate

_DESIGNS = ("1.1", "1.3")
_SIMULATED = ("paper", "large")
_PEERS = {"CCAReg": ("cvr", "CVR"), "SparsePCA": ("sparse_pca", "PMA")}


def pose(design: str, size: str, seed: int, _: Path) -> Problem:
    """Two standardised views, each feature's group, and as many new people to predict."""
    rng = np.random.default_rng(seed)
    if size == "real":
        train, test = split_cohort(mouse_cohort(340), rng)
    else:
        data = simulate(design, rng, p=5000 if size == "large" else 500)
        train, test = data.train, data.test
    y = train.y.to_numpy()
    inputs = {"y": y, "folds": np.arange(len(y)) % 10 + 1}
    for number, view in enumerate(train.views, start=1):
        scaled = Standardizer(train.views[view].to_numpy())
        inputs[f"view{number}"] = scaled(train.views[view].to_numpy())
        inputs[f"new{number}"] = scaled(test.views[view].to_numpy())
    inputs["labels"] = np.minimum(np.arange(inputs["view1"].shape[1]), IN_BLOCKS) // BLOCK

    def score(fit: Arrays) -> dict[str, float]:
        if "inclusion" in fit:
            return {"selected": (fit["inclusion"] > 0.5).sum()}
        if "scores" in fit:
            slopes = least_squares(with_intercept(fit["scores"]), y)
            fit = {"predicted": with_intercept(fit["new_scores"]) @ slopes}
        mixing = {"least ESS": fit["ess"].min()} if "ess" in fit else {}
        return {"test MSE": np.mean((fit["predicted"] - test.y.to_numpy()) ** 2)} | mixing

    return Problem(inputs, score)


def _sweep(grouped: int) -> Contender:
    return Contender("bip_iteration", {"grouped": grouped}, later_calls=1)


def _iteration(design: str, grouped: int) -> Case:
    contenders = {
        "ours": _sweep(grouped),
        "BIPnet": Contender("bipnet_iteration", {"grouped": grouped}, "BIPnet", in_r=True),
    }
    name = f"bip/iteration/{'BIPnet' if grouped else 'BIP'}/{design}"
    return Case(name, partial(pose, design), contenders, ("paper",))


def _rival(method: str, rank: int, design: str) -> Case:
    contenders = {"ours": Contender("multiview", {"method": method, "rank": rank}, later_calls=2)}
    if method in _PEERS:
        function, package = _PEERS[method]
        contenders[package] = Contender(function, {"rank": rank}, package, in_r=True)
    return Case(
        f"bip/rival/{method}/{rank}/{design}", partial(pose, design), contenders, _SIMULATED
    )


_DEFAULT = {
    "ours": Contender("multiview", {"method": "BIP"}, later_calls=0),
    **{
        f"MOFA, {k} factors": Contender("mofa", {"factors": k}, "mofapy2", later_calls=0)
        for k in (10, 30)
    },
}
_FULL_LENGTH = {"ours": Contender("multiview", {"method": "BIPnet"}, later_calls=0)}
CASES = [
    *(_iteration(*key) for key in product(_DESIGNS, (0, 1))),
    # At this size the package needs over 20 GB for even a short chain.
    Case("bip/iteration/large", partial(pose, "1.1"), {"ours": _sweep(1)}, ("large",)),
    Case("bip/default", partial(pose, "1.3"), _DEFAULT),
    Case("bip/published", partial(pose, "1.1"), _FULL_LENGTH, _SIMULATED),
    *(_rival(*key) for key in product(("SELPCCA", "FusedCCA", *_PEERS), (1, 4), _DESIGNS)),
]
