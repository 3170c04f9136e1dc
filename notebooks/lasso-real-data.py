# %% [markdown]
# # Real genes, an enzyme and metabolites
#
# *Mirrors the real-data applications of {cite:t}`deutelmoser2021`: Figure 3 and Table 3.*
#
# Simulated noise is whatever we make it. **On real traits, does Huber's loss predict better than
# the LASSO?** We follow the paper's design first, and then a stricter one.

# %% tags=["parameters"]
seed = 1  # seeds the null SNPs and the folds
genes = ["DNAJB7", "APOBEC3B", "PKDREJ", "ADA2"]  # for the paper's design, with 2,000 null SNPs
proteins = ["ALP"]  # mouse analytes, with 1,000 null SNPs
metabolites = ["HDL", "LDL"]  # mouse analytes, with 100 null SNPs
repeats = 2  # repeats of 5-fold cross-validation for the LASSO and Huber
variation_repeats = 1  # repeats for the other thresholds and the quantile loss
window = 500000  # base pairs on either side of a gene's start
survey_step = 1  # look for associated SNPs in one gene or analyte in this many
gene_step = 25  # compare on the whole windows of one gene in this many; 1 is all 608
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from omicsfit import RobustLassoCV
from omicsfit.compendium import page
from omicsfit.core.metrics import correlation
from omicsfit.io.datasets import load_geuvadis, load_mice
from omicsfit.plots.methods import points_by_method
from omicsfit.plots.style import BLACK, GREY, WIDTH, shared_legend, use_style, zero_line
from omicsfit.studies.claims import Estimate
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.lasso import claims, published, real, summaries
from omicsfit.studies.lasso.methods import MAIN_METHODS, VARIATIONS, predict_out_of_fold
from omicsfit.studies.runner import grid, run_study

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## The data
#
# The paper's cohorts (KORA, GTEx and INTERVAL) are restricted, so **two public sets stand in**.
# GEUVADIS has the {term}`expression` of 608 genes on chromosome 22 in cell lines from 358 Europeans
# {cite:p}`lappalainen2013`. The values are not on a log scale, and have real outliers. The second
# set has {term}`analytes <analyte>`, substances measured in blood, for 1,814 mice
# {cite:p}`valdar2006`. Its enzyme alkaline phosphatase (ALP) is our protein, and two kinds of
# cholesterol, HDL and LDL, are our {term}`metabolites <metabolite>`.
#
# We adjust genes for three components of ancestry, and the mice for age and sex. The mice come in
# families, which every split keeps together. Otherwise a model could score by recognising siblings.
#
# ## How much is there to predict?
#
# For each trait we look for *unlinked associated SNPs*, each of which carries a signal of its own.
# For a gene we search its {term}`cis window`, the stretch of DNA around it, and for an analyte the
# whole genome, comparing mice only with their siblings.
#
# A SNP counts if it is significant after {term}`Bonferroni's correction`, both alone and given the
# SNPs already found. Its squared correlation with each of them must also be under 0.1. The
# explained variance, in {numref}`lasso-real-data-explained`, is $\sum 2f(1 - f)\,a^2$ over the SNPs
# that count.

# %%
all_genes, analytes = load_geuvadis().genes.index, load_mice().analytes.columns
gene_scan = run_study("genes", real.survey, grid(trait=all_genes[::survey_step]), window=window)
mouse_scan = run_study("mice", real.survey, grid(trait=analytes[::survey_step]), window=window)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 2, sharey=True)
for ax, scan, title in zip(axes, [gene_scan, mouse_scan], ["Genes", "Mouse analytes"], strict=True):
    found = scan[scan["snps"] > 0]
    jitter = np.random.default_rng(0).uniform(-0.15, 0.15, len(found))
    ax.scatter(found["snps"] + jitter, found["explained"], s=14, c=GREY, alpha=0.8, linewidths=0)
    medians = found.groupby("snps")["explained"].median()
    ax.hlines(medians, medians.index - 0.3, medians.index + 0.3, color=BLACK)
    ax.set(title=f"{title}: {len(found)} of {len(scan)} have any", xticks=medians.index)
    ax.set(xlabel="Unlinked associated SNPs", ylim=(0, 1))
axes[0].set_ylabel("Explained variance")
page.figure(
    fig,
    "lasso-real-data-explained",
    "One dot for each trait that has an associated SNP, and a bar at the median; the titles say "
    "how few do. Effects are estimated where they were discovered, so they run high. Compare the "
    "left panels of the paper's Figure 3.",
    "Two strip plots, for genes and for mouse analytes, of explained variance against the number "
    "of associated SNPs.",
)

# %% [markdown]
# ## The paper's design
#
# The paper picks a few traits, and gives each model their associated SNPs hidden among 100 to 2,000
# others, drawn at random as null SNPs. We do the same, with each trait scaled to variance 1 so that
# $c = 1.345$ means something. Among the default genes, DNAJB7 and APOBEC3B were picked for their
# strong signals, PKDREJ for lying at the median of {numref}`lasso-real-data-explained`, and ADA2
# for having no associated SNP. Each repeat draws new null SNPs and new folds. Accuracy is the
# signed, squared correlation of {doc}`the previous chapter <lasso-simulation>`.

# %%
kinds = {"metabolite": (metabolites, 100), "gene": (genes, 2000), "protein": (proteins, 1000)}
cases = []
for names, nulls in kinds.values():
    for methods, count in [(MAIN_METHODS, repeats), (VARIATIONS, variation_repeats)]:
        cases += grid(trait=names, null_snps=[nulls], repeat=range(count), method=methods)
scores = run_study("the paper's design", real.preselected, cases, window=window, seed=seed)

# %% tags=["hide-input"]
kind = {name: label for label, (names, _) in kinds.items() for name in names}
chosen = run_study("traits", real.survey, grid(trait=kind), window=window).set_index("trait")
chosen.insert(0, "kind", pd.Series(kind))
scores = scores.join(chosen, on="trait")
medians = scores.pivot_table("kendall", "trait", "method", "median")
ours = chosen[["kind", "explained"]].join(medians[list(MAIN_METHODS)])
both = pd.concat({"Ours": ours, "Paper": published.TABLE_3}, names=["Data", "Trait"])
page.table(
    both.rename(columns={"kind": "Kind", "explained": "Explained"}),
    "lasso-real-data-table",
    "Explained variance and each method's median accuracy, for our traits and then the paper's "
    "(its Table 3). The traits differ far more than the two methods do. The paper's text gives "
    "L-carnitine's explained variance as 0.11.",
)

# %% tags=["hide-input"]
lasso = scores[scores["method"] == "LASSO"].set_index(["trait", "repeat"])["kendall"]
robust = scores[scores["method"] != "LASSO"].join(lasso.rename("lasso"), on=["trait", "repeat"])
robust["gain"] = robust["kendall"] - robust["lasso"]
fig, ax = plt.subplots()
points_by_method(ax, robust, "trait", "gain")
zero_line(ax)
ax.set(xlabel="", ylabel="Gain in accuracy over the LASSO")
shared_legend(fig)
page.figure(
    fig,
    "lasso-real-data-gains",
    "Each robust loss against the LASSO, on the same SNPs and folds. Above the line is better. "
    "Bars are one standard error over the repeats, where there are several.",
    "A dot plot of the mean gain in accuracy over the LASSO, for four robust losses on each "
    "trait, around a line at zero.",
)

# %% [markdown]
# The repeats behind {numref}`lasso-real-data-table` and {numref}`lasso-real-data-gains` reuse the
# same individuals. Their errors say how much the folds matter, and not what another cohort would
# show.
#
# Accuracy can exceed this explained variance, because a SNP that misses the threshold need not be
# null. The mice's SNPs are {term}`linked` over long distances, so a random one is often correlated
# with some small true effect.
#
# A trait with no signal can get a *negative* accuracy, as the paper's XRRA1 did before its
# correlation of −0.06 was squared. An empty model predicts the training mean, which is low exactly
# when the held-out fold is high. Pooling the folds turns that into a correlation.
#
# ## A stricter design: whole windows
#
# The design above found its SNPs using everyone, including the people who are then held out, which
# is a {term}`leak`. It also compares the methods on traits that we chose. A fair test has neither
# flaw. We take genes at regular steps along the chromosome, and give each model *all* SNPs of the
# window, as the widely used {term}`PrediXcan` does. Ancestry enters as unpenalised
# {term}`covariates <covariate>`, and the estimators now have our default settings. One such fit is:

# %%
trait = real.load_trait(genes[0], window)
model = RobustLassoCV().fit(trait.dosage(trait.searched), trait.values, trait.covariates)
print(f"{genes[0]}: {np.count_nonzero(model.coef_)} of {len(model.coef_)} SNPs selected")

# %% [markdown]
# The study wraps this in five outer folds, and scores only the genetic part of the prediction.
# Huber's loss should help most where a gene has outliers, which we measure by its excess
# {term}`kurtosis`.

# %%
cases = grid(gene=all_genes[::gene_step])
windows = run_study("cis windows", real.whole_window, cases, window=window, seed=seed)

# %% tags=["hide-input"]
whole = windows[windows["snps"] == "whole window"]
per_gene = whole.pivot_table("kendall", ["gene", "kurtosis"], "method").reset_index()
fig, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 3.4))
sns.scatterplot(per_gene, x="LASSO", y="Huber", s=16, alpha=0.6, linewidth=0, ax=left)
left.axline((0, 0), slope=1, color=GREY, linewidth=0.8, zorder=0)
left.set(xlabel="The LASSO's accuracy", ylabel="The default Huber's accuracy")
per_gene["gain"] = per_gene["Huber"] - per_gene["LASSO"]
sns.scatterplot(per_gene, x="kurtosis", y="gain", s=16, alpha=0.6, linewidth=0, ax=right)
zero_line(right)
right.set_xscale("symlog", linthresh=1)
right.set(xlabel="Excess kurtosis of the trait", ylabel="Huber − LASSO", xlim=(-1.5, 400))
right.set_xticks([-1, 0, 1, 10, 100], ["−1", "0", "1", "10", "100"])
page.figure(
    fig,
    "lasso-real-data-windows",
    f"Accuracy on whole cis windows, one dot for each of {len(per_gene)} genes. Huber is better "
    "above the grey lines. Excess kurtosis is 0 for a normal trait, and large for one with "
    "outliers.",
    "Huber's accuracy against the LASSO's for each gene, and their difference against kurtosis.",
)

# %% tags=["hide-input"]
subsets = {
    "All": whole,
    "Excess kurtosis up to 3": whole[whole["kurtosis"] <= 3],
    "Excess kurtosis over 3": whole[whole["kurtosis"] > 3],
}
summary = pd.DataFrame(
    {
        "Genes": label,
        "Number": rows["gene"].nunique(),
        "Correlation": measure.capitalize(),
        **rows.groupby("method", sort=False)[measure].mean(),
        "Gain": (gain := summaries.gain_over_lasso(rows, ["gene"], measure)).mean(),
        "± SE": gain.sem(),
    }
    for label, rows in subsets.items()
    for measure in ("kendall", "pearson")
    if len(rows)
)
page.table(
    summary,
    "lasso-real-data-summary",
    "Mean accuracy on whole windows, and Huber's gain with its standard error over genes. If "
    "robustness pays, the gain is largest in the last two rows.",
    ".4f",
)

# %% tags=["remove-cell"]
huber = windows[windows["method"] == "Huber"].pivot_table("kendall", "gene", "snps")
leak = Estimate.mean(huber["found in everyone"] - huber["found in training folds"])
page.values(
    everyone=huber["found in everyone"].mean(),
    training=huber["found in training folds"].mean(),
    leak=str(leak),
    window_gain=str(Estimate.mean(per_gene["gain"])),
)

# %% [markdown]
# {numref}`lasso-real-data-summary` condenses {numref}`lasso-real-data-windows`. Over all its genes,
# Huber's gain is {glue:text}`window_gain`. Kendall's measure asks how well most people are ranked,
# which is what Huber's loss aims at. Pearson's gives the extreme people a large say, as the LASSO
# does, so read both.
#
# The same run measures the leak in the paper's design. Given only the associated SNPs, Huber's mean
# accuracy is {glue:text}`everyone:.4f` when they were found in everyone, and
# {glue:text}`training:.4f` when they are found anew in each training fold: a difference of
# {glue:text}`leak`. The paper took its SNPs from earlier studies that included the same cohorts, so
# its levels of accuracy are open to this leak. Both of its methods share it, so their comparison
# suffers less.
#
# ## What matched the paper

# %% tags=["hide-input"]
page.verdicts(claims.judge_real_data(scores, windows, gene_scan), "lasso-real-data-claims")

# %% [markdown]
# The first four verdicts of {numref}`lasso-real-data-claims` rest on a few stand-in traits, leaving
# out any with no associated SNP. They test whether the paper's pattern carries over, and not
# whether its numbers are right. The fifth, over many genes, is the better guide to practice.
#
# ### Why some claims are not reproduced
#
# Two claims fail under the `paper` profile. {numref}`lasso-real-data-by-trait` takes them apart by
# trait.

# %% tags=["hide-input"]
gains = robust[robust["snps"] > 0].groupby(["trait", "method"], sort=False)["gain"]
page.table(
    gains.agg(lambda gain: str(Estimate.mean(gain))).unstack(sort=False).rename_axis("Trait"),
    "lasso-real-data-by-trait",
    "Each loss's mean gain in accuracy over the LASSO, ± one standard error over the repeats, "
    "for the traits with an associated SNP.",
)

# %% tags=["remove-cell"]
page.values(between_genes=per_gene["gain"].std())

# %% [markdown]
# (why-lasso-real-data-gene)=
# **Gene expression: the choice of genes.** Huber's loss is behind on our three genes, mostly
# through APOBEC3B, and even there a higher threshold or the quantile loss is ahead. The errors
# count only the luck of the folds, so fifty repeats make a small difference *on these genes* look
# firm. From gene to gene, the gain on whole windows has a standard deviation of
# {glue:text}`between_genes:.3f`, which is as large as any gain that the paper reports. Three genes
# cannot settle the sign, for us or for the paper. Over all 608, we cannot tell the gain from zero.
#
# (why-lasso-real-data-variations)=
# **The other losses: the price of the quantile loss.** "Always" needs only one exception, and the
# quantile loss supplies the clearest ones, on the three mouse analytes. For normal noise it is only
# {doc}`64% efficient <lasso-method>`, as if a third of the mice were thrown away, and it takes
# heavy tails to repay that. The two other thresholds stay much closer to the LASSO, on either side.
#
# ## Exercises

# %% [markdown] exercise="lasso-real-data-leak"
# ### Implementation: selection inside the folds
#
# Write `screened_predictions`. For each fold, it keeps the `k` SNPs whose correlation with the
# trait is largest in absolute value, fits them by least squares with an intercept, and predicts the
# fold. No held-out trait may have any part in its own prediction. The cell after yours tries it on
# a shuffled trait, with and without first choosing ten SNPs in everyone. In words: explain the
# difference.


# %% tags=["answer"]
def screened_predictions(X, y, fold, k):
    """Everyone's out-of-fold prediction. `fold` holds each person's fold number."""
    # BEGIN SOLUTION
    predicted = np.empty(len(y))
    for number in np.unique(fold):
        train = fold != number
        centred = X - X[train].mean(axis=0)
        spread = np.maximum(centred[train].std(axis=0), 1e-12)
        best = np.argsort(-np.abs(y[train] @ centred[train]) / spread)[:k]
        coef = np.linalg.lstsq(centred[train][:, best], y[train])[0]
        predicted[~train] = y[train].mean() + centred[~train][:, best] @ coef
    return predicted
    # END SOLUTION


# %% tags=["trial"]
X, rng = trait.dosage(trait.searched), np.random.default_rng(seed)
fold = np.arange(len(X)) % 5
for _ in range(4):
    noise = rng.permutation(trait.adjusted())
    ten = X[:, np.argsort(-np.abs(noise @ X / X.std(axis=0)))[:10]]
    early, inside = (correlation(noise, screened_predictions(G, noise, fold, 10)) for G in (ten, X))
    print(f"r = {early:6.3f} if chosen in everyone, {inside:6.3f} if chosen inside the folds")

# %% tags=["check"]
from omicsfit.coursework.lasso import check_screened_predictions

check_screened_predictions(screened_predictions, seed)

# %% [markdown] tags=["written"]
# Nothing can predict a shuffled trait, so honest correlations scatter around zero, or a little
# below it (see the next exercise). SNPs chosen in everyone were chosen partly for fitting the
# held-out people by chance. They fit the same people again when those are predicted, and the
# correlation tends to be positive. Refitting the coefficients in each fold does not undo this:
# every step that sees the trait belongs inside the folds.

# %% [markdown] exercise="lasso-real-data-empty"
# ### Derivation: the accuracy of an empty model
#
# Split $n$ people at random into $K$ equal folds, and predict each person by the mean of the other
# folds, using no SNP at all. Show that the Pearson correlation of the pooled predictions with the
# trait is never positive. Derive the expected value of its square, and code that as `empty_r2`.
# One-way analysis of variance will help.

# %% [markdown] tags=["written"]
# Centre the trait. The fold means then sum to zero, so the mean of the other folds is $-1/(K - 1)$
# times that of the held-out fold. The correlation is therefore minus that between the trait and its
# own fold's mean, which is never negative. Its square is the share of the sum of squares that lies
# between the folds. Random folds get, on average, their share of the degrees of freedom:
#
# $$
# \E\,r^2 = \frac{K - 1}{n - 1} .
# $$
#
# So squaring the correlation rewards a model that knows nothing, and the more so with more folds.


# %% tags=["answer"]
def empty_r2(n, K):
    """The expected squared correlation between the trait and the empty model's predictions."""
    # BEGIN SOLUTION
    return (K - 1) / (n - 1)
    # END SOLUTION


# %% tags=["trial"]
print(f"With 358 people and 5 folds, r is about {-np.sqrt(empty_r2(358, 5)):.3f}")
print(f"Leaving out one at a time, it is {-np.sqrt(empty_r2(358, 358)):.3f}")

# %% tags=["check"]
from omicsfit.coursework.lasso import check_empty_r2

check_empty_r2(empty_r2, seed)

# %% [markdown] exercise="lasso-real-data-window"
# ### Investigation: how wide a window?
#
# Write `window_accuracy`. It gives `predict_out_of_fold` the model `RobustLassoCV()` and the SNPs
# that lie at most `width` from the gene's start, and scores the predictions with `correlation`. Try
# it on the first gene, and then put another first in `genes`. In words: what does a wider window
# gain, and what does it cost? Could you report the best of these accuracies as the gene's?


# %% tags=["answer"]
def window_accuracy(X, y, offset, width):
    """The out-of-fold correlation. `offset` is each SNP's position less the gene's start."""
    # BEGIN SOLUTION
    near = X[:, np.abs(offset) <= width]
    return correlation(y, predict_out_of_fold(RobustLassoCV(), near, y))
    # END SOLUTION


# %% tags=["trial"]
known = load_geuvadis().genes
start = known["position"][(known["symbol"] == genes[0]) | (known.index == genes[0])].iloc[0]
offset = trait.genotypes.variants["pos"].to_numpy()[trait.searched] - start
for count in (3, 30, 300):
    width = np.sort(np.abs(offset))[:count].max()
    r = window_accuracy(trait.dosage(trait.searched), trait.values, offset, width)
    print(f"Within {width:7,} base pairs ({np.sum(np.abs(offset) <= width):3} SNPs): r = {r:.3f}")

# %% tags=["check"]
from omicsfit.coursework.lasso import check_window_accuracy

check_window_accuracy(window_accuracy, seed)

# %% [markdown] tags=["written"]
# Accuracy rises until the window holds the causal SNPs, or others that are linked to them. Beyond
# that it gains nothing, but loses little: the penalty that keeps $p$ null SNPs out grows only like
# $\sqrt{\log p}$. A window that is too wide is thus safer than one too narrow. The best of several
# accuracies is too high, because the held-out people chose it. To tune the width, do so inside each
# training fold.
