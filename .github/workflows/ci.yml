name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: make test
    uses: ./.github/workflows/make.yml
    with:
      target: test

  installed:
    name: check ${{ matrix.shard }}/2 from a wheel
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      # Later releases than the oldest that we support, which make.yml uses.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "21"
      - run: pip wheel --no-deps --wheel-dir dist . && pip install dist/*.whl
      - run: pgspec check --shard ${{ matrix.shard }}/2
        working-directory: ${{ runner.temp }}
