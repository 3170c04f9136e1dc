# %% [markdown]
# # Application: tumours and mice
#
# *Mirrors section 5 of {cite:t}`chekouo2023`: Figures 2 and 3, and Table 2.*
#
# On real people no one knows the true features. **How well does BIP predict people whom it has not
# seen, and does it select the same features when the sample changes?** The paper asks both of gene
# expression, SNPs and a cardiovascular risk score in 340 adults. That cohort is restricted, so we
# repeat its analysis on two public cohorts. Our results test whether its lessons carry over; they
# cannot confirm or refute its numbers.
#
# Three ideas run through the chapter:
#
# - **A factor model spends its components on what varies most in the views**, which need not be
#   what predicts the outcome.
# - **Compare with the covariates alone.** Omics data add value only if they beat what a clinic
#   already records.
# - **Judge a score on held-out people.** The training people's scores were fitted to their
#   outcomes.

# %% tags=["parameters"]
seed = 2023  # seeds every split, fold and chain
splits = 3  # random splits into training and test people; the paper has 20
adrenal_views = ["rna", "mirna"]  # add "copy_number" for a third; the CCA rivals use the first two
n_pathways = 25  # groups of genes, as many as in the paper
n_mice = 340  # mice, as many as the paper has people; 1,181 have complete records
n_snps = 400  # SNPs; the paper has 413
n_draws = 800  # iterations that the published BIP keeps; the paper has 50,000
n_burn = 400  # iterations that it discards first; the paper has 15,000
ccareg_etas = 3  # values of η that CCAReg tries; its authors' default is 10
ccareg_folds = 3  # CCAReg's folds; its authors' default is 10
default_chains = 1  # chains of this book's default BIP, which on its own runs 4
default_draws = 300  # iterations that each keeps; on its own, 2,000
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from omicsfit.compendium import page
from omicsfit.multiview.estimator import BIP
from omicsfit.plots.style import GREY, WIDTH, shared_legend, use_style
from omicsfit.studies.claims import judge
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.multiview import application
from omicsfit.studies.multiview.claims import APPLICATION_CLAIMS, application_estimates, error_ratio
from omicsfit.studies.multiview.cohorts import adrenal_cohort, mouse_cohort
from omicsfit.studies.multiview.methods import Effort, fit_method
from omicsfit.studies.runner import grid, run_study, stream

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## Two cohorts

# %%
cohorts = {
    "adrenal": adrenal_cohort(adrenal_views, n_pathways),
    "mice": mouse_cohort(n_mice, n_snps),
}
adrenal, mice = cohorts.values()

# %% tags=["remove-cell"]
page.values(
    n_tumours=len(adrenal.y),
    n_pathways=len(next(iter(adrenal.feature_groups.values()))),
    n_mice=f"{len(mice.y):,}",
    n_sibships=mice.families.nunique(),
    n_snps=mice.views["snp"].shape[1],
    n_windows=len(mice.feature_groups["snp"]),
    n_analytes=mice.views["blood"].shape[1],
    splits=splits,
)

# %% [markdown]
# **Adrenal tumours** {cite:p}`zheng2016`. For {glue:text}`n_tumours` patients we have the
# expression of genes (`rna`) and of microRNAs (`mirna`), which are short RNAs that regulate genes.
# The outcome is a score of how much the tumour still resembles adrenal tissue. It appears to be
# computed from gene expression, so expect it to be easier to predict than a clinical outcome. The
# groups are {glue:text}`n_pathways` real, overlapping {term}`pathways <pathway>` from WikiPathways:
# among those with 10 to 40 measured genes, we keep adding the one that covers the most new genes.
# FusedCCA needs groups that do not overlap, so for it a shared gene joins its smallest pathway.
#
# **Mice** {cite:p}`valdar2006`. These supply the SNP view that the tumours lack. For
# {glue:text}`n_mice` mice we take {glue:text}`n_snps` evenly spaced SNPs (`snp`), grouped into
# {glue:text}`n_windows` stretches of chromosome, and {glue:text}`n_analytes`
# {term}`analytes <analyte>` (`blood`). The outcome is body weight in grams. The mice come from
# {glue:text}`n_sibships` {term}`sibships <sibship>`, and we always keep a sibship on one side of a
# split. Otherwise SNPs would predict merely by recognising a mouse's siblings.
#
# In both cohorts the covariates are age and sex. None of these choices looked at an outcome.
#
# ## One split
#
# We hold out a fifth of the tumours, and fit the paper's fullest model, BIPnet with covariates, to
# the rest. The features are standardised with the training people's means and variances.

# %%
train, test = application.split_cohort(adrenal, stream(seed, "example"))

model = BIP.as_published(n_draws=n_draws, n_burn=n_burn, n_chains=1, random_state=seed)
model.fit(train.views, train.y, train.covariates, feature_groups=train.feature_groups)
error = np.mean((test.y - model.predict(test.views, test.covariates)) ** 2)

# %% tags=["remove-cell"]
page.values(
    example_error=error, example_mean=np.mean((test.y - train.y.mean()) ** 2), n_test=len(test.y)
)

# %% [markdown]
# Its mean squared error (MSE) is {glue:text}`example_error:.2f`, against
# {glue:text}`example_mean:.2f` for predicting the training mean. But {glue:text}`n_test` test
# patients make a noisy yardstick, so we follow the paper and repeat the split.
#
# ## Many splits
#
# Every method is tuned and fitted afresh on each of {glue:text}`splits` splits.
#
# - **BIP** and **BIPnet** are the published model, without and with the groups. Under "+ Cov" the
#   covariates are a view that loads on every component. Under "+ selected Cov" they are an ordinary
#   view, which a component may leave out.
# - **SELPCCA**, **FusedCCA** and **CCAReg** are the {doc}`simulation's rivals <bip-simulation>`,
#   with one or four components. They take two views and no covariates.
# - **Sparse PCA** {cite:p}`witten2009` finds {term}`principal components <principal component>` of
#   all columns side by side, with a bound on the sum of each one's absolute loadings, and regresses
#   the outcome on them.
# - **Ridge** and **LASSO** are our baselines, with the covariates unpenalised.
# - **Default BIP** and **Default BIPnet** are this book's {doc}`default model <bip-beyond>`.

# %%
effort = Effort(n_draws, n_burn, ccareg_etas, ccareg_folds, default_chains, default_draws)
shared = {"seed": seed, "effort": effort}
cases = grid(cohort=cohorts, split=range(splits), method=application.COMPARED)
results = run_study("Splits", application.application_split, cases, cohorts=cohorts, **shared)
by_cohort = {name: results[results["cohort"] == name] for name in cohorts}

# %% [markdown]
# ### Which views use which components?
#
# {numref}`bip-application-components` shows, for the first split, the probability that each view
# and the outcome use each component. A component can help to predict only if the outcome's row is
# dark in its column. Each fit numbers its own components, so compare patterns and not columns.

# %% tags=["hide-input"]
first = results[results["split"] == 0].set_index(["cohort", "method"])
fig, axes = plt.subplots(
    2, len(application.PUBLISHED), figsize=(WIDTH, 3.7), sharex=True, sharey="row"
)
for (name, people), row in zip(cohorts.items(), axes, strict=True):
    for method, ax in zip(application.PUBLISHED, row, strict=True):
        shares = first.loc[(name, method), "components"].rename({"clinical": "covariates"})
        shares = shares.reindex([*people.views, "covariates", "outcome"])
        notes = {"annot": True, "fmt": ".1f", "annot_kws": {"size": 7}, "linewidths": 1}
        sns.heatmap(shares, ax=ax, cmap="Blues", vmin=0, vmax=1, cbar=False, **notes)
        ax.set(xlabel="", ylabel="")
        ax.tick_params(length=0, rotation=0)
    row[0].set_ylabel(name.capitalize(), fontweight="bold")
for method, ax in zip(application.PUBLISHED, axes[0], strict=True):
    ax.set_title(method.replace(" + ", "\n+ "))
fig.supxlabel("Component", fontsize="medium")
page.figure(
    fig,
    "bip-application-components",
    "The probability that a view uses a component, as in the paper's Figure 2. Look for a dark "
    "cell in the outcome's row. Under \"+ Cov\" the covariates' probabilities are 1 by "
    "assumption; only the last variant estimates them.",
    "Ten heat maps of views by components, for two cohorts and five variants of BIP.",
)

# %% [markdown]
# ### Prediction and selection
#
# {numref}`bip-application-adrenal` and {numref}`bip-application-mice` give each method's test
# error, and for each view the number of features that it selects on average. A feature is *stable*
# if it is selected in at least 60% of the splits. The test AUC belongs to a later section, on high
# and low outcomes.

# %% tags=["hide-input"]
page.table(
    application.comparison_table(by_cohort["adrenal"], adrenal_views),
    "bip-application-adrenal",
    "The adrenal tumours, as in the paper's Table 2. Compare each error with those of the "
    "covariates alone and of the LASSO. Standard errors, in brackets, measure only the luck of "
    "the splits: all splits reuse the same patients.",
    ".2f",
)

# %% tags=["hide-input"]
page.table(
    application.comparison_table(by_cohort["mice"], list(mice.views)),
    "bip-application-mice",
    "The same for the mice. The error is in grams squared, and again the row to beat is that of "
    "the covariates alone.",
    ".2f",
)

# %% tags=["remove-cell"]
for name, runs in by_cohort.items():
    errors = runs.groupby("method")["mse"].mean()
    rival = errors[list(application.RIVALS)].idxmin()
    page.values(
        **{
            f"{name}_bipnet": errors["BIPnet + Cov"],
            f"{name}_without": errors["BIPnet"],
            f"{name}_covariates": errors["Covariates alone"],
            f"{name}_rival": rival,
            f"{name}_rival_error": errors[rival],
            f"{name}_regression": errors[list(application.REGRESSIONS)].min(),
        }
    )

# %% [markdown]
# In the tumours ({numref}`bip-application-adrenal`), BIPnet with covariates has an error of
# {glue:text}`adrenal_bipnet:.2f`. The best of the paper's rivals, {glue:text}`adrenal_rival`, has
# {glue:text}`adrenal_rival_error:.2f`, and the better of ridge and the LASSO
# {glue:text}`adrenal_regression:.2f`. Age and sex alone give {glue:text}`adrenal_covariates:.2f`.
#
# In the mice ({numref}`bip-application-mice`), age and sex alone give
# {glue:text}`mice_covariates:.1f`. BIPnet has {glue:text}`mice_without:.1f` without them and
# {glue:text}`mice_bipnet:.1f` with them.
#
# How could a model that is given the covariates do worse than a regression on them? In the
# published model they reach the outcome only through the components, and the posterior gives a
# component to whatever explains the most columns. Relatives share long stretches of their genome,
# so hundreds of SNPs vary together. Sex and weight, however closely related, are only two columns.
# With four components, nothing guarantees that one is left for them. Whether one is can depend on
# where the chain starts, which adds to the spread between splits.
#
# This book's default regresses the outcome on the covariates, lets features affect it directly, and
# chooses the number of components from the data. With that many components nearly every feature
# loads on one, so its counts of selected features say little. {numref}`bip-application-default`
# sets it, and the published model, against the plain regressions.
#
# Read that table with three reservations. A few splits of so small a cohort as the tumours give
# only a rough ratio: the {ref}`performance page <performance-real-data>` has twenty, with
# four chains. Picking the better regression afterwards favours the regressions. And we looked at
# both cohorts while designing the default, which favours the default.

# %% tags=["hide-input"]
ratios = {
    name.capitalize(): {
        method: str(error_ratio(runs, method, application.REGRESSIONS))
        for method in ("BIP + Cov", "BIPnet + Cov", *application.DEFAULTS)
    }
    for name, runs in by_cohort.items()
}
page.table(
    pd.DataFrame(ratios).rename_axis("Method"),
    "bip-application-default",
    "Test error divided by that of the better of ridge and the LASSO, ± one standard error over "
    "the splits. Below 1, the factor model predicts better.",
)

# %% [markdown]
# ### Stable features and groups
#
# The paper reads its biology from the features and groups that BIPnet with covariates selects most
# consistently. Ours are in {numref}`bip-application-features` and {numref}`bip-application-groups`.

# %% tags=["hide-input"]
fullest = {name: runs[runs["method"] == "BIPnet + Cov"] for name, runs in by_cohort.items()}
leading = pd.concat(application.most_stable(runs, "features", 3) for runs in fullest.values())
page.table(
    leading,
    "bip-application-features",
    "The three features of each view with the highest mean inclusion probability. The last column "
    "counts all features of the view whose mean probability exceeds 0.85.",
    ".2f",
)

# %% tags=["hide-input"]
page.table(
    pd.concat(application.most_stable(runs, "groups", 3) for runs in fullest.values()),
    "bip-application-groups",
    "The same for pathways, and for stretches of the mouse genome. A centimorgan (cM) is a unit "
    "of distance along a chromosome.",
    ".2f",
)

# %% [markdown]
# Two cautions apply before reading biology into such lists. A feature is selected when it loads on
# *any* component, including one that the outcome does not use: it varies with other features, which
# is not the same as bearing on the outcome. And when many features have a probability near 1, their
# order is arbitrary.
#
# ## High against low outcomes
#
# The paper's last question is whether one component separates people above the median outcome from
# the rest. For BIP it takes the component that the outcome most probably uses, and for a rival its
# first scores. A logistic regression, fitted to the training people, turns these into a risk score.
# For the other methods we use their prediction. The {term}`AUC` is the chance that a person with a
# high outcome gets a higher risk score than one with a low outcome: 0.5 is guessing.

# %% tags=["hide-input"]
shown = ["BIPnet", "BIPnet + Cov", "SELPCCA (1)", "CCAReg (1)", "Covariates alone"]
fig, axes = plt.subplots(2, len(shown), figsize=(WIDTH, 4.6), sharey="row")
for name, row in zip(cohorts, axes, strict=True):
    for method, ax in zip(shown, row, strict=True):
        run = first.loc[(name, method)]
        risks = run["risks"].assign(Outcome=np.where(run["risks"]["high"], "high", "low"))
        fills = {"hue": "Outcome", "hue_order": ["low", "high"], "palette": ["white", GREY]}
        sns.boxplot(risks, x="part", y="risk", fliersize=2, gap=0.15, ax=ax, **fills)
        ticks = [f"{part}\n{run[f'{part}_auc']:.2f}" for part in ("training", "test")]
        ax.set_xticks([0, 1], ticks)
        ax.set(xlabel="", ylabel=f"{name.capitalize()}: risk score")
for method, ax in zip(shown, axes[0], strict=True):
    ax.set_title(method)
shared_legend(fig, "Outcome")
page.figure(
    fig,
    "bip-application-risk",
    "Standardised risk scores in the first split, as in the paper's Figure 3. A useful score "
    "puts the grey box above the white one. The number under each pair is its AUC.",
    "Box plots of risk scores for people with low and high outcomes, in training and test people, "
    "for five methods and two cohorts.",
)

# %% [markdown]
# Trust only the test boxes of {numref}`bip-application-risk`. BIP and CCAReg saw the training
# people's outcomes when they made their scores, so separation there can be built in. The tables
# above give the test AUC averaged over all splits. In the paper's own cohort, BIPnet with
# covariates reached 0.94 and the covariates alone 0.93, and the authors note that the omics data
# added little.
#
# ## What matched the paper
#
# In {numref}`bip-application-claims`, claims about the paper's own cohort need its data. The others
# are its general lessons, each tried on the public cohort that can test it. "Not reproduced" here
# means that a lesson did not carry over to this cohort, not that the paper is wrong about its own.

# %% tags=["hide-input"]
page.verdicts(judge(APPLICATION_CLAIMS, application_estimates(results)), "bip-application-claims")

# %% [markdown]
# ### Why some claims are not reproduced
#
# Three lessons do not carry over under the `paper` profile, and its tables point to one cause.
#
# (why-bip-application-bip-best-mice)=
# (why-bip-application-bip-best-adrenal)=
# **Prediction: the outcome is one column among hundreds.** In both cohorts BIPnet's error is close
# to that of sparse PCA, which never sees the outcome ({numref}`bip-application-adrenal` and
# {numref}`bip-application-mice`). So its four components go to what varies most in the views. The
# rival that wins is CCAReg, whose $\eta$ lets cross-validation give the outcome as much weight as
# it needs. The information is there, for plain ridge regression beats both. Short chains are not to
# blame, as these have the paper's length. Our default, which has more components and direct
# effects, removes most or all of the gap.
#
# (why-bip-application-bip-auc-mice)=
# **Separation: no component is left for sex and age.** In the mice, those two alone separate heavy
# from light better than any of the paper's methods does, yet adding them hardly changes BIPnet's
# AUC. They are two columns against hundreds of related SNPs. The paper had six covariates, and
# there they did reach the outcome through a component. Nothing in the model guarantees that.
#
# ## Exercises

# %% [markdown] exercise="bip-application-noise"
# ### Derivation: how noisy is a comparison?
#
# Two fitted methods are equally good. On a new person, their errors are jointly normal with mean 0,
# variance 1 and correlation $\rho$. Derive the standard deviation of the difference between their
# MSEs on the same $n$ test people, and code it as `difference_spread`. In words: give the
# derivation. What does it say about one split of the tumours, and do more splits cure it?

# %% [markdown] tags=["written"]
# One person contributes $e_1^2 - e_2^2 = (e_1 + e_2)(e_1 - e_2)$. The two factors are uncorrelated,
# and so independent, with variances $2(1 + \rho)$ and $2(1 - \rho)$. Their product has variance
# $4(1 - \rho^2)$, and the mean of $n$ has standard deviation $2\sqrt{(1 - \rho^2)/n}$. Testing on
# the same people helps, but with so few of them even similar methods differ by chance by tens of
# per cent. More splits only reuse the same patients, so $n$ never exceeds the size of the cohort.


# %% tags=["answer"]
def difference_spread(n, rho):
    """The standard deviation of one MSE less the other."""
    # BEGIN SOLUTION
    return 2 * np.sqrt((1 - rho**2) / n)
    # END SOLUTION


# %% tags=["trial"]
for size in (len(test.y), len(adrenal.y)):
    spreads = (f"{difference_spread(size, rho):.2f} at ρ = {rho}" for rho in (0, 0.8, 0.95))
    print(f"{size} test people:", ", ".join(spreads))

# %% tags=["check"]
from omicsfit.coursework.multiview import check_difference_spread

check_difference_spread(difference_spread, seed)

# %% [markdown] exercise="bip-application-siblings"
# ### Implementation: keeping families together
#
# Write `hold_out_families`, which takes whole families in random order until at least `share` of
# the people are held out. The cell after yours compares such splits with ones that treat each mouse
# as its own family. In words: which should flatter a ridge regression on the SNPs, and why? When
# would the second kind be the right one?


# %% tags=["answer"]
def hold_out_families(families, share, rng):
    """A mask of the test people. `families` is an array with each person's family."""
    # BEGIN SOLUTION
    test = np.zeros(len(families), dtype=bool)
    for family in rng.permutation(np.unique(families)):
        if test.mean() < share:
            test |= families == family
    return test
    # END SOLUTION


# %% tags=["trial"]
from sklearn.linear_model import RidgeCV

snps, clinical = mice.views["snp"].to_numpy(), np.c_[np.ones(len(mice.y)), mice.covariates]
weight, rng = mice.y.to_numpy(), stream(seed, "siblings")
for label, families in [("by sibship", mice.families), ("by mouse", mice.y.index)]:
    errors = []
    for _ in range(10):
        held = hold_out_families(np.asarray(families), 0.2, rng)
        left = weight - clinical @ np.linalg.lstsq(clinical[~held], weight[~held])[0]
        ridge = RidgeCV(np.geomspace(10, 1e5, 9)).fit(snps[~held], left[~held])
        errors.append(
            np.mean((left[held] - ridge.predict(snps[held])) ** 2) / np.mean(left[held] ** 2)
        )
    print(f"Split {label}: error with SNPs over that without, {np.mean(errors):.2f}")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_hold_out_families

check_hold_out_families(hold_out_families, seed)

# %% [markdown] tags=["written"]
# Siblings share genes, a mother and often a cage. With siblings on both sides of a split, the SNPs
# can identify a test mouse's family and borrow its mean weight. That tends to flatter the error,
# though over a few splits chance can hide it. It is of no use for a mouse from a new family. But a
# breeder who predicts further animals from the *same* families would rightly split by mouse: the
# split should imitate the use.

# %% [markdown] exercise="bip-application-residuals"
# ### Investigation: a fair start for BIP
#
# Write `two_step_error`. It fits `"Covariates alone"` by `fit_method`, fits `method` to what that
# leaves of the outcome, and adds the two predictions. `dataclasses.replace` makes a cohort with
# another `y`. In words: how does the published BIP then compare in the mice with the covariates
# alone, and why? On which mice must the first step be learnt?

# %% tags=["answer"]
from dataclasses import replace


def two_step_error(method, train, test, effort, rng):
    """The test MSE. Both calls of `fit_method` are given `rng`, in turn."""
    # BEGIN SOLUTION
    clinical = fit_method("Covariates alone", train, effort, rng)
    omics = fit_method(method, replace(train, y=train.y - clinical.predict(train)), effort, rng)
    return np.mean((test.y - clinical.predict(test) - omics.predict(test)) ** 2)
    # END SOLUTION


# %% tags=["trial"]
rng = stream(seed, "residuals")
train, test = application.split_cohort(mice, rng)
print(f"BIP on the residuals: {two_step_error('BIP', train, test, effort, rng):.2f}")
for method in ("Covariates alone", "BIP + Cov"):
    print(f"{method}: {fit_method(method, train, effort, rng).error(test):.2f}")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_two_step_error

check_two_step_error(two_step_error, seed)

# %% [markdown] tags=["written"]
# After the first step, BIP no longer needs to spare a component for sex. So it should do about as
# well as the covariates alone, and better only if its components bear on what is left. With the
# covariates as a view, it does that well only when the chain happens to give them a component. The
# first step is part of the model, and must be learnt from the training mice only.
