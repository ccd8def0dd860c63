name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022, macos-15]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
        with:
          # `cargo xtask released` takes the last release's programs from the history.
          fetch-depth: 0
      - uses: ./.github/actions/set-up
      - run: cargo xtask test
      - if: runner.os == 'Linux'
        run: cargo xtask released
      - run: cargo xtask package --verify
      # Only this runner can link the MSVC build's DLL.
      - if: runner.os == 'Windows'
        uses: actions/upload-artifact@v4
        with:
          name: msvc
          path: dist/*-msvc.zip
          if-no-files-found: error

  full:
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    container: rust:bookworm
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: |
          apt-get update
          apt-get install --yes --no-install-recommends python3-pip
          rustup component add clippy rustfmt rust-src
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run --full

  release:
    if: github.ref_type == 'tag'
    needs: [test, full]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      # The runner sets ANDROID_NDK_HOME, so Android gets its shared library too.
      - run: cargo xtask package --all --verify
      - name: Check the version against the tag, and that Android has its plugin
        run: |
          tar --list --file "dist/com.ambit.core-${GITHUB_REF_NAME#v}.tgz" package/Plugins/Android/libambit.so
          unzip -l dist/ambit-godot-*.zip addons/ambit/bin/android.arm64/libambit_godot.so
      - name: Replace the MSVC SDK with the one that has a DLL
        uses: actions/download-artifact@v4
        with:
          name: msvc
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
        env:
          GH_TOKEN: ${{ github.token }}
