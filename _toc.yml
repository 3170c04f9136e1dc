format: jb-book
root: book/intro
parts:
  - caption: Before you start
    chapters:
      - file: book/chapters/primer
      - file: book/notation
      - file: book/guide
      - file: book/instructors
  - caption: "Part I: The robust Huber-LASSO"
    numbered: 2
    chapters:
      - file: book/chapters/lasso-method
      - file: book/chapters/lasso-example
      - file: book/chapters/lasso-simulation
      - file: book/chapters/lasso-real-data
      - file: book/chapters/lasso-beyond
  - caption: "Part II: Sparse reduced-rank regression"
    numbered: 2
    chapters:
      - file: book/chapters/rrr-method
      - file: book/chapters/rrr-tuning
      - file: book/chapters/rrr-simulation
      - file: book/chapters/rrr-application
      - file: book/chapters/rrr-beyond
  - caption: "Part III: Bayesian integration of several views"
    numbered: 2
    chapters:
      - file: book/chapters/bip-model
      - file: book/chapters/bip-inference
      - file: book/chapters/bip-simulation
      - file: book/chapters/bip-application
      - file: book/chapters/bip-beyond
  - caption: "Part IV: Your own cohort"
    numbered: 2
    chapters:
      - file: book/chapters/cohort-predict
      - file: book/chapters/cohort-score
      - file: book/chapters/cohort-reduced-rank
      - file: book/chapters/cohort-multiview
  - caption: Closing
    numbered: 2
    chapters:
      - file: book/chapters/which-method
      - file: book/scorecard
  - caption: Reference
    chapters:
      - file: book/inputs
      - file: book/outputs
      - file: book/models
      - file: book/scale
      - file: book/glossary
      - file: book/papers
      - file: book/performance
      - file: book/api
        sections:
          - glob: book/api/*
      - file: book/extending
      - file: book/references
      - file: book/colophon
