build:
  Command: omicsfit book --profile paper --store
  Date: '2027-01-02'
  Profile: paper
  omicsfit: 0.1.0, commit 3e9858fe45bd
  Text and notebooks: As in that version
  Python: 3.11.7 (CPython)
  Libraries: arviz-stats 0.8.0, cvxpy 1.10.0, jupyter-book 1.0.4.post1, jupytext 1.19.8, matplotlib 3.11.2,
    numba 0.68.1, numpy 2.4.6, pandas 3.1.2, papermill 2.7.0, scikit-learn 1.9.1, scipy 1.17.1, seaborn
    0.13.2, statsmodels 0.15.0
  System: Linux, x86_64
  Processor: 'AMD EPYC; cores available: 2'
  Memory: 24 GiB
chapters:
  primer:
    code: 284d87d3031feaab1132a065ee1157ce
    parameters:
      seed: 1
      gene: PKDREJ
      window: 250000
  lasso-method:
    code: a760942af43d4a685f152ba682586fa7
    parameters:
      seed: 1
      n: 150
      p: 200
      c: 1.345
      alpha: 0.17
      outlier: 40.0
  lasso-example:
    code: 5206020a2400413f5566b79ec1019ef1
    parameters:
      seed: 1
      cohort_size: 3301
      null_snps: 1000
      sample_size: 500
      replicates: 50
      residuals:
      - -5.0
      - -4.0
      - -3.0
      - -2.0
      - -1.0
      - 0.0
      - 1.0
      - 2.0
      - 3.0
      - 4.0
      - 5.0
      scheduler: null
  lasso-simulation:
    code: e70f6ca2cabeda0181392dfc39d4f523
    parameters:
      seed: 1
      replicates: 100
      variation_replicates: 100
      other_cohorts: 6
      other_replicates: 40
      cohort_size: 3301
      sample_size: 500
      null_snps: 1000
      outlier: 5.0
      noise_df: 0.0
      standardize: false
      scheduler: null
  lasso-real-data:
    code: a9aa6cc9673fdfdbdeb339db684e8fba
    parameters:
      seed: 1
      genes:
      - DNAJB7
      - APOBEC3B
      - PKDREJ
      - ADA2
      proteins:
      - ALP
      metabolites:
      - HDL
      - LDL
      repeats: 50
      variation_repeats: 50
      window: 500000
      survey_step: 1
      gene_step: 1
      scheduler: null
  lasso-beyond:
    code: abd0941f06d92c3c054f93eeb62a5fee
    parameters:
      seed: 1
      replicates: 100
      n: 400
      p: 500
      heritability: 0.3
      units:
      - 0.01
      - 0.1
      - 1.0
      - 10.0
      - 100.0
      wrong_codes:
      - 2.0
      - 5.0
      - 9.0
      - 99.0
      scheduler: null
  rrr-method:
    code: bff9625ea40e23cdc396c8d9009268f2
    parameters:
      seed: 1
      case: 3
      share: 0.1
      rotations: 200
      plant_rank: 3
      held_out: 40
  rrr-tuning:
    code: b38a7d0c840ea3385a22ebefd8b20b66
    parameters:
      seed: 1
      replicates: 50
      log_replicates: 10
      correlations:
      - 0.1
      - 0.5
      - 0.9
      strengths:
      - weak
      - strong
      max_rank: 6
      scheduler: null
  rrr-simulation:
    code: 17700180e895455a6f2e9d47a219067f
    parameters:
      seed: 1
      replicates: 50
      correlations:
      - 0.1
      - 0.5
      - 0.9
      strengths:
      - weak
      - strong
      noise_correlations:
      - 0.1
      - 0.5
      - 0.9
      scheduler: null
  rrr-application:
    code: 049c70b9a2e51de97ede4df752d70e66
    parameters:
      seed: 1
      n_mice: 121
      per_sibship: 2
      n_snps: 1988
      rank: 2
      methods:
      - CISRRR
      - SARRS
      - SiER
      - SPLS
      - remMap
      - SRRR
      - One at a time
      - Our default
      n_bootstraps: 50
      top: 15
      sizes:
      - 120
      - 1200
      effect: 0.7
      replicates: 1000
      scheduler: null
  rrr-beyond:
    code: 150ecf980a280179e16e2681ef6046cb
    parameters:
      seed: 1
      replicates: 50
      correlations:
      - 0.1
      - 0.5
      - 0.9
      strengths:
      - weak
      - strong
      rivals:
      - SiER
      - remMap
      - SARRS
      - SPLS
      - SRRR
      - remMap, scaled grid
      limit_replicates: 20
      supports:
      - 5
      - 10
      - 15
      - 20
      - 25
      - 35
      - 50
      signals:
      - 0.03
      - 0.1
      - 0.3
      scheduler: null
  bip-model:
    code: 27a3aae4eb6885c8d8057a42beee3577
    parameters:
      seed: 3
      n: 200
      p: 40
      inclusion: 0.05
      prior_draws: 20000
      n_draws: 2000
  bip-inference:
    code: 66c509aa4758aa3f28f385d4e1789efe
    parameters:
      seed: 5
      test_batches: 5
      batch_size: 2000
      test_sweeps: 20
      n_draws: 50000
      n_burn: 15000
      chain_replicates: 3
      sensitivity_design: '1.3'
      sensitivity_replicates: 3
      scheduler: null
  bip-simulation:
    code: baceee7b460b67e44fb6a23729e9a08a
    parameters:
      seed: 2023
      designs:
      - '1.1'
      - '1.2'
      - '1.3'
      - '1.4'
      - '1.5'
      - '2.1'
      - '2.2'
      - '3.1'
      - '3.2'
      replicates: 20
      n: 200
      p: 500
      n_draws: 50000
      n_burn: 15000
      ccareg_etas: 10
      ccareg_folds: 10
      wrong_group_designs:
      - '1.2'
      scrambled_shares:
      - 0.25
      - 1.0
      covariate_designs:
      - '1.1'
      scheduler: null
  bip-application:
    code: ca4e20837dcea930f33db33b896074e7
    parameters:
      seed: 2023
      splits: 20
      adrenal_views:
      - rna
      - mirna
      n_pathways: 25
      n_mice: 340
      n_snps: 400
      n_draws: 50000
      n_burn: 15000
      ccareg_etas: 10
      ccareg_folds: 10
      default_chains: 1
      default_draws: 2000
      scheduler: null
  bip-beyond:
    code: aa37ffd2db7237b2b4bfbeb06444ebe8
    parameters:
      seed: 7
      n: 200
      p: 500
      designs:
      - '1.1'
      - '1.2'
      - '1.3'
      - '1.4'
      - '1.5'
      - '2.1'
      - '2.2'
      - '3.1'
      - '3.2'
      - 'null'
      other_groups:
      - decoys
      - half wrong
      - wrong
      - none
      replicates: 10
      extension_replicates: 10
      n_chains: 1
      n_draws: 1000
      n_burn: 500
      published_draws: 5000
      missing_share: 0.5
      scheduler: null
  which-method:
    code: ca5db23ddaf45755b7fc782b365efba8
    parameters:
      seed: 1
      n_mice: 1181
      n_snps: 1000
      n_folds: 5
      wrong_share: 0.03
      wrong_factor: 2.0
      ranks:
      - 2
      - 5
      - 10
      n_chains: 2
      n_draws: 800
      scheduler: null
