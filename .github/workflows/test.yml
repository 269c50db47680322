name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest] # The last is Apple silicon.
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      OMP_NUM_THREADS: 1
      OPENBLAS_NUM_THREADS: 1
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements.lock
      - run: python -m pip install --no-deps -r requirements.lock -e .
      - run: ruff check && ruff format --check && mypy
        if: runner.os == 'Linux'
      - run: smallval book
      # The committed outputs are from Linux, and another system's rounding can change a digit.
      - run: pytest -n auto notebooks
        if: runner.os == 'Linux'
      # The package names each file's encoding, as the build above shows. Tests rely on UTF-8.
      - run: pytest -n auto tests smallval
        env:
          PYTHONUTF8: 1
          SMALLVAL_SITE: _build/html
