import numpy as np
import pandas as pd
import pytest

from omicsfit.studies.claims import NOT_REPRODUCED, REPRODUCED, UNDECIDED
from omicsfit.studies.reduced_rank import claims
from omicsfit.studies.reduced_rank.designs import NOISES, Design, settings, simulate
from omicsfit.studies.reduced_rank.simulation import (
    PAPER_RIVALS,
    clipped_scores,
    fit_once,
    lead,
    scoreboard,
)


@pytest.mark.parametrize("noise", NOISES)
def test_the_design_has_the_stated_correlations_rank_and_noise(noise):
    data = simulate(Design(n=20_000, p=5, q=6, s=3, rank=2), 0.5, 0.5, noise)
    np.testing.assert_allclose(np.cov(data.X.T)[0], 0.5 ** np.arange(5), atol=0.03)
    assert np.linalg.matrix_rank(data.C) == 2
    assert data.support.tolist() == [True] * 3 + [False] * 2
    assert np.var(data.Y - data.X @ data.C) == pytest.approx(1, abs=0.03)


def test_the_exact_prediction_error_is_that_of_a_large_test_set():
    data = simulate(Design(n=50_000, p=5, q=6, s=3, rank=2), 1.0, 0.9)
    C = data.C + 0.3 * np.random.default_rng(0).standard_normal(data.C.shape)
    observed = np.mean((data.Y - data.X @ C - 0.5) ** 2)
    assert data.score(C, 0.5)["mspe"] == pytest.approx(observed, rel=0.02)


def test_there_are_24_settings_and_replicates_differ():
    assert len({tuple(setting.values()) for setting in settings()}) == 24
    np.testing.assert_array_equal(simulate(2, 1, 0.5).Y, simulate(2, 1.0, 0.5).Y)
    assert not np.allclose(simulate(2, 1, 0.5).C, simulate(2, 1, 0.5, replicate=1).C)


def test_clipping_costs_a_perfect_estimate_its_negative_half():
    data = simulate(3, 1.0, 0.5)
    scores = clipped_scores(data, data.C, whole_rows=False)
    assert scores["clipped_delta"] == pytest.approx(np.mean(np.minimum(data.C, 0) ** 2))
    assert scores["clipped_tpr"] == np.mean(data.C[:15, 0] > 0) < 1


def test_a_replicate_is_scored_against_the_truth():
    row = fit_once(1, 0.4, 0.1, "normal", 15, 0, "CISRRR, log grid", seed=1)
    assert row["delta"] < row["null_delta"] / 50
    assert (row["tpr"], row["rank"]) == (1, 5)


def invented(errors, chosen=None):
    """Results in which each method's error is its factor times that of the data set."""
    rng = np.random.default_rng(0)
    rows = [
        setting
        | {"noise": "normal", "s": 15, "replicate": i, "method": method}
        | dict.fromkeys(("delta", "mspe"), factor * difficulty)
        | {"tpr": 1 - factor / 10, "fpr": 0.1}
        for setting in chosen or settings()
        for i, difficulty in enumerate(rng.lognormal(size=4))
        for method, factor in errors.items()
        if (method, setting["case"]) != ("remMap", 4)
    ]
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


def test_the_lead_is_paired_and_takes_each_settings_best_rival():
    results = invented({"CISRRR": 1, "remMap": 2, "SiER": 4})
    ratio = lead(results, "delta", "CISRRR", PAPER_RIVALS)
    assert ratio.value == pytest.approx((0.5**3 * 0.25) ** (1 / 4))
    assert ratio.error < 1e-12
    board = scoreboard(results, "CISRRR", PAPER_RIVALS, ["case"])
    assert board["rival"].tolist() == ["remMap"] * 3 + ["SiER"]


@pytest.mark.parametrize(("sarrs", "verdict"), [(2, REPRODUCED), (0.5, NOT_REPRODUCED)])
def test_verdicts_follow_the_results(sarrs, verdict):
    results = invented({"CISRRR": 1, "SARRS": sarrs, "SPLS": 3}, settings([3], [0.5]))
    verdicts = claims.judge_simulation(results)["verdict"]
    assert set(verdicts[["rrr-3-delta", "rrr-3-mspe", "rrr-3-tpr"]]) == {verdict}
    assert set(verdicts[["rrr-1-remmap", "rrr-4-delta", "rrr-correlation"]]) == {UNDECIDED}


def test_a_certified_working_set_still_grows_when_the_whole_is_not_certified():
    # In one fold at rank 7, near the largest τ. Without that the solver stalls, and warns.
    row = fit_once(3, 1.0, 0.9, "normal", 15, 33, "CISRRR, rank tuned", seed=1)
    assert row["rank"] == row["true_rank"]
