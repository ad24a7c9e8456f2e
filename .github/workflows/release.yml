# Builds and tries the wheels and the archive of each platform. A tag also makes a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.tag }}
    runs-on: ${{ matrix.runner }}
    # libtorch needs glibc 2.28, so nothing is gained by building for an older one.
    container: ${{ startsWith(matrix.tag, 'manylinux') && format('quay.io/pypa/{0}', matrix.tag) || '' }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, tag: manylinux_2_28_x86_64, python: python3.10 }
          - { runner: ubuntu-24.04-arm, tag: manylinux_2_28_aarch64, python: python3.10 }
          - { runner: macos-15, tag: macosx_11_0_arm64, python: python }
          - { runner: macos-15-intel, tag: macosx_10_12_x86_64, python: python }
          - { runner: windows-2025, tag: win_amd64, python: python }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: dtolnay/rust-toolchain@1.95.0
      - if: runner.os != 'Linux'
        uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build and smoke-test
        shell: bash
        run: scripts/release.sh "$TAG"
        env:
          TAG: ${{ matrix.tag }}
          PYTHON: ${{ matrix.python }}
          # aws-lc would otherwise need NASM on Windows.
          AWS_LC_SYS_PREBUILT_NASM: "1"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.tag }}
          path: dist/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." dist/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
