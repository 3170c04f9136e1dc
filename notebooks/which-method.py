# %% [markdown]
# # Which method when
#
# *Goes beyond all three papers.*
#
# Each part of this book tried one method against its own rivals, on designs that suit it. A reader
# with a cohort has a different problem: three methods, and one question. **When they all meet on
# the same data, which should one choose, and does the choice matter?**
#
# We give each method the kind of task that it was made for, and make the other two attempt it as
# well. The tasks, the folds and the rule for a verdict were fixed before any was run.

# %% tags=["parameters"]
seed = 1  # seeds the folds, the wrong values and the chains
n_mice = 1181  # mice; 1,181 have complete records
n_snps = 300  # SNPs, evenly spaced over the autosomes
n_folds = 5  # folds, each of whole sibships
wrong_share = 0.03  # the share of body weights that the third task records wrongly
wrong_factor = 2.0  # what those are multiplied by
ranks = [2, 5, 10]  # the ranks that CISRRR tries; on its own, 1 to 10
n_chains = 1  # BIP's chains; on its own, 4
n_draws = 200  # iterations that each keeps, after half as many discarded; on its own, 2,000
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from omicsfit.compendium import page
from omicsfit.plots.cohorts import shares
from omicsfit.plots.style import WIDTH, use_style
from omicsfit.studies import which_method
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.which_method import ANALYTES, OURS, SLIPS, TASKS, WEIGHT
from omicsfit.workflows.held_out import family_folds

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## One cohort, three tasks

# %%
mice = which_method.load(n_mice, n_snps, wrong_share, wrong_factor, seed)
folds = family_folds(mice.sibships, n_folds, seed)

# %% tags=["remove-cell"]
page.values(
    n_mice=len(mice.weight),
    n_sibships=len(set(mice.sibships)),
    n_snps=n_snps,
    n_analytes=mice.analytes.shape[1],
    n_folds=n_folds,
    wrong_share=wrong_share,
    wrong_factor=wrong_factor,
)

# %% [markdown]
# The mice {cite:p}`valdar2006` are the book's only cohort with genotypes, many traits and an
# outcome. For {glue:text}`n_mice:,` of them we have {glue:text}`n_snps:,` SNPs, the logarithms of
# {glue:text}`n_analytes` blood {term}`analytes <analyte>`, body weight, age and sex. Their
# {glue:text}`n_sibships` {term}`sibships <sibship>` are dealt into {glue:text}`n_folds` folds, so
# no mouse is predicted from its siblings.
#
# | Task | Predict | From | Made for it |
# |:--|:--|:--|:--|
# | Many traits | every analyte | SNPs | {doc}`CISRRR <rrr-method>` |
# | Several views | body weight | SNPs and analytes | {doc}`BIP <bip-model>` |
# | Wrong values | body weight | the same, with errors | {doc}`Huber's loss <lasso-method>` |
#
# In the third task, {glue:text}`wrong_share:.0%` of the weights that a method learns from are
# multiplied by {glue:text}`wrong_factor:g`. It is still judged against the true weights.
#
# All three methods have this book's defaults, except that CISRRR and BIP get the effort that the
# parameters allow them. Beside them run three baselines: least squares on age and sex alone,
# {term}`ridge regression`, and the plain LASSO. Every method is given age and sex unpenalised, and
# every penalty is tuned in five inner folds of the training sibships.
#
# Outside its own task, a method does what it can. The regressions take the analytes one at a time,
# and put SNPs and analytes side by side. CISRRR treats weight as a table with one column. BIP has
# only one outcome, so for the first task we reuse its fit from the second, and predict the analytes
# from the components that a mouse's SNPs reveal. That handicaps it, since its direct effects serve
# only the outcome.

# %%
effort = which_method.Effort(tuple(ranks), n_chains, n_draws)
predictions = which_method.predict_all(mice, folds, effort, seed)

# %% [markdown]
# ## Differences, and their errors
#
# Some mice are hard for every method to predict. That luck cancels if we compare two methods on the
# same mice. Let $a_k$ and $b_k$ be their summed squared errors in sibship $k$, of $K$ in all. The
# ratio of their errors, and its standard error, are
#
# $$
# R = \frac{\sum_k a_k}{\sum_k b_k}, \qquad
# \text{SE} = \frac{1}{\sum_k b_k} \sqrt{\frac{K}{K - 1} \sum_k (a_k - R\, b_k)^2}.
# $$ (which-method-ratio)
#
# We call a method *behind* in a task if its error exceeds the lowest by more than two standard
# errors. This is a rough rule. It counts the luck of which sibships were tested, but not of which
# were trained on, and the lowest of six errors is itself a little lucky.

# %%
losses = {t: which_method.squared_errors(mice.truth(t), predictions[t]) for t in TASKS}
standings = {t: which_method.standings(losses[t], mice.sibships) for t in TASKS}

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, len(TASKS), figsize=(WIDTH, 2.7), sharey=True)
for ax, (task, table) in zip(axes, standings.items(), strict=True):
    shares(ax, table.iloc[1:], table.index[1:])
    ax.set_title(task)
fig.supxlabel("Share of the error of age and sex that is removed", fontsize="medium")
page.figure(
    fig,
    "which-method-shares",
    "What each method adds to age and sex, with bars of two standard errors. Each panel has its "
    "own scale. Two methods whose bars overlap may still differ, since their errors are paired.",
    "Three dot plots, one for each task, of the share of error that five methods remove.",
)

# %% tags=["hide-input"]
rows = pd.concat(standings, names=["Task", "Method"])
headers = ["Above the LASSO", "± SE", "Above the lowest", "± SE "]
shown = rows[["excess", "excess_se", "gap", "gap_se"]].replace(0, np.nan).set_axis(headers, axis=1)
shown.insert(0, "Error", rows["mse"])
shown["Verdict"] = np.select([rows["behind"], rows["gap"] == 0], ["behind", "lowest"], "level")
page.table(
    shown,
    "which-method-errors",
    "Held-out mean squared error, in variances of an analyte or in grams squared, and the "
    "percentage by which it exceeds another method's, with its paired standard error. See "
    "which methods are behind in each task, and by how little or how much.",
    dict(zip(headers, ["+z.1%", ".1%"] * 2, strict=True)),
)

# %% tags=["hide-input"]
lines = []
for (task, table), home in zip(standings.items(), [OURS[1], OURS[2], OURS[0]], strict=True):
    best, own = table["mse"].idxmin(), table.loc[home]
    level = ", ".join(table.index[~table["behind"]].drop(best)) or "none"
    beside = "ahead of" if own["excess"] < 0 else "behind"
    beside = beside if abs(own["excess"]) > 2 * own["excess_se"] else "level with"
    verdict = "behind the best method, and " * bool(own["behind"])
    lines.append(
        f"- **{task}.** {best} has the lowest error, and removes "
        f"{table.loc[best, 'explained']:.1%} of what age and sex leave. Level with it: {level}. "
        f"{home} was made for this task, and is {verdict}{beside} the plain LASSO."
    )
page.text("\n".join(lines))

# %% tags=["remove-cell"]
harm = standings[SLIPS]["mse"] / standings[WEIGHT]["mse"] - 1
page.values(harm_huber=harm[OURS[0]], harm_lasso=harm["LASSO"], harm_bip=harm[OURS[2]])
page.values(harm_cisrrr=harm[OURS[1]], genetic=standings[ANALYTES]["explained"].max())

# %% [markdown]
# {numref}`which-method-shares` shows what there is to gain, and {numref}`which-method-errors` how
# much of it depends on the choice. The last two tasks differ only in the wrong values. Those change
# the error of the Huber-LASSO by {glue:text}`harm_huber:+z.1%`, of the plain LASSO by
# {glue:text}`harm_lasso:+z.1%`, of CISRRR by {glue:text}`harm_cisrrr:+z.1%` and of BIP by
# {glue:text}`harm_bip:+z.1%`. And no method makes up for weak data: from these SNPs, the best
# explains {glue:text}`genetic:.0%` of the analytes' remaining variance.
#
# We give no running times here, because they differ from one build to the next. The
# {doc}`performance page <../performance>` has them.
#
# ## A guide
#
# Accuracy is only one reason to choose. The methods answer different questions, and accept
# different data.
#
# - **To model each gene or protein from its SNPs, for use in other cohorts**, take
#   {doc}`the Huber-LASSO <cohort-predict>`. It is fast, its models are small, and wrong trait
#   values do it little harm. It shares no evidence between traits, and wrong genotypes still hurt.
# - **To find the SNPs behind a set of correlated traits**, take
#   {doc}`CISRRR <cohort-reduced-rank>`. One set of SNPs and a few factors describe all the traits.
#   Choose it for that description: it predicts better only if the traits really share their SNPs.
# - **To ask whether a trait causes a disease**, follow it with
#   {doc}`Mendelian randomisation <cohort-reduced-rank>`. That needs a large cohort, and cannot tell
#   a cause from a trait that shares its SNPs.
# - **To predict from several kinds of data**, take {doc}`BIP <cohort-multiview>`. It accepts
#   missing views, pathways and binary outcomes, gives intervals, and shows what the views share. It
#   is the slowest, it has no defence against wrong values, and its chains may disagree.
# - **Whatever the question, run ridge regression and the LASSO too.** They take seconds. Ridge is
#   hard to beat when very many predictors each have a small effect.
#
# Whichever you choose, keep relatives in one fold, compare with the covariates alone, and look at
# the standard error of a difference before you believe it.
#
# ## Where the evidence is missing
#
# - **People.** This is one colony of mice, whose SNPs are correlated over long distances. A few
#   hundred of them mark much of the genome, and in people they would not. Our human cohorts are
#   small, and none suits all three methods.
# - **An independent test.** We looked at these mice while designing the defaults of CISRRR and BIP,
#   which favours those two.
# - **Very many traits.** CISRRR was made for hundreds of traits in few people. We have tested that
#   only in {doc}`simulation <rrr-beyond>`.
# - **Selection.** On real data nobody knows which SNPs or features truly matter. All our evidence
#   that a method finds the right ones is simulated.
# - **Real errors.** We chose the wrong values ourselves, and made them gross.
#   {doc}`Real outliers <lasso-real-data>` are usually milder, and so is the gain from robustness.
# - **Another cohort.** Held-out sibships share a laboratory with the training ones. Nothing here
#   shows how any model survives a new ancestry, batch or platform.
#
# ## Exercises

# %% [markdown] exercise="which-method-paired"
# ### Implementation: the error of a difference
#
# Write `ratio_error`, which computes the standard error of {eq}`which-method-ratio` from two
# methods' squared errors, one for each mouse, and the mice's sibships. The trial also calls it as
# if every mouse were unrelated. In words: when does ignoring the sibships understate the error?


# %% tags=["answer"]
def ratio_error(a, b, sibships):
    """The standard error of sum(a) / sum(b). All three are arrays with an entry for each mouse."""
    # BEGIN SOLUTION
    codes = np.unique(sibships, return_inverse=True)[1]
    a, b = np.bincount(codes, a), np.bincount(codes, b)
    count, ratio = len(a), a.sum() / b.sum()
    return np.sqrt(count / (count - 1) * np.sum((a - ratio * b) ** 2)) / b.sum()
    # END SOLUTION


# %% tags=["trial"]
pair = losses[ANALYTES][["Default CISRRR", "Covariates alone"]].to_numpy().T
print(f"By sibship: {ratio_error(*pair, mice.sibships):.4f}")
print(f"By mouse:   {ratio_error(*pair, np.arange(len(mice.sibships))):.4f}")

# %% tags=["check"]
from omicsfit.coursework.closing import check_ratio_error

check_ratio_error(ratio_error, seed)

# %% [markdown] tags=["written"]
# It does so whenever the *difference* between the methods is alike among siblings. Siblings have
# similar genotypes, so a genetic model moves all their predictions the same way. They also share a
# mother and often a cage, so that move tends to be right for all of them or wrong for all. A
# sibship is then nearer to one piece of evidence than to many.

# %% [markdown] exercise="which-method-average"
# ### Investigation: why choose?
#
# Instead of choosing a method, average their predictions. Write `gain_from_averaging`, which
# returns the mean of the methods' mean squared errors, less the mean squared error of their average
# prediction. In words: can this be negative, and must the average beat the best method?


# %% tags=["answer"]
def gain_from_averaging(truth, predicted):
    """``predicted`` is a list of arrays, each of the shape of ``truth``."""
    # BEGIN SOLUTION
    errors = np.array(predicted) - truth
    return np.mean(errors**2) - np.mean(errors.mean(axis=0) ** 2)
    # END SOLUTION


# %% tags=["trial"]
for name in TASKS:
    three = losses[name][list(OURS)].mean()
    gain = gain_from_averaging(mice.truth(name), [predictions[name][m] for m in OURS])
    print(f"{name}: the average has {three.mean() - gain:.3f}; the best of three {three.min():.3f}")

# %% tags=["check"]
from omicsfit.coursework.closing import check_gain_from_averaging

check_gain_from_averaging(gain_from_averaging, seed)

# %% [markdown] tags=["written"]
# For each mouse, the mean of the squared errors is the square of the mean error plus the variance
# of the predictions. So the gain is that variance, averaged over the mice: it is never negative,
# and it is largest when the methods disagree. The average therefore beats a method picked at
# random. It need not beat the best one, and will not if the others are much worse. But to know the
# best one takes held-out data, and the average takes none.
