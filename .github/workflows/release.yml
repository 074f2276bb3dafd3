name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - name: Pack the archive
        run: |
          name="divvy-$GITHUB_REF_NAME-$(rustc --print host-tuple)"
          scripts/pack "$name" --release
          test "divvy ${GITHUB_REF_NAME#v}" = "$("$name/divvy" --version)"
          cp -r README.md LICENSE-* docs "$name"
          tar czf "$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: "*.tar.gz"

  desktop:
    strategy:
      matrix:
        os: [ubuntu-22.04, macos-latest, windows-latest]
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
      - run: cargo publish --workspace --locked
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
          path: assets
      - run: gh release create "$GITHUB_REF_NAME" assets/* --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
