# The runner's own engine answers, so these tests use the real Docker Hub and NodeSource.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        target: [test, test-slow]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0 # a test builds an image with the released commit
      - run: .github/prepare-runner
      - name: Install a registry, QEMU and Podman
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq docker-registry qemu-user-static
          # The runner may have its own Podman in /usr/local, and two versions do not mix.
          command -v podman || sudo apt-get install -y -qq podman
          podman --version
      - run: make "$TARGET"
        env:
          TARGET: ${{ matrix.target }}
