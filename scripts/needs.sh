# shellcheck shell=bash
# Finds what a machine lacks, says so, and installs it. The other scripts here source this file.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=$PWD/target/ci
export PATH=$tools/python/bin:$PATH
missing=()

has() { command -v "$1" >/dev/null; }
is_mac() { [ "$(uname)" = Darwin ]; }

# A program, and its package in Debian and in Homebrew.
need() {
    has "$1" && return
    if is_mac; then missing+=("${3:-$2}"); else missing+=("$2"); fi
}

agree() {
    local answer=
    [ -t 0 ] && read -r -p "$1 [y/N] " answer
    [[ $answer == [yY]* ]]
}

install_missing() {
    [ ${#missing[@]} = 0 ] && return
    local install="apt-get update -q && apt-get install -y -q --no-install-recommends ${missing[*]}"
    echo "divvy needs these packages: ${missing[*]}" >&2
    if is_mac && has brew; then
        brew install "${missing[@]}"
    elif ! has apt-get; then
        echo "Install them with Homebrew or your system's package manager, and run this again." >&2
        exit 1
    elif [ "$(id -u)" = 0 ]; then
        sh -c "$install"
    elif has sudo && { [ -n "${CI:-}" ] || agree "Install them as root, with sudo?"; }; then
        sudo sh -c "$install"
    else
        echo "Run this as root, and try again: $install" >&2
        exit 1
    fi
    missing=()
}

# llama.cpp is C++, and its bindings are made with libclang. Apple's command line tools have both.
need_to_build() {
    need cmake cmake
    if ! is_mac; then
        need c++ g++
        need make make
        [[ -n ${LIBCLANG_PATH:-} || $(/sbin/ldconfig -p) =~ libclang(-[0-9]+)?\.so ]] || missing+=(libclang-dev)
    elif ! xcode-select -p >/dev/null; then
        echo "divvy needs Apple's command line tools. Install them with xcode-select --install, and run this again." >&2
        exit 1
    fi
}

need_to_test() {
    need_to_build
    need go golang-go go
    need node nodejs node
    need npm npm node
    need git git
    need ps procps
    if is_mac; then need python3 python; else python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv); fi
}

install_pytest() {
    python3 -m pytest --version >/dev/null 2>&1 && return
    echo "divvy's tests need pytest, which goes into $tools/python." >&2
    python3 -m venv "$tools/python"
    "$tools/python/bin/pip" install -q pytest
    hash -r
}
