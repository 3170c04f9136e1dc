# The papers' full designs.
lasso-example:
  replicates: 50
  residuals: [-5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5]
lasso-simulation:
  {replicates: 100, variation_replicates: 100, other_cohorts: 6, other_replicates: 40}
lasso-real-data: {repeats: 50, variation_repeats: 50, gene_step: 1}
lasso-beyond: {replicates: 100}
rrr-method: {rotations: 200}
rrr-tuning:
  {replicates: 50, log_replicates: 10, correlations: [0.1, 0.5, 0.9], strengths: [weak, strong]}
rrr-simulation: {replicates: 50, strengths: [weak, strong], noise_correlations: [0.1, 0.5, 0.9]}
rrr-application:
  methods: [CISRRR, SARRS, SiER, SPLS, remMap, SRRR, One at a time, Our default]
  n_bootstraps: 50
  replicates: 1000
rrr-beyond:
  replicates: 50
  strengths: [weak, strong]
  rivals: [SiER, remMap, SARRS, SPLS, SRRR, "remMap, scaled grid"]
  limit_replicates: 20
  supports: [5, 10, 15, 20, 25, 35, 50]
bip-inference:
  test_batches: 5
  batch_size: 2000
  n_draws: 50000
  n_burn: 15000
  chain_replicates: 3
  sensitivity_replicates: 3
bip-simulation:
  designs: ["1.1", "1.2", "1.3", "1.4", "1.5", "2.1", "2.2", "3.1", "3.2"]
  replicates: 20
  n_draws: 50000
  n_burn: 15000
  ccareg_etas: 10
  ccareg_folds: 10
bip-application:
  splits: 20
  n_draws: 50000
  n_burn: 15000
  ccareg_etas: 10
  ccareg_folds: 10
  default_draws: 2000
bip-beyond:
  designs: ["1.1", "1.2", "1.3", "1.4", "1.5", "2.1", "2.2", "3.1", "3.2", "null"]
  other_groups: [decoys, half wrong, wrong, none]
  replicates: 10
  extension_replicates: 10
  n_draws: 1000
  n_burn: 500
  published_draws: 5000
cohort-predict: {example_step: 1}
cohort-reduced-rank: {example_snps: 2000, example_rank: 10, example_halves: 50}
cohort-multiview: {example_chains: 4, example_draws: 2000}
which-method: {n_snps: 1000, n_chains: 2, n_draws: 800}
