name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, platform: linux-x86_64 }
          - { runner: ubuntu-24.04-arm, platform: linux-arm64 }
          - { runner: windows-2022, platform: windows-x86_64 }
          - { runner: macos-14, platform: macos-arm64 }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.10
            3.11
            3.13
            3.12
      - run: python -m pip install --constraint requirements.txt uv ziglang cmake ninja
      - name: Build, and run the first tier of tests
        run: python tools/make_dist.py ${{ matrix.platform }} --test
      - name: Convert with each wheel
        run: |
          for version in 3.10 3.11 3.12 3.13; do
            run=(python -m uv run --isolated --no-project --no-index --find-links dist --with pt2c --python "$version")
            "${run[@]}" pt2c convert tests/archives/torch-2.14.1.pt2 -o command.onnx
            "${run[@]}" python -c 'import pt2c; pt2c.convert("tests/archives/torch-2.14.1.pt2", "module.onnx")'
            cmp command.onnx module.onnx
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist/pt2c*

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
