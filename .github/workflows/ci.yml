name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, make test-s3-all, make test-spark, make test-polars]
    steps:
      - uses: actions/checkout@v5
        with:
          # .ci/run builds the release from the history.
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: "17"
          cache: maven
      - run: ${{ matrix.command }}

  fresh-environments:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        with:
          # The last one is the default.
          python-version: |
            3.10
            3.13
            3.11
      - run: make test-packages

  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: x86_64}
          - {runner: ubuntu-24.04-arm, arch: aarch64}
    runs-on: ${{ matrix.runner }}
    # A wheel needs at most the glibc that it was built on.
    container: quay.io/pypa/manylinux_2_28_${{ matrix.arch }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Build the sdist, and the wheel from it
        run: |
          /opt/python/cp313-cp313/bin/python -m venv /tmp/venv
          /tmp/venv/bin/pip install build
          /tmp/venv/bin/python -m build
      - name: Check the wheel
        run: |
          auditwheel show dist/*manylinux*.whl
          /tmp/venv/bin/pip install dist/*.whl
          /tmp/venv/bin/python tests/packaging/main_job.py /tmp/warehouse/shop.db/orders
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.arch }}
          path: dist/
          if-no-files-found: error

  macos-wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {runner: macos-15, arch: arm64}
          - {runner: macos-15-intel, arch: x86_64}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Build the wheel
        run: |
          python -m venv /tmp/venv
          /tmp/venv/bin/pip install build
          /tmp/venv/bin/python -m build --wheel
      - name: Check the wheel
        run: |
          /tmp/venv/bin/pip install dist/*.whl
          /tmp/venv/bin/python tests/packaging/main_job.py /tmp/warehouse/shop.db/orders
      - name: Check the C library
        run: |
          make install PREFIX=/tmp/prefix
          export PKG_CONFIG_PATH=/tmp/prefix/lib/pkgconfig
          pkg-config --cflags --libs paimonidx | xargs cc examples/stock.c -o /tmp/stock
          /tmp/stock /tmp/warehouse/shop.db/stock
      - uses: actions/upload-artifact@v4
        with:
          name: packages-macos-${{ matrix.arch }}
          path: dist/
          if-no-files-found: error
