"""Changes to the simulation, one at a time, that might explain where it differs from the paper."""

import numpy as np

from omicsfit.core.checks import check_choice
from omicsfit.studies.lasso.cohort import Cohort
from omicsfit.studies.lasso.methods import (
    accuracies,
    paper_penalty,
    predict_out_of_fold,
    published_model,
)
from omicsfit.studies.lasso.published import SNPS
from omicsfit.studies.runner import Row, random_state, stream

UNCHANGED = "None"
CHANGES = (UNCHANGED, "Rarer null SNPs", "No null SNPs", "Scored on the training people")
#: The rarer SNPs' frequencies have density 1/f between these, as neutral mutations do.
RARER = (0.01, 0.5)


def changed_sample(
    change: str,
    method: str,
    replicate: int,
    *,
    cohort: Cohort,
    sample_size: int,
    standardize: bool,
    seed: int,
) -> Row:
    """The people and folds of that replicate of the simulation, with no outlier and one change."""
    check_choice("change", change, CHANGES)
    rng = stream(seed, "simulation", replicate)
    sample = cohort.subset(rng.choice(len(cohort.trait), sample_size, replace=False))
    model = published_model(method, random_state(rng), standardize)
    X, y = sample.genotypes.astype(float), sample.trait
    if change == "Rarer null SNPs":
        null = X[:, len(SNPS) :]
        null[:] = rng.binomial(2, np.exp(rng.uniform(*np.log(RARER), null.shape[1])), null.shape)
    elif change == "No null SNPs":
        X = X[:, : len(SNPS)]
    model.fit(X, y)
    row = {
        "penalty": paper_penalty(model),
        "true_positives": np.mean(model.coef_[: len(SNPS)] != 0),
    }
    leaks = change == "Scored on the training people"
    return row | accuracies(y, model.predict(X) if leaks else predict_out_of_fold(model, X, y))
