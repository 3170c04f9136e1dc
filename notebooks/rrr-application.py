# %% [markdown]
# # From SNPs to risk: the application
#
# *Mirrors "Real data analysis", with Tables 1 and 2, of {cite:t}`hilafu2020`.*
#
# The paper regresses 272 metabolites on 1,988 SNPs in 121 people, and keeps the 15 SNPs that CISRRR
# selects most often. It adds them up into a {term}`risk score` for cardiovascular disease, finds
# the score highly significant, and uses it to argue that one metabolite causes disease. **How much
# of that evidence would appear even if the SNPs had nothing to do with the disease, and how can the
# analysis be done so that its p-values mean what they say?**
#
# The paper's cohort is restricted, so we repeat each step on mice, and then on simulated cohorts in
# which we know the truth.

# %% tags=["parameters"]
seed = 1  # seeds the choice of mice, the bootstraps and the simulation
n_mice = 121  # mice in the discovery sample; the paper has 121 people
per_sibship = 2  # the most mice that it takes from one sibship
n_snps = 1988  # SNPs, evenly spaced over the autosomes
rank = 2  # the rank given to the methods that need one; the paper's estimate
methods = ["CISRRR", "SARRS", "SiER", "SPLS", "SRRR", "One at a time"]  # the first picks the SNPs
n_bootstraps = 10  # bootstrap samples; the paper has 50
top = 15  # SNPs in a score
sizes = [120, 1200]  # people in a simulated cohort
effect = 0.7  # the log odds ratio for one SD of the simulated trait, when it is causal
replicates = 50  # simulated cohorts of each size, with and without that effect
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from omicsfit import evaluate_score, mendelian_randomisation, plan_stages, risk_score
from omicsfit.compendium import page
from omicsfit.genetics.evaluation import genotype_means
from omicsfit.genetics.mendelian import naive_two_stage
from omicsfit.genetics.risk_score import log_odds_ratios
from omicsfit.io.datasets import load_mice
from omicsfit.plots.methods import colours, look
from omicsfit.plots.style import GREY, WIDTH, shades, shared_legend, use_style
from omicsfit.studies.claims import judge
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.reduced_rank.application import bootstrap, make_method, rankings, summarise
from omicsfit.studies.reduced_rank.application_claims import CLAIMS, estimates
from omicsfit.studies.reduced_rank.application_data import draw_discovery, prepare_mice
from omicsfit.studies.reduced_rank.application_null import RECIPES, simulate_cohort, trial
from omicsfit.studies.runner import grid, run_study

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## The mice
#
# The mice are a genetically varied stock, genotyped and measured by {cite:t}`valdar2006`. Blood
# {term}`analytes <analyte>`, such as cholesterol and liver enzymes, stand in for the metabolites.
# Like the paper, we take their logarithms and standardise them. Our "disease" is a body mass index
# (BMI) above the median, and we adjust for age and sex.
#
# There are many more mice than the paper had people. We draw a *discovery* sample of the paper's
# size and analyse it as the paper would. The {term}`sibships <sibship>`, or sets of siblings, that
# it does not touch give us what the paper lacked: new individuals on whom to check the result.

# %%
mice, bmi = prepare_mice(n_snps)
drawn, untouched = draw_discovery(mice, n_mice, per_sibship, seed)
discovery, new = mice.take(drawn), mice.take(untouched)

# %% tags=["remove-cell"]
raw = load_mice().analytes.loc[bmi.index, mice.traits.columns]
variable = raw.columns[raw.std() / raw.mean() >= 0.2]
page.values(
    n_all=len(mice),
    n_sibships=len(set(mice.groups)),
    n_traits=mice.traits.shape[1],
    n_drawn=len(discovery),
    n_drawn_sibships=len(set(discovery.groups)),
    n_new=len(new),
    n_variable=len(variable),
    variable=", ".join(variable),
    lead=methods[0],
    top=top,
)

# %% [markdown]
# In all, {glue:text}`n_all:,` mice from {glue:text}`n_sibships` sibships have
# {glue:text}`n_traits` analytes measured. The discovery sample holds {glue:text}`n_drawn` of them,
# from {glue:text}`n_drawn_sibships` sibships, which leaves {glue:text}`n_new` new mice.
#
# We omit one of the paper's steps. It drops metabolites whose standard deviation is 20% or more of
# their mean. Among repeated measurements of one sample, that would weed out noisy ones, but the
# paper does not say that it had any. Between individuals, such variation is the very thing that
# genes might explain. Here the rule would remove {glue:text}`n_variable` analytes:
# {glue:text}`variable`.
#
# ## Which SNPs, and how well do they predict?
#
# A {term}`bootstrap` sample draws sibships with replacement. Each method is tuned and fitted on the
# sample, and tested on the *out-of-bag* mice, whose sibships were not drawn. Cross-validation
# inside a sample keeps all copies of a sibship in one fold; otherwise a method would be tested on
# mice that it had already seen, and would be rewarded for memorising them.
#
# CISRRR has the paper's settings, except that tuning stops once the error is clearly rising. *One
# at a time* tests each SNP against each analyte, with sibships as the independent units and
# {term}`Bonferroni's correction`.

# %%
cases = grid(method=methods, replicate=range(n_bootstraps))
bootstraps = run_study("bootstraps", bootstrap, cases, cohort=discovery, rank=rank, seed=seed)
ranked = rankings(bootstraps, mice.genotypes.columns)
snps = ranked[methods[0]].index[:top]

# %% tags=["hide-input"]
summary = summarise(bootstraps, ranked, top)
headers = ["Error", "Above baseline, %", "± SE", "SNPs", "Stable", "Shared"]
page.table(
    summary.set_axis(headers, axis=1).rename_axis("Method"),
    "rrr-application-bootstrap",
    f"The counterpart of the paper's Table 1, over {n_bootstraps} bootstraps. *Error* is the "
    "out-of-bag mean squared error. The *baseline* uses age and sex alone, and a method above it "
    "is worse. *SNPs* is the mean model size, and *stable* counts those selected at least 90% of "
    f"the time. *Shared* counts a method's {top} most often selected SNPs that are also among "
    f"those of {methods[0]}.",
    {"Above baseline, %": "+z.1f", "± SE": ".1f", "SNPs": ",.0f"},
)

# %% tags=["remove-cell"]
better = summary.index[summary["excess"] < -2 * summary["excess_error"]]
page.values(
    better=", ".join(better) or "no method",
    most_often=ranked[methods[0]]["frequency"].iloc[0],
    least_often=ranked[methods[0]]["frequency"][snps].min(),
)

# %% [markdown]
# Read {numref}`rrr-application-bootstrap` against its baseline, which is what a method gets by
# selecting nothing. A method can have the lowest error in a table and still predict worse than no
# SNPs at all. Here the baseline is beaten, by two standard errors or more, by {glue:text}`better`.
# (These standard errors describe the resampling of this one sample, so they understate what another
# sample might show.)
#
# The paper keeps the SNPs selected in 90% of its bootstraps, which came to 15. We keep the
# {glue:text}`top` that {glue:text}`lead` selects most often, whatever their frequency. They appear
# in {glue:text}`least_often:.0%` to {glue:text}`most_often:.0%` of the samples.
#
# To describe a SNP, the paper gives *least-squares means*: the expected value of the outcome for
# each genotype, at the average age and sex ({numref}`rrr-application-means`).

# %%
means = genotype_means(discovery, bmi[drawn], snps)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(WIDTH, 3.4))
for genotype, rows in means.reset_index().groupby("genotype"):
    places = snps.get_indexer(rows["snp"]) + 0.22 * (genotype - 1)
    drawn_as = {"fmt": "vo^"[int(genotype)], "color": shades(3)[int(genotype)], "label": genotype}
    ax.errorbar(places, rows["mean"], rows["error"], ms=5, lw=1, **drawn_as)
ax.axhline(bmi[drawn].mean(), color=GREY, lw=0.8, zorder=0)
ax.set_xticks(range(len(snps)), snps, rotation=45, ha="right")
ax.set(ylabel="Adjusted BMI (transformed)")
ax.legend(title="Minor\nalleles", loc="center left", bbox_to_anchor=(1, 0.5))
page.figure(
    fig,
    "rrr-application-means",
    "Least-squares means of BMI in the discovery sample, with one standard error. A SNP that "
    "acts additively has its three points on a slope. Chance alone also makes some slopes.",
    "Adjusted mean body mass index for each genotype of the selected SNPs.",
)

# %% [markdown]
# ## The risk score, as published
#
# Let $x_{ij}$ count individual $i$'s copies of the rarer, or *minor*, allele at SNP $j$. Let
# $\hat w_j$ be that SNP's log {term}`odds ratio`: its slope in a logistic regression of the
# disease. The *genetic risk score* is
#
# $$
# G_i = \sum_j \hat w_j x_{ij}.
# $$ (rrr-application-score)
#
# The paper estimates the weights in its cohort, averaging over bootstraps. It then fits a logistic
# regression of disease on the score, age and sex, in the same cohort. It also compares the top
# quarter of scores with the rest, and asks whether the score raises the {term}`AUC`: the chance
# that a random *case*, who has the disease, gets a higher predicted risk than a random *control*,
# who does not {cite:p}`delong1988`.

# %%
weights = log_odds_ratios(discovery, snps, n_bootstraps, random_state=seed)
score = mice.genotypes[snps] @ weights
published = evaluate_score(discovery, score[drawn], robust=False)
replication = evaluate_score(new, score[untouched])

# %% [markdown]
# This is circular. Suppose that a SNP has no effect. By chance it is still a little commoner among
# the cases or among the controls, and $\hat w_j$ takes whichever sign makes the cases score higher.
# Every SNP pushes the same way, so the errors add up instead of cancelling. Averaging over
# bootstraps does not help, since they are drawn from the same individuals.
#
# ## A score that can be tested
#
# Nobody's score may depend on their own outcome. The usual repair is *cross-fitting*: split the
# cohort into blocks, and score each block with weights from all the others. That gives a fair
# measure of prediction, but not a valid test. If blocks A and B happen to share a chance
# association, then A's weights predict B and B's weights predict A, and the one coincidence is
# counted twice.
#
# *Forward splitting* puts the blocks in order, and scores each from the blocks before it. Whatever
# has been learnt so far is then fixed when a block is tested, so each block brings fresh evidence.
# The price is that the first block is never scored. This is the package's default. We apply it to
# all the mice, choosing the SNPs afresh at each stage, with standard errors that allow for siblings
# being alike.

# %%
stages = plan_stages(mice, make_method(methods[0], rank), n_snps=top, random_state=seed)
forward = evaluate_score(mice, risk_score(mice, stages))

# %% tags=["hide-input"]
by_age = replace(discovery, covariates=discovery.covariates[["age"]])
reports = {
    "As published, without sex": evaluate_score(by_age, score[drawn], robust=False),
    "As published": published,
    "Same score, new mice": replication,
    "Forward, all mice": forward,
}
with_limits = "{odds_ratio:.2f} ({low:.2f}–{high:.2f})".format_map
rows = {
    name: {
        "Mice": len(report.risks),
        "Odds ratio": with_limits(report.score),
        "$P$": report.score["pvalue"],
        "Top quarter": with_limits(report.top_quarter),
        "AUC": f"{report.auc.before:.3f} → {report.auc.after:.3f}",
        "$P$, AUC": report.auc.pvalue,
    }
    for name, report in reports.items()
}
page.table(
    pd.DataFrame.from_dict(rows, orient="index").rename_axis("Analysis"),
    "rrr-application-scores",
    "The counterpart of the paper's Table 2, with 95% intervals. The first two rows are "
    "circular, and the last two are not. Odds ratios are for one unit of the published score, "
    "and for one standard deviation of the forward score. The AUC is given without the score and "
    "with it.",
    ".2g",
)

# %% tags=["hide-input"]
fig, axes = plt.subplots(1, 3, figsize=(WIDTH, 3.1), sharey=True)
for ax, name in zip(axes, list(reports)[1:], strict=True):
    curves = reports[name].roc().groupby("model")
    without, scored = (curve[["fpr", "tpr"]].to_numpy().T for _, curve in curves)
    recipe = "Forward" if reports[name] is forward else "As published"
    ax.plot(*without, color=GREY, label="Age and sex alone")
    ax.plot(*scored, color=look(recipe).color, label=f"With the score, {recipe.lower()}")
    ax.plot([0, 1], [0, 1], color=GREY, lw=0.6, ls=":")
    ax.set(title=name, xlabel="False-positive rate", aspect=1)
axes[0].set(ylabel="True-positive rate")
shared_legend(fig)
page.figure(
    fig,
    "rrr-application-roc",
    "The share of cases caught against the share of controls wrongly flagged, as the threshold "
    "moves; the AUC is the area beneath. A useful score lifts the curve above the grey one. The "
    "first two panels show one score, in the mice that gave its weights and in others. Only the "
    "second shows what it would do in use.",
    "Three panels of ROC curves, each with and without the risk score: as published, the same "
    "score in new mice, and with forward splitting.",
)

# %% tags=["remove-cell"]
for name, report in {"published": published, "new": replication, "forward": forward}.items():
    page.values(
        **{
            f"{name}_ratio": report.score["odds_ratio"],
            f"{name}_p": report.score["pvalue"],
            f"{name}_gain": report.auc.after - report.auc.before,
        }
    )

# %% [markdown]
# By the published recipe, the score has an odds ratio of {glue:text}`published_ratio:.2f` ($P$ =
# {glue:text}`published_p:.2g`) and adds {glue:text}`published_gain:.3f` to the AUC
# ({numref}`rrr-application-scores` and {numref}`rrr-application-roc`). In the new mice, the same
# score has an odds ratio of {glue:text}`new_ratio:.2f` ($P$ = {glue:text}`new_p:.2g`) and adds
# {glue:text}`new_gain:.3f`. The forward score has $P$ = {glue:text}`forward_p:.2g` and adds
# {glue:text}`forward_gain:.3f`.
#
# ## Mendelian randomisation
#
# A trait may go with a disease because something else, such as diet, drives both. Diet cannot
# change the alleles that one is born with. Suppose that one unit of a genetic score raises the
# trait by $\gamma$ and the log odds of disease by $\Gamma$. If it acts on the disease *only through
# that trait*, then $\Gamma$ is $\gamma$ times the trait's own effect $\beta$, so
#
# $$
# \beta = \Gamma / \gamma.
# $$ (rrr-application-ratio)
#
# The score is called an *instrument*. The *first stage* estimates $\gamma$, and its $F$ statistic,
# $(\hat\gamma / \text{SE})^2$, measures the instrument's strength; below about 10 it is weak. A
# *screen* keeps only the traits whose first stage is significant, at a set
# {term}`false discovery rate` {cite:p}`benjamini1995`. The *second stage* regresses the disease on
# the trait's fitted values, which gives {eq}`rrr-application-ratio`.
#
# The paper's instrument is its risk score, which was built to make $\hat\Gamma$ large. We change
# three things:
#
# - Each trait gets its own instrument, from the SNPs that had $F \ge 10$ for that trait in earlier
#   blocks, weighted by their effects on it. The disease plays no part in it.
# - The interval holds every $\beta$ for which $\hat\Gamma - \beta\hat\gamma$ is not significantly
#   different from zero {cite:p}`anderson1949`. That counts the error of both stages. When the
#   instrument is too weak to say anything, the interval is unbounded.
# - The second stage is corrected for the number of traits too, which gives an adjusted p-value.

# %%
naive = naive_two_stage(discovery, score[drawn])
valid = mendelian_randomisation(mice, stages)

# The published second stage is the test of the score again, whichever trait is used.
assert np.allclose(naive["pvalue"], published.score["pvalue"], rtol=1e-3, equal_nan=True)

# %% tags=["hide-input"]
limits = [
    f"{row.low:.2f}–{row.high:.2f}" if row.high < 1e4 else "no useful limit"
    for row in valid.itertuples()
]
columns = {
    "$F$, published": naive["F"],
    "Log odds ratio, published": np.log(naive["odds_ratio"]),
    "$F$, forward": valid["F"],
    "Odds ratio, forward": valid["odds_ratio"].where(valid["passed"]),
    "95% interval": pd.Series(limits, valid.index),
    "Adjusted $P$": valid["qvalue"],
}
page.table(
    pd.DataFrame(columns).rename_axis("Analyte"),
    "rrr-application-randomisation",
    "The effect of one standard deviation of each analyte on the odds of a high BMI: as "
    "published, in the discovery sample, and by forward splitting, in all the mice. The forward "
    "odds ratio is shown where the first stage passes a screen at a false discovery rate of 5%. "
    "A forward $F$ of 0 means that no SNP qualified.",
    dict(zip(columns, [".1f", ".1f", ".1f", ".2f", "", ".2f"], strict=True)),
)

# %% tags=["remove-cell"]
page.values(
    naive_passed=", ".join(naive.index[naive["passed"]]) or "no analyte",
    valid_passed=", ".join(valid.index[valid["passed"]]) or "no analyte",
    found=", ".join(valid.index[valid["passed"] & (valid["qvalue"] < 0.05)]) or "no analyte",
)

# %% [markdown]
# In the published columns of {numref}`rrr-application-randomisation`, every analyte has the same
# $\hat\Gamma$ and the same second-stage p-value. The *weaker* an analyte's link to the score, the
# *larger* its apparent effect. Only the screen stands in the way, at the paper's strict rate of
# 0.0004. It lets through {glue:text}`naive_passed`.
#
# With forward splitting, the screen lets through {glue:text}`valid_passed`. After it, the second
# stage finds an effect, with an adjusted p-value under 0.05, for {glue:text}`found`.
#
# :::{warning}
# A valid test does not make a valid instrument. CISRRR looks for SNPs that move *many* traits,
# which is the opposite of acting only through one ({ref}`rrr-application-bystander`). And sibships
# in a closed colony are related to each other, as people of one ancestry are, which can tie a score
# to an outcome by another route. Treat any finding here as a lead to follow up.
# :::
#
# ## What each recipe finds when we know the truth
#
# We simulate families of four siblings, with 60 SNPs and three traits. Five SNPs explain 30% of
# each trait. A hidden factor, partly shared by siblings, raises all the traits and the risk of
# disease. Under the *null*, that is the only link, so no SNP affects the disease and no trait
# causes it. Under a *real effect*, the first trait does cause it. We compare three *recipes*: as
# published, cross-fitted and forward. Each picks the SNPs most correlated with the traits, and
# tests at the 5% level. (To save time, the published weights are not bootstrapped here.)

# %%
cases = grid(n=sizes, effect=[0.0, effect], replicate=range(replicates))
trials = run_study("recipes", trial, cases, seed=seed, n_snps=top)

# %% tags=["hide-input"]
tests = {
    "score": "Score",
    "top quarter": "Top\nquarter",
    "AUC": "AUC",
    "causal": "Second\nstage",
    "screened causal": "Both\nstages",
}
long = trials.rename(columns=tests).melt(["n", "effect", "recipe"], list(tests.values()), "test")
long["value"] = 100.0 * long["value"].astype(float)
fig, axes = plt.subplots(2, len(sizes), figsize=(WIDTH, 5), sharey=True, squeeze=False)
for (size, truth), rows in long.groupby(["n", "effect"]):
    ax = axes[int(truth != 0), sizes.index(size)]
    bars = {"palette": colours(RECIPES), "errorbar": "se", "err_kws": {"lw": 1}}
    sns.barplot(rows, x="test", y="value", hue="recipe", ax=ax, saturation=1, **bars)
    ax.axhline(5, color=GREY, lw=0.8, ls="--")
    title = f"{'Real effect' if truth else 'Null'}, n = {size:,}"
    ax.set(title=title, xlabel="", ylabel="Significant, %", ylim=(0, 103))
shared_legend(fig)
page.figure(
    fig,
    "rrr-application-null",
    f"How often each test is significant, in {replicates} simulated cohorts a panel, with one "
    "standard error. The first three tests are of the score, and the last two of Mendelian "
    "randomisation, without its screen and with it. In the top row a valid test stays near the "
    "dashed 5% line. In the bottom row higher is better, but only for a test that is valid.",
    "Bar charts of how often five tests are significant under three recipes, with no effect and "
    "with a real one. The published recipe's bars are tall even with no effect.",
)

# %% tags=["remove-cell"]
null = trials.query("effect == 0").groupby("recipe")
power = trials.query("effect != 0 and recipe == 'forward'").groupby("n")["causal"].mean()
large = trials.query("effect != 0 and recipe == 'forward' and n == n.max()")
small = trials.query("effect == 0 and recipe == 'as published' and n == n.min()")
page.values(
    null_published=null["score"].mean()["as published"],
    null_crossed=null["score"].mean()["cross-fitted"],
    null_forward=null["score"].mean()["forward"],
    null_causal=null["causal"].mean()["forward"],
    null_cohorts=len(sizes) * replicates,
    null_ratio=small["odds ratio"].median(),
    null_top=small["top odds ratio"].median(),
    smallest=min(sizes),
    largest=max(sizes),
    power_small=power.iloc[0],
    power_large=power.iloc[-1],
    covered=large["covered"].astype(float).mean(),
    covered_individual=large["covered individual"].astype(float).mean(),
)

# %% [markdown]
# Across the {glue:text}`null_cohorts:,` null cohorts of {numref}`rrr-application-null`, the score
# is significant in {glue:text}`null_published:.0%` as published, {glue:text}`null_crossed:.0%` when
# cross-fitted and {glue:text}`null_forward:.0%` with forward splitting. The forward second stage is
# significant in {glue:text}`null_causal:.0%`. The test of two AUCs is known to reject too seldom
# when one model contains the other {cite:p}`demler2012`, so judge a valid score by its odds ratio.
#
# In null cohorts of {glue:text}`smallest` people, the published recipe gives a median odds ratio of
# {glue:text}`null_ratio:.2f` for a unit of the score, and {glue:text}`null_top:.1f` for the top
# quarter. That is with no effect at all; the paper reports 2.35 and 5.08.
#
# A valid test needs data. It detects the real effect in {glue:text}`power_small:.0%` of cohorts of
# {glue:text}`smallest` people, and in {glue:text}`power_large:.0%` of cohorts of
# {glue:text}`largest:,`. What it estimates is an odds ratio averaged over the risk factors that
# were not measured. In the larger cohorts its 95% interval covers that in {glue:text}`covered:.0%`,
# but covers the larger odds ratio for an individual in {glue:text}`covered_individual:.0%`.
#
# ## What matched the paper
#
# Mice cannot confirm or refute a finding about people, and nothing here shows that the paper's SNPs
# or its metabolite are unrelated to cardiovascular risk. Its authors call their findings
# exploratory, and note that they had no independent data. What we can check is whether the
# *procedure* tells a real association from none. Those claims are implied by the paper's use of
# p-values, and are marked so in {numref}`rrr-application-claims`.

# %% tags=["hide-input"]
page.verdicts(judge(CLAIMS, estimates(bootstraps, trials)), "rrr-application-claims")

# %% [markdown]
# ### Why some claims are not reproduced
#
# (why-rrr-application-joint-beats-marginal)=
# **Joint against one at a time: there is too little to find.** Under the `paper` profile no method
# beats the baseline of {numref}`rrr-application-bootstrap`, which uses no SNP. Testing one at a
# time selects next to nothing, and so ties with it, while every joint method pays a little for the
# noise that it fits. That says that 121 mice are too few, and not that joint models are worse. With
# all the mice, {ref}`most are ahead <performance-real-data>`.
#
# The other three claims have one cause, which no number of people removes: the outcome helps to
# build what is then tested against it. {numref}`rrr-application-rates` has the numbers behind
# {numref}`rrr-application-null`.

# %% tags=["hide-input"]
rates = (
    long.groupby(["effect", "n", "recipe", "test"], sort=False)["value"].mean().unstack(sort=False)
)
rates = rates.rename(index=lambda size: "Real" if size else "None", level="effect")
page.table(
    rates.rename_axis(["Effect", "$n$", "Recipe"]).rename(columns=lambda t: " ".join(t.split())),
    "rrr-application-rates",
    f"The percentage of {replicates:,} cohorts in which each test is significant at the 5% level. "
    "With no effect, a valid test gives about 5 or less.",
    ".1f",
)

# %% [markdown]
# (why-rrr-application-score-is-evidence)=
# (why-rrr-application-auc-is-evidence)=
# **The score and its AUC.** Each SNP's weight is its own log odds ratio in these people. Chance
# associations are thus all turned to point the same way, and added up. The sum predicts the outcome
# in the same people, and both tests take that for evidence.
#
# (why-rrr-application-randomisation-is-evidence)=
# **Mendelian randomisation.** The second stage regresses the outcome on a multiple of that score,
# so it is the score's test again. Only the screen stands in the way, and a trait that shares a
# confounder with the outcome often passes it.
#
# ## Exercises

# %% [markdown] exercise="rrr-application-chance"
# ### Derivation: the AUC of pure noise
#
# A cohort of $n$ people, half of them cases, has $m \ll n$ uncorrelated SNPs with no effect. A
# score is weighted and tested on those same people. Derive its approximate AUC, and code that as
# `chance_auc`. Take the SNPs as standardised, and each weight as the difference between the SNP's
# means in cases and controls, which its log odds ratio nearly is. Take the score as normal within
# each group. In words: give the derivation, and the odds ratio for one unit of this score.

# %% [markdown] tags=["written"]
# Each weight $w_j$ is a difference of two means of $n/2$ values, so it has variance $4/n$. The
# score's mean is higher in cases by $\sum_j w_j^2 \approx 4m/n$, and its variance within a group is
# that same sum. So a case's score less a control's has mean $4m/n$ and variance $8m/n$, and
#
# $$
# \text{AUC} \approx \Phi\bigl(\sqrt{2m/n}\bigr) .
# $$
#
# For two normal groups, the logistic slope is the difference in means over the variance, which here
# is 1. So the odds ratio for one unit is near $e \approx 2.72$, whatever the sample size. An odds
# ratio near that value is no evidence of anything.

# %% tags=["answer"]
from scipy.stats import norm


def chance_auc(n, m):
    """The AUC that the score has by chance, in the people who gave its weights."""
    # BEGIN SOLUTION
    return norm.cdf(np.sqrt(2 * m / n))
    # END SOLUTION


# %% tags=["trial"]
for size in (121, 1210, 12100):
    print(f"{size:5} people and 15 SNPs: AUC {chance_auc(size, 15):.3f}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_chance_auc

check_chance_auc(chance_auc, seed)

# %% [markdown] exercise="rrr-application-forward"
# ### Implementation: forward splitting
#
# Write `forward_score`. For each block but the first, weight every SNP by its mean in cases less
# its mean in controls, over all *earlier* blocks. Score the block by {eq}`rrr-application-score`,
# with its genotypes centred on the earlier blocks' means. In words: why is a test of this score
# valid? What would go wrong without the centring?


# %% tags=["answer"]
def forward_score(X, case, block):
    """The scores, 0 in block 0. `case` is a mask, and `block` holds the numbers 0, 1, 2, …."""
    # BEGIN SOLUTION
    score = np.zeros(len(X))
    for number in range(1, block.max() + 1):
        past, now = block < number, block == number
        w = X[past & case].mean(axis=0) - X[past & ~case].mean(axis=0)
        score[now] = (X[now] - X[past].mean(axis=0)) @ w
    return score
    # END SOLUTION


# %% tags=["trial"]
rng, block, z = np.random.default_rng(seed), np.arange(120) // 24, []
for _ in range(400):
    X, case = rng.binomial(2, 0.3, (120, 15)), rng.random(120) < 0.5
    circular = X @ (X[case].mean(axis=0) - X[~case].mean(axis=0))
    pairs = [(circular, case), (forward_score(X, case, block)[24:], case[24:])]
    z.append([np.corrcoef(*pair)[0, 1] * np.sqrt(len(pair[0])) for pair in pairs])
print(
    "Significant with no effect: circular {:.0%}, forward {:.0%}".format(
        *(np.abs(z) > 1.96).mean(0)
    )
)

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_forward_score

check_forward_score(forward_score, seed)

# %% [markdown] tags=["written"]
# Under the null, a block's outcomes are independent of its genotypes and of all earlier blocks, and
# so of its scores. Each block therefore adds a term of mean zero to the test statistic, whatever
# came before, and such terms are uncorrelated. Without the centring, every block would have its own
# offset, the sum of its weights times the mean genotypes. The offsets say nothing about anyone's
# risk, and only add noise to a real signal.

# %% [markdown] exercise="rrr-application-bystander"
# ### Investigation: an innocent bystander
#
# A *bystander* is a trait that follows a causal one and affects nothing. Write
# `bystander_odds_ratio`, which adds to a cohort the trait `slope * trait0 + noise`, and runs
# `mendelian_randomisation`. Try several slopes, in a cohort where `trait0` causes the disease. In
# words: which assumption fails? Would more people, or a stricter screen, help?


# %% tags=["answer"]
def bystander_odds_ratio(cohort, slope, noise):
    """The odds ratio that is estimated for one unit of the bystander."""
    # BEGIN SOLUTION
    traits = cohort.traits.assign(bystander=slope * cohort.traits["trait0"] + noise)
    return mendelian_randomisation(replace(cohort, traits=traits)).loc["bystander", "odds_ratio"]
    # END SOLUTION


# %% tags=["trial"]
rng = np.random.default_rng(seed)
cohort, noise = simulate_cohort(5000, 0.7, rng), rng.standard_normal(5000)
print(
    f"The true cause: odds ratio {mendelian_randomisation(cohort).loc['trait0', 'odds_ratio']:.2f}"
)
for slope in (1.0, 0.5, -1.0):
    print(f"A bystander with slope {slope:4}: {bystander_odds_ratio(cohort, slope, noise):.2f}")

# %% tags=["check"]
from omicsfit.coursework.reduced_rank import check_bystander_odds_ratio

check_bystander_odds_ratio(bystander_odds_ratio, seed)

# %% [markdown] tags=["written"]
# The bystander's SNPs are those of the causal trait, and reach the disease without passing through
# the bystander. In {eq}`rrr-application-ratio`, $\Gamma$ is unchanged and $\gamma$ is multiplied by
# the slope. So the bystander gets about the true log odds ratio *divided* by its slope. More people
# only make that more significant, and its instrument passes any screen. It takes knowledge of what
# the SNPs do, or instruments that move the two traits separately.
