"""The designs of Part I, and the genetics that they use."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from omicsfit.genetics.association import associated_snps
from omicsfit.genetics.depth import deepest, depth_bounds, halfspace_depth, shallowest
from omicsfit.genetics.pca import genetic_components
from omicsfit.studies.lasso import published, real, summaries
from omicsfit.studies.lasso.causes import CHANGES, changed_sample
from omicsfit.studies.lasso.cohort import simulate_cohort
from omicsfit.studies.lasso.methods import predict_out_of_fold, published_model
from omicsfit.studies.lasso.outliers import planted_outliers


def depth_by_enumeration(points, index):
    """Try the plane through this point and every two others; both can be tipped out of it."""
    others = np.delete(points, index, axis=0) - points[index]
    sides = np.array([others @ np.cross(a, b) for a, b in itertools.combinations(others, 2)])
    return 1 + min((sides > 1e-12).sum(axis=1).min(), (sides < -1e-12).sum(axis=1).min())


@given(st.integers(0, 999), st.integers(6, 16))
def test_depth_matches_enumeration(seed, n):
    points = np.random.default_rng(seed).standard_normal((n, 3))
    depths = np.array([depth_by_enumeration(points, i) for i in range(n)])
    assert [halfspace_depth(points, i) for i in range(n)] == depths.tolist()
    assert (depth_bounds(points) >= depths).all()
    assert depths[deepest(points, 3)].tolist() == sorted(depths, reverse=True)[:3]
    assert depths[shallowest(points, 2)].tolist() == [1, 1]


def test_the_first_component_separates_two_populations():
    rng = np.random.default_rng(0)
    population = np.repeat([0, 1], 50)
    genotypes = rng.binomial(2, rng.uniform(0.1, 0.9, (2, 200))[population])
    genotypes[:, 0] = 0
    assert abs(np.corrcoef(genetic_components(genotypes)[:, 0], population)[0, 1]) > 0.98


def test_the_scan_finds_each_signal_once_and_is_not_fooled_by_families():
    rng = np.random.default_rng(0)
    family = np.repeat(np.arange(20), 40)
    X = rng.binomial(2, rng.uniform(0.1, 0.9, (20, 100))[family]).astype(float)
    X[:, 1] = X[:, 0]
    y = X[:, 0] - 0.6 * X[:, 50] + 3 * rng.standard_normal(20)[family] + rng.standard_normal(800)
    found = associated_snps(X, y, family)
    assert found.leads.tolist() == [0, 50]
    assert np.flatnonzero(found.significant).tolist() == [0, 1, 50]
    design = np.column_stack([X[:, 50], np.eye(20)[family]])
    assert found.effects[1] == pytest.approx(sm.OLS(y, design).fit().params[0])
    assert associated_snps(X, y).significant.sum() > 10


@pytest.mark.parametrize("noise_df", [0, 6])
def test_the_cohort_has_the_published_effects_and_unit_variance(noise_df):
    cohort = simulate_cohort(0, 40_000, 10, noise_df)
    causal = cohort.genotypes[:, :3].astype(float)
    fit = sm.OLS(cohort.trait, sm.add_constant(causal)).fit()
    np.testing.assert_allclose(causal.mean(axis=0) / 2, published.SNPS["frequency"], atol=0.006)
    np.testing.assert_allclose(fit.params[1:], published.SNPS["effect"], atol=0.04)
    assert fit.rsquared == pytest.approx(0.10, abs=0.01)
    assert cohort.trait.var() == pytest.approx(1, abs=0.04)


def test_our_scenarios_carry_the_labels_of_the_published_tables():
    options = {"sample_size": 60, "outlier": 5.0, "standardize": False, "seed": 0}
    rows = pd.DataFrame(planted_outliers("Huber", 0, cohort=simulate_cohort(0, 80, 9), **options))
    assert set(published.TABLE_1.index.unique("scenario")) < set(rows["scenario"])
    assert rows["scenario"].nunique() == 9


def test_jaccard_pseudovalues_are_the_jackknife():
    models = pd.Series(list(np.random.default_rng(0).random((7, 30)) < 0.3))
    whole = summaries.pairwise_jaccard(models).mean()
    expected = [7 * whole - 6 * summaries.pairwise_jaccard(models.drop(i)).mean() for i in range(7)]
    np.testing.assert_allclose(summaries.jaccard_pseudovalues(models), expected)


def test_a_persons_trait_has_no_part_in_their_own_prediction():
    cohort = simulate_cohort(0, 150, 20)
    X, y, model = cohort.genotypes.astype(float), cohort.trait, published_model("LASSO", 0)
    before = predict_out_of_fold(model, X, y)
    after = predict_out_of_fold(model, X, np.append(50.0, y[1:]))
    assert after[0] == before[0]
    assert np.sum(after != before) == 120


def test_a_known_gene_is_predicted_and_an_unknown_one_is_named():
    rows = pd.DataFrame(real.whole_window("DNAJB7", window=50_000, seed=0))
    assert rows["pearson"].between(0.55, 0.75).all()
    with pytest.raises(ValueError, match="Did you mean 'DNAJB7'"):
        real.load_trait("dnajb7", 50_000)


@pytest.mark.parametrize("method", ["LASSO", "Huber"])
def test_a_change_is_measured_against_the_same_sample_and_folds(method):
    shared = {"cohort": simulate_cohort(3, 300, 60), "sample_size": 150, "standardize": False}
    clean = planted_outliers(method, 1, outlier=5, seed=3, **shared)[0]
    rows = {c: changed_sample(c, method, 1, seed=3, **shared) for c in CHANGES}
    assert rows["None"].items() <= clean.items()
    leaked = rows["Scored on the training people"]
    assert leaked["penalty"] == clean["penalty"]
    assert leaked["pearson"] > clean["pearson"]
    assert rows["Rarer null SNPs"]["penalty"] != clean["penalty"]
