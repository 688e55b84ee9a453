name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - run: bash .ci/run

  # From wheels alone, with the newest Python.
  systems:
    strategy:
      fail-fast: false
      matrix:
        system: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.x"
      - run: pip wheel --no-deps . && pip install --only-binary ":all:" "$(ls ridgevein-*.whl)[dev]"
      - run: ridgevein demo && ridgevein report runs/demo
      - run: pytest -q -n auto --dist loadfile tests/api tests/gallery tests/io/test_formats.py
        if: runner.os == 'Windows' # the other tests use links, modes and signals
      - run: pytest -q -n auto --dist loadfile
        if: runner.os != 'Windows'
