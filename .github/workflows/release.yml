name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  # llama.cpp's own least version. Rust's default is older.
  MACOSX_DEPLOYMENT_TARGET: "13.3"
  # Else llama.cpp links any OpenSSL that it finds, for downloads that divvy does itself.
  CMAKE_DISABLE_FIND_PACKAGE_OpenSSL: "ON"

jobs:
  build:
    strategy:
      matrix:
        include:
          # The containers have glibc 2.28.
          - { target: x86_64-unknown-linux-gnu, os: ubuntu-24.04, container: quay.io/pypa/manylinux_2_28_x86_64 }
          - { target: aarch64-unknown-linux-gnu, os: ubuntu-24.04-arm, container: quay.io/pypa/manylinux_2_28_aarch64 }
          - { target: aarch64-apple-darwin, os: macos-15 }
          - { target: x86_64-apple-darwin, os: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, os: windows-2025 }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - if: matrix.container
        run: |
          dnf install -y clang-devel
          curl --proto '=https' -fsSL https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >> "$GITHUB_PATH"
      - uses: ./.github/actions/dist
      - run: dist build --tag "$GITHUB_REF_NAME" --artifacts local --target ${{ matrix.target }} --output-format json > manifest.json
      - run: mv manifest.json target/distrib/${{ matrix.target }}-dist-manifest.json
      - run: pipx run maturin build --target ${{ matrix.target }} --out target/distrib
      - uses: actions/upload-artifact@v4
        with:
          name: build-${{ matrix.target }}
          path: |
            target/distrib/*.*
            !target/distrib/*/*

  desktop:
    strategy:
      matrix:
        os: [ubuntu-24.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
        working-directory: apps/desktop
    steps:
      - uses: actions/checkout@v5
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y libwebkit2gtk-4.1-dev
      - run: npx --yes @tauri-apps/cli@2 build
      - run: mkdir -p ../../bundles && find target/release/bundle -maxdepth 2 \( -name '*.deb' -o -name '*.dmg' -o -name '*.exe' \) -exec cp {} ../../bundles \;
      - uses: actions/upload-artifact@v4
        with:
          name: desktop-${{ matrix.os }}
          path: bundles

  publish:
    needs: [build, desktop]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/dist
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
          path: target/distrib
      - name: Make the installers and the npm package
        run: dist build --tag "$GITHUB_REF_NAME" --artifacts global
      - run: rm target/distrib/*-dist-manifest.json
      - run: find target/distrib -maxdepth 1 -type f -exec gh release create "$GITHUB_REF_NAME" --generate-notes {} +
        env:
          GH_TOKEN: ${{ github.token }}

  # A job of its own, which can be run again by itself. The first time, it takes about two hours.
  crates:
    needs: publish
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/dist
      - run: scripts/publish
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
