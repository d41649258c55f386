name: Weekly

on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test-full:
    name: make test-full
    uses: ./.github/workflows/make.yml
    with:
      target: test-full

  weaken:
    name: make weaken
    uses: ./.github/workflows/make.yml
    with:
      target: weaken

  deep:
    name: make deep ${{ matrix.shard }}/4
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    uses: ./.github/workflows/make.yml
    with:
      target: deep
      shard: ${{ matrix.shard }}/4
