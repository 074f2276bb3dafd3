name: dist
description: Installs cargo-dist, and names the repository from which the installers and cargo-binstall download.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        curl --proto '=https' -fsSL https://github.com/axodotdev/cargo-dist/releases/download/v0.34.0/cargo-dist-installer.sh | sh
        perl -pi -e 's|^\[package\]|[package]\nrepository = "$ENV{GITHUB_SERVER_URL}/$ENV{GITHUB_REPOSITORY}"|' apps/cli/Cargo.toml
