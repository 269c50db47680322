format: jb-book
root: notebooks/intro
parts:
  - caption: Validating a model
    numbered: 1
    chapters:
      - file: notebooks/01_noise
      - file: notebooks/02_data
      - file: notebooks/03_selection
      - file: notebooks/04_validators
      - file: notebooks/05_curves
      - file: notebooks/06_beyond
      - file: notebooks/07_scorecard
  - caption: Selecting features
    numbered: 1
    chapters:
      - file: notebooks/08_qvt
      - file: notebooks/09_benchmarks
      - file: notebooks/10_controls
  - caption: Your own study
    numbered: 1
    chapters:
      - file: notebooks/11_intervals
      - file: notebooks/12_forecasts
      - file: notebooks/13_study
  - caption: Choosing a model
    numbered: 1
    chapters:
      - file: notebooks/14_tuning
      - file: notebooks/15_models
  - caption: Real data
    numbered: 1
    chapters:
      - file: notebooks/16_confounding
      - file: notebooks/17_real_data
  - caption: Using the book
    chapters:
      - file: book/assess
      - file: book/reporting
      - file: book/covariates
      - file: book/external
      - file: book/compare
      - file: book/plan
      - file: book/rerun
      - file: book/teaching
      - file: book/grading
  - caption: Reference
    chapters:
      - file: notebooks/choices_larracy
      - file: book/choices-qvt
      - file: notebooks/performance
      - file: book/reference
      - file: book/glossary
      - file: book/bibliography
