# %% [markdown]
# # Sampling the posterior, and trusting it
#
# *Mirrors section 3 of {cite:t}`chekouo2023`, and the checks that it cites from its supplement.*
#
# {doc}`The model <bip-model>` has thousands of switches, and its {term}`posterior` has no formula.
# A {term}`Markov chain` has to explore it. **How do we know that the chain samples the right
# distribution, that it has seen enough of it, and that the answer does not hang on a setting?**
# These are three separate questions:
#
# - *Correctness* is a property of the program, and can be tested exactly.
# - *Convergence* is a property of one run. Several chains can reveal its failure, but not prove it.
# - *Sensitivity* is a property of the model, and is found by changing it.

# %% tags=["parameters"]
seed = 5  # seeds every data set and chain
test_batches = 2  # batches of the sampler's test, for each of four models
batch_size = 750  # draws from the prior in each batch
test_sweeps = 20  # sweeps that each of them is put through
n_draws = 1500  # iterations that a chain keeps; the paper has 50,000
n_burn = 500  # iterations that it discards first; the paper has 15,000
chain_replicates = 3  # data sets on which four chains are compared, in each of two settings
sensitivity_design = "1.3"  # the simulation design for the sensitivity analysis
sensitivity_replicates = 3  # its data sets
scheduler = None  # a Dask scheduler's address; without one, this computer does the work

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns

from omicsfit import BIP
from omicsfit.compendium import page
from omicsfit.plots.style import BLUE, GREY, RED, WIDTH, shades, use_style
from omicsfit.studies.cluster import use_cluster
from omicsfit.studies.multiview import calibration, inference
from omicsfit.studies.multiview.designs import simulate
from omicsfit.studies.runner import grid, run_study, stream

use_style()
use_cluster(scheduler)

# %% [markdown]
# ## One sweep
#
# A *Gibbs sampler* draws each unknown in turn, given all the others. Given the scores $U$, the
# model is a separate regression for each feature. Given the loadings, it is a separate regression
# for each person. So a *sweep* alternates between the two. Each sweep, or *iteration*, gives one
# draw, and we discard the early ones as {term}`burn-in`.
#
# The switches need a trick. If $\eta_{lj} = 0$ then $a_{lj} = 0$, and given $a_{lj} = 0$ the switch
# is surely off, so drawing them in turn would never move. Instead we *integrate the loading out*:
# we draw the switch from its probability averaged over all values of the loading.
#
# Subtract from feature $j$ what the other components explain. Let $u$ be component $l$'s scores,
# and $z$ their inner product with that residual. The *Bayes factor* for including the feature, the
# ratio by which the data multiply its odds, is
#
# $$
# F_j = \frac{1}{\sqrt{1 + \tau_{lj}^2 u^\T u}}
#   \exp\left( \frac{\tau_{lj}^2 z^2}{2 \sigma_j^2 (1 + \tau_{lj}^2 u^\T u)} \right).
# $$ (bip-inference-factor)
#
# The exponential rewards fit, and the square root charges for a free parameter. The same trick,
# applied to all of a view's $\eta_{lj}$ at once, gives the odds that the component is active:
#
# $$
# \frac{q}{1 - q} \prod_j (1 - \pi + \pi F_j).
# $$ (bip-inference-odds)
#
# A sweep then runs as follows.
#
# 1. Draw every person's scores from their normal law given everything else, and then the intercept.
# 2. For each view and component, draw $\gamma_l$ from {eq}`bip-inference-odds`, then each
#    $\eta_{lj}$, then the included loadings and their $\tau_{lj}^2$.
# 3. Update $b_{l0}$ and the groups by Metropolis steps: propose a value, and accept it with a
#    probability that keeps the posterior unchanged.
# 4. Draw $q$ and each $\sigma_j^2$.
#
# The paper integrates out all of a feature's loadings together, and moves the switches by
# Metropolis steps. Both samplers aim at the same posterior. In ours the features enter only through
# $U^\T X$, computed once a sweep, which is {ref}`why it is fast <performance-limits>`.
#
# ## Is the sampler right?
#
# A wrong sampler still gives plausible output, so looking at the output is no test. We use an idea
# of {cite:t}`geweke2004`. Draw parameters from the prior, and data given them. Those parameters are
# then an *exact* draw from the posterior of those data. A correct sweep turns one posterior draw
# into another, so after any number of sweeps, every function of the parameters and data must have
# the mean that it had before.
#
# We do this many times on tiny data sets, and compare about thirty such functions before and after
# by their mean change in standard errors. We test four versions of the model, which between them
# use every step, including those of {doc}`a later chapter <bip-beyond>`. A test that cannot fail is
# worthless, so we also add two mistakes of the kind that is easy to make.

# %%
batches = range(test_batches)
cases = grid(model=calibration.MODELS, fault=["none"], batch=batches, sweeps=[test_sweeps])
cases += grid(model=["published"], fault=calibration.FAULTS, batch=[0], sweeps=[4])
changes = run_study("sampler tests", calibration.changes, cases, seed=seed, replicates=batch_size)
changes["test"] = changes["fault"].where(changes["fault"] != "none", changes["model"])
z = pd.concat(
    {test: calibration.z_scores(rows) for test, rows in changes.groupby("test", sort=False)}
)

# %% tags=["hide-input"]
fig, ax = plt.subplots(figsize=(WIDTH, 3))
tests = list(changes["test"].unique())
for row, test in enumerate(tests):
    colour, marker = (RED, "x") if test in calibration.FAULTS else (BLUE, ".")
    ax.plot(z[test], row + np.linspace(-0.25, 0.25, len(z[test])), marker, color=colour)
ax.axvspan(-calibration.Z_LIMIT, calibration.Z_LIMIT, color=GREY, alpha=0.15, linewidth=0)
ax.set(yticks=range(len(tests)), yticklabels=tests, xlabel="Change in the mean, in standard errors")
ax.invert_yaxis()
page.figure(
    fig,
    "bip-inference-test",
    "One mark for each function. A sampler fails if any mark leaves the grey band. Dots are our "
    "sampler, on four models, and crosses the same with a deliberate mistake.",
    "Six rows of marks, for four correct samplers and two broken ones, showing how far about "
    "thirty statistics change, against a band around zero.",
)

# %% tags=["remove-cell"]
worst = z.abs().groupby(level=0).max()
failed = worst > calibration.Z_LIMIT
page.values(
    draws=f"{test_batches * batch_size:,}",
    largest=worst[list(calibration.MODELS)].max(),
    passed=int((~failed[list(calibration.MODELS)]).sum()),
    caught=int(failed[list(calibration.FAULTS)].sum()),
)

# %% [markdown]
# In {numref}`bip-inference-test`, with {glue:text}`draws` draws each, {glue:text}`passed` of the 4
# models pass, and the largest change among them is {glue:text}`largest:.1f` standard errors. The
# test catches {glue:text}`caught` of the 2 mistakes.
#
# That shows that we sample *our* reconstruction of the model. That it is the *paper's* model rests
# on a second check, in the test suite: on a stored data set, each of BIP's feature probabilities
# is within 0.1 of what the authors' package gives. We have no such check of BIPnet's group
# probabilities, and do not claim that they match the package's.
#
# ## How many components?
#
# The paper sets $r = 4$ from a *scree plot*. That shows the variance of each
# {term}`principal component` of the standardised data, its *eigenvalue*, and one counts those that
# stand out. We try that on two of {doc}`its simulation designs <bip-simulation>`, which both have
# four components. In design 1.1 all four load on the same features. In design 1.3 each has its own.
# Both also have blocks of features whose *noise* is correlated.

# %% tags=["hide-input"]
sims = {f"Design {d}": simulate(d, stream(seed, "example", d)) for d in ("1.1", "1.3")}
fig, axes = plt.subplots(1, 2, figsize=(WIDTH, 2.7))
for ax, (name, sim) in zip(axes, sims.items(), strict=True):
    X = pd.concat(sim.train.views.values(), axis=1)
    eigenvalues = np.linalg.svd((X - X.mean()) / X.std(), compute_uv=False) ** 2 / (len(X) - 1)
    ax.plot(range(1, 21), eigenvalues[:20], "o-", markersize=4)
    ax.axhline((1 + np.sqrt(X.shape[1] / len(X))) ** 2, color=GREY, linestyle="--")
    ax.set(title=name, xlabel="Principal component", ylabel="Eigenvalue", ylim=0)
    ax.set_xticks([1, 4, 8, 12, 16, 20])
page.figure(
    fig,
    "bip-inference-scree",
    "Scree plots of both views together. Count the points that stand clear of the rest; the "
    "truth is four in both. The dashed line, $(1 + \\sqrt{p/n})^2$, is about the largest "
    "eigenvalue that independent noise would give.",
    "The twenty largest eigenvalues in designs 1.1 and 1.3. One stands out in the first, and "
    "several in the second.",
)

# %% [markdown]
# {numref}`bip-inference-scree` is a rough guide at best. Components that load alike merge into one
# large eigenvalue. And the designs' noise has twenty blocks of correlated features, which the model
# can only explain as twenty more components, though they barely rise above the line.
#
# ## Do four chains agree?
#
# Components can swap places or change sign without changing the posterior, so the trace of one
# loading means little. We follow quantities that ignore the labels, such as the number of included
# features. For each, ArviZ gives $\hat R$, which is near 1 if the chains cover the same values, and
# the *effective sample size*, the number of independent draws that they are worth
# {cite:p}`vehtari2021`. The paper's own check is the correlation of the {term}`MPPs <MPP>` between
# chains.

# %%
chains = {"n_draws": n_draws, "n_burn": n_burn}
fits = {
    name: BIP.as_published(**chains, on_disagreement="record", random_state=seed).fit(
        sim.train.views, sim.train.y, feature_groups=sim.groups
    )
    for name, sim in sims.items()
}

# %% tags=["hide-input"]
fig, axes = plt.subplots(2, 2, figsize=(WIDTH, 4.6))
for (trace, heat), (name, fit) in zip(axes.T, fits.items(), strict=True):
    included = fit.trace_["view1: features included"].unstack("chain")
    included.index = included.index * n_draws / len(included)
    included.plot(ax=trace, color=shades(4), linewidth=0.4, alpha=0.8, legend=False)
    trace.set(title=name, xlabel="Iteration after burn-in", ylabel="Features included")
    shown = fit.chain_inclusion_["view1: features"][:120].T.set_axis(range(1, 121), axis=1)
    bar = {"cbar": name == "Design 1.3", "cbar_kws": {"label": "MPP"}}
    sns.heatmap(shown, vmin=0, vmax=1, cmap="Blues", xticklabels=25, ax=heat, **bar)
    heat.set(xlabel="Feature", ylabel="Chain")
    heat.tick_params(rotation=0)
page.figure(
    fig,
    "bip-inference-chains",
    "Four chains of BIPnet on one data set of each design, for view 1. Above is each chain's "
    "*trace*, and chains that agree overlap. Below are their MPPs for the first 120 features, of "
    "which 100 carry signal, and chains that agree have equal rows.",
    "Traces of the number of included features, and each chain's inclusion probabilities.",
)

# %% tags=["hide-input"]
rows = ["view1: features included", "view1: noise variance", "outcome: noise variance"]
table = pd.DataFrame(
    {
        f"{name}: {label}": fit.diagnostics_.loc[rows, column]
        for name, fit in fits.items()
        for column, label in [("r_hat", r"$\hat R$"), ("ess", "effective size")]
    }
)
page.table(
    table.rename(lambda row: row.replace("view1", "view 1").capitalize()).rename_axis("Quantity"),
    "bip-inference-diagnostics",
    f"Diagnostics from {len(fits['Design 1.1'].trace_):,} traced draws. An $\\hat R$ above 1.1 is "
    "listed in the fit's `disagreements_`, and by default raises a warning.",
    {column: ".2f" if "hat" in column else ",.0f" for column in table},
)

# %% [markdown]
# Where the rows of {numref}`bip-inference-chains` differ, the chains have settled in different
# *modes*. A mode is a solution from which no small change is an improvement. Switching a component
# on needs scores that already resemble it, and an unused component's scores are random. A trace can
# therefore look perfectly steady while its chain misses a whole component.
#
# With time, a spare component can also settle on a block of correlated noise. That is no fault of
# the sampler. The blocks are real structure, and the posterior rightly prefers to explain them, so
# a longer chain can select *more* features that the design counts as false.
#
# Averaging such chains weighs each mode by how many chains fell into it, which is not its posterior
# probability. So look at {numref}`bip-inference-diagnostics` before any result. One data set is an
# anecdote, and we repeat the comparison on several:

# %%
cases = grid(design=["1.1", "1.3"], replicate=range(chain_replicates))
agreement = run_study("four chains", inference.four_chains, cases, seed=seed, **chains)

# %% tags=["hide-input"]
names = {"design": "Design", "r_hat": r"Highest $\hat R$"}
names |= {kind: f"Correlation of the {kind}' MPPs" for kind in ("features", "groups")}
page.table(
    agreement.drop(columns="replicate").rename(columns=names).groupby("Design").median(),
    "bip-inference-agreement",
    f"Agreement between the worst pair of chains: medians over {chain_replicates} data sets. The "
    r"paper reports correlations above 0.97. $\hat R$ is infinite where each chain keeps to a "
    "value of its own.",
    ".2f",
)

# %% [markdown]
# In {numref}`bip-inference-agreement`, note that the paper's check and $\hat R$ need not agree.
# Chains can select the same features and still explain them with different components.
#
# ## Prediction
#
# A new person has views $x$ and no outcome. For given loadings, with $D$ the diagonal matrix of the
# $1/\sigma_j^2$, their expected scores and outcome are
#
# $$
# \hat u = (I + A D A^\T)^{-1} A D x, \qquad \hat y = \alpha_0 + \hat u^\T a^{(0)}.
# $$ (bip-inference-prediction)
#
# Which loadings? The paper first averages the training people's scores over the chain, giving
# $\bar U$. For each of the most probable patterns of switches, it regresses the data on $\bar U$ to
# get loadings, and predicts with those. Then it averages the predictions. That is
# `predictor="models"`. (Its printed estimate of the loadings has a factor $\hat\sigma_j^2$ that the
# posterior mode does not, and we leave it out.)
#
# But $\bar U$ is meaningless if components have swapped or changed sign along the way. It is safer
# to apply {eq}`bip-inference-prediction` to each draw and average the results, since $\hat y$ does
# not depend on the labels. That is `predictor="draws"`, and the last row of
# {numref}`bip-inference-sensitivity`.
#
# ## Sensitivity
#
# We change one setting at a time, on the same data sets.

# %%
cases = grid(variant=inference.VARIANTS, replicate=range(sensitivity_replicates))
varied = run_study(
    "sensitivity", inference.sensitivity, cases, design=sensitivity_design, seed=seed, **chains
)

# %% tags=["hide-input"]
names = {"components": "Active", "false_negatives": "Missed", "false_positives": "False"}
by_variant = varied.rename(columns=names).groupby("variant", sort=False)
table = by_variant[list(names.values())].mean()
for column, label in [("f_score", "F-score"), ("mse", "Test MSE")]:
    mean, error = by_variant[column].mean(), by_variant[column].sem()
    table[label] = mean.map("{:.2f}".format) + " ± " + error.map("{:.2f}".format)
page.table(
    table.rename_axis("Setting"),
    "bip-inference-sensitivity",
    f"Means over {sensitivity_replicates} data sets of design {sensitivity_design}, with one "
    "chain each: active components, and features missed and falsely selected. The F-score "
    "combines those two errors, and is 1 at best. The last column is the mean squared error in "
    "new people. Compare each row with the first.",
    ".1f",
)

# %% [markdown]
# The errors in {numref}`bip-inference-sensitivity` include the luck of which mode a chain finds, so
# take a difference seriously only if it is several times their size. A setting can matter in two
# ways: it changes the posterior, and it changes how easily a chain discovers a component, since
# {eq}`bip-inference-odds` charges an active component for every feature that it leaves out.
#
# ## What matched the paper

# %% tags=["hide-input"]
page.verdicts(inference.judge_chains(agreement, n_draws), "bip-inference-claims")

# %% [markdown]
# Chains shorter than the paper's can confirm that chains agree, but a failure might only mean that
# they were too short. {numref}`bip-inference-claims` leaves such a claim undecided, with a "?" for
# its error.
#
# (why-bip-inference-bip-chains-groups-1.1)=
# ### Why the chains differ on the groups
#
# At the paper's length, chains in design 1.1 agree on the features and still not on the groups.
# {numref}`bip-inference-groups` shows the groups' MPPs in our worked example.

# %% tags=["hide-input"]
by_chain = fits["Design 1.1"].chain_inclusion_["view1: groups"].T
page.table(
    by_chain.rename(columns=lambda name: name.removeprefix("block").capitalize()).rename_axis(
        "Chain"
    ),
    "bip-inference-groups",
    "Each chain's MPP for the ten signal groups of view 1, and for the rest of its features, in "
    "design 1.1. Look for a group that stands out in one row and not in the others.",
    ".2f",
)

# %% [markdown]
# The signal of design 1.1 needs only one component. In a long chain each spare one settles on a
# block of correlated noise, and the MPP of that block's group goes to 1. There are twenty blocks,
# all equally good, and each chain picks its own. The other groups' MPPs are nearly equal, so those
# few chance peaks decide the correlation. The chains do agree that the ten groups matter more than
# the rest. The authors' sampler may find such blocks less readily than ours does, in which case its
# chains would agree; we have not run it at this length, which would take about 100 GB.
#
# In design 1.3 the chains differ on the *features*, as they find different true components. Three
# data sets are too few for a verdict there, but their correlations are well below the paper's.
#
# ## Exercises

# %% [markdown] exercise="bip-inference-gibbs"
# ### Implementation: one Gibbs step
#
# Write `draw_loadings`, which draws $\eta_j$ and $a_j$ for every feature of one active component.
# Column $j$ of `X` is $u\,a_j$ plus noise of variance $\sigma^2$. Its loading is zero, or with
# prior probability $\pi$ is drawn from $N(0, \tau^2\sigma^2)$. Draw the switch with the help of
# {eq}`bip-inference-factor`, and then the loading given the switch. A very large $F_j$ must not
# break it. In words: derive the two conditional laws.


# %% tags=["answer"]
def draw_loadings(u, X, slab, noise, inclusion, rng):
    """A draw of each column's loading. `slab` is τ², `noise` is σ² and `inclusion` is π."""
    # BEGIN SOLUTION
    z, shrunk = u @ X, slab / (1 + slab * u @ u)
    log_factor = shrunk * z**2 / (2 * noise) - np.log1p(slab * u @ u) / 2
    included = rng.logistic(size=len(z)) < np.log(inclusion / (1 - inclusion)) + log_factor
    return included * rng.normal(shrunk * z, np.sqrt(shrunk * noise))
    # END SOLUTION


# %% tags=["trial"]
# The chapter's test: loadings from the prior, data given them, and then one step.
rng = stream(seed, "exercise")
u, before = rng.standard_normal(5), (rng.random(50_000) < 0.3) * rng.standard_normal(50_000)
after = draw_loadings(u, np.outer(u, before) + rng.standard_normal((5, 50_000)), 1, 1, 0.3, rng)
for label, a in [("before", before), ("after", after)]:
    print(f"{label:6}: share included {np.mean(a != 0):.3f}, mean square {np.mean(a**2):.3f}")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_draw_loadings

check_draw_loadings(draw_loadings, seed)

# %% [markdown] tags=["written"]
# With the loading integrated out, the odds of inclusion are the prior odds times the Bayes factor,
# $F_j\,\pi/(1 - \pi)$. Given inclusion, this is a regression on $u$ with a normal prior. The
# precisions add, to $(u^\T u + 1/\tau^2)/\sigma^2$, and completing the square gives
#
# $$
# a_j \sim N(k z,\ k \sigma^2), \qquad k = \frac{\tau^2}{1 + \tau^2 u^\T u} .
# $$
#
# A standard logistic number falls below the log odds with just the right probability, so $F_j$
# itself is never needed.

# %% [markdown] exercise="bip-inference-threshold"
# ### Derivation: how much evidence is enough?
#
# Take $u^\T u = n$ and $\sigma^2 = 1$. From {eq}`bip-inference-factor`, derive how many standard
# errors from zero a feature's least-squares loading must be for its inclusion to be as likely as
# not. Code that as `evidence_needed`. In words: give the derivation, and say how this differs from
# a significance test as $n$ grows.

# %% [markdown] tags=["written"]
# The least-squares loading is $z/n$, with standard error $1/\sqrt n$, so it lies $t = z / \sqrt n$
# standard errors from zero. Setting $F_j = (1 - \pi)/\pi$ gives
#
# $$
# t^2 = \frac{1 + \tau^2 n}{\tau^2 n}
#   \Bigl( 2\log\frac{1 - \pi}{\pi} + \log(1 + \tau^2 n) \Bigr) .
# $$
#
# A significance test keeps one bar for every $n$, and so keeps its rate of false positives. This
# bar rises like $\sqrt{\log n}$, and the false positives die out.


# %% tags=["answer"]
def evidence_needed(n, slab, inclusion):
    """The number of standard errors. `slab` is τ², and `inclusion` is π, below one half."""
    # BEGIN SOLUTION
    spread = 1 + slab * n
    charge = np.log(np.sqrt(spread) * (1 - inclusion) / inclusion)
    return np.sqrt(2 * charge * spread / (slab * n))
    # END SOLUTION


# %% tags=["trial"]
for size in (20, 200, 2000, 200_000):
    print(f"n = {size:6}: {evidence_needed(size, 1.0, 0.05):.2f} standard errors")

# %% tags=["check"]
from omicsfit.coursework.multiview import check_evidence_needed

check_evidence_needed(evidence_needed, seed)

# %% [markdown] exercise="bip-inference-pooling"
# ### Investigation: what a correlation hides
#
# Write `disagreement`, which compares chains' MPPs in two ways: by the paper's check, and by the
# number of features that some chains select and others do not. Try it on two invented chains that
# flatly contradict each other on a few features, and on this chapter's fits. In words: how many
# contradictions does a correlation of 0.97 allow? What would you report if chains disagree?


# %% tags=["answer"]
def disagreement(mpp):
    """The lowest correlation between two columns (chains), and the number of disputed rows."""
    # BEGIN SOLUTION
    selected = mpp > 0.5
    with np.errstate(invalid="ignore"):  # a chain with no variation has no correlation
        return np.corrcoef(mpp.T).min(), np.sum(selected.any(axis=1) & ~selected.all(axis=1))
    # END SOLUTION


# %% tags=["trial"]
examples = {f"Invented, {k}": 1.0 * (np.arange(500)[:, None] < [100, 100 - k]) for k in (2, 4, 8)}
examples |= {name: fit.chain_inclusion_["view1: features"].to_numpy() for name, fit in fits.items()}
for name, mpp in examples.items():
    print("{}: correlation {:.3f}, with {} disputed".format(name, *disagreement(mpp)))

# %% tags=["check"]
from omicsfit.coursework.multiview import check_disagreement

check_disagreement(disagreement, seed)

# %% [markdown] tags=["written"]
# Four, when 100 of 500 features are selected. The correlation is carried by the many easy features,
# and a few flat contradictions hardly move it. That is why `agreement_` gives the largest
# difference as well. If chains miss components, a feature that only one chain finds may well be
# real, and averaging can lose it. Report the disputed features as such, and then find
# {doc}`a better start <bip-beyond>`.
