# For conda and Binder. From the top of a checkout: conda env create -f environment.yml
name: smallval
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - pip:
      - -r requirements.lock
      - -e .
