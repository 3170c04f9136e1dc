"""Count the true and false SNPs that `cohort-reduced-rank` calls stable, in simulated cohorts.

usage: python -m benchmarks.accuracy.stable_snps
"""

import numpy as np
import pandas as pd

from benchmarks.cases.cohorts import CAUSES, simulate
from omicsfit.workflows.reduced_rank_model import Data, fit_untuned
from omicsfit.workflows.reduced_rank_stability import stability


def count_stable(replicates: int = 20) -> None:
    """The halves always run here, at rank 2, even where tuning would have chosen no SNP."""
    for size in (0.0, 0.5):
        counts = []
        for seed in range(replicates):
            X, Y = simulate(np.random.default_rng([2027, seed]), 400, 100, 10, size)
            data = Data(X, Y, np.empty((400, 0)), np.arange(400), "normal")
            table = stability(data, fit_untuned(data, np.arange(400), 100, 2, 1.0), 50, 100, seed)
            true = table.index[table["stable"]] < (CAUSES if size else 0)
            counts.append([true.sum(), (~true).sum()])
        table = pd.DataFrame(counts, columns=["true", "false"])
        print(f"Effects of {size}:\n{table.agg(['mean', 'sem']).round(2)}")


if __name__ == "__main__":
    count_stable()
