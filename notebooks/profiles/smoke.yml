# For tests: every cell runs, on as little as it can. The numbers mean nothing.
lasso-method: {n: 60, p: 30}
lasso-example: {cohort_size: 200, null_snps: 40, sample_size: 120, replicates: 2, residuals: [-5, 5]}
lasso-simulation:
  replicates: 2
  variation_replicates: 1
  other_cohorts: 1
  other_replicates: 2
  cohort_size: 200
  sample_size: 80
  null_snps: 20
lasso-real-data:
  genes: [APOBEC3B]
  proteins: []
  metabolites: [HDL]
  repeats: 1
  window: 20000
  survey_step: 100
  gene_step: 250
lasso-beyond: {replicates: 1, n: 100, p: 20, units: [0.01, 1], wrong_codes: [2, 99]}
rrr-method: {case: 2, rotations: 2}
rrr-tuning: {replicates: 1, log_replicates: 1, max_rank: 2}
rrr-simulation: {replicates: 1, correlations: [0.1], noise_correlations: [0.1]}
rrr-application:
  n_snps: 150
  methods: [SPLS, CISRRR, One at a time]  # SPLS always selects some SNPs
  n_bootstraps: 2
  top: 5
  sizes: [120]
  replicates: 2
rrr-beyond:
  {replicates: 1, correlations: [0.5], rivals: [SARRS], limit_replicates: 1, supports: [5], signals: [0.3]}
bip-model: {"n": 40, prior_draws: 500, n_draws: 20}
bip-inference:
  test_batches: 1
  batch_size: 5
  n_draws: 20
  n_burn: 10
  chain_replicates: 1
  sensitivity_replicates: 1
bip-simulation:
  designs: ["1.3"]
  replicates: 1
  "n": 40
  p: 110
  n_draws: 20
  n_burn: 10
  ccareg_etas: 2
  ccareg_folds: 2
  scrambled_shares: [1.0]
bip-application:
  splits: 1
  n_pathways: 3
  n_mice: 80
  n_snps: 40
  default_draws: 20
  n_draws: 20
  n_burn: 10
  ccareg_etas: 2
  ccareg_folds: 2
bip-beyond:
  "n": 60
  p: 110
  designs: ["1.3"]
  replicates: 1
  extension_replicates: 1
  n_draws: 20
  n_burn: 10
  published_draws: 20
cohort-score: {example_genes: 3}
cohort-predict: {example_step: 300, window: 50000}
cohort-reduced-rank: {example_snps: 40, example_rank: 1, example_halves: 2, n_folds: 2}
cohort-multiview: {example_draws: 10, n_components: 3, max_features: 30, n_folds: 2}
which-method: {n_mice: 120, n_snps: 10, n_folds: 2, ranks: [1], n_draws: 10}
