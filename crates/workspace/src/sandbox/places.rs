//! What toolchains need under the home folder, and where credentials are usually kept.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Environment;

const USUAL_HOMES: &[(&str, &str)] = &[
    ("CARGO_HOME", "~/.cargo"),
    ("GOPATH", "~/go"),
    ("GOMODCACHE", "$GOPATH/pkg/mod"),
    ("GRADLE_USER_HOME", "~/.gradle"),
    ("PNPM_HOME", if cfg!(target_os = "macos") { "~/Library/pnpm" } else { "$XDG_DATA_HOME/pnpm" }),
    ("XDG_CACHE_HOME", "~/.cache"),
    ("XDG_CONFIG_HOME", "~/.config"),
    ("XDG_DATA_HOME", "~/.local/share"),
];
const TOOLCHAINS: &str = "$CARGO_HOME/ ~/.rustup $GOPATH/ ~/sdk ~/.pyenv ~/.local/bin ~/.local/lib ~/.local/pipx \
    ~/.virtualenvs ~/.conda/envs ~/.nvm ~/.volta ~/.fnm ~/.bun ~/.deno ~/.npm-global ~/.node_modules ~/.yarn $PNPM_HOME/ \
    ~/.sdkman ~/.jdks ~/.rbenv ~/.rvm ~/.gem/ruby ~/.asdf ~/.nix-profile ~/.dotnet ~/.nuget/packages ~/.ghcup ~/.opam \
    ~/Library/Python ~/Library/Java ~/Library/Developer ~/.cmake ~/.agents/skills ~/.config/mise ~/.config/ruff \
    ~/.config/git/ignore ~/.config/git/attributes ~/.gitignore_global ~/.local/state/mise \
    $XDG_DATA_HOME/uv/python $XDG_DATA_HOME/uv/tools $XDG_DATA_HOME/pipx $XDG_DATA_HOME/mise $XDG_DATA_HOME/fnm \
    $XDG_DATA_HOME/virtualenvs $XDG_DATA_HOME/pypoetry $XDG_DATA_HOME/hatch $XDG_DATA_HOME/pdm $XDG_DATA_HOME/gem \
    %/ms-playwright %/puppeteer %/Cypress %/huggingface/hub %/torch %/pyright-python ~/nltk_data";
/// Tools look for these in each folder above a project, and stop if one is there and cannot be read.
const LOOKED_FOR: &str = ".editorconfig .gitignore .tool-versions .python-version .nvmrc .node-version .prettierrc \
    .eslintrc.json .flake8 .mypy.ini ruff.toml .ruff.toml rustfmt.toml .rustfmt.toml rust-toolchain.toml package.json \
    tsconfig.json pyproject.toml setup.cfg pytest.ini tox.ini Cargo.toml go.work go.mod node_modules";
/// A variable whose name ends so names a place of some tool's.
const PLACE_ENDINGS: &[&str] =
    &["PATH", "_HOME", "ROOT", "_DIR", "_PREFIX", "_ENV", "_CERTS", "CERT_FILE", "_BUNDLE", "CAINFO"];
const DATABASE_SOCKETS: &str =
    "/run/postgresql /run/mysqld /run/redis /var/lib/mysql/mysql.sock /tmp/mysql.sock /tmp/.s.PGSQL.5432";
const DEVICES: &str = "null zero full random urandom tty ptmx pts shm";
const CREDENTIALS: &str = "~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.kube ~/.docker ~/.netrc ~/.git-credentials ~/.pypirc \
    ~/.pgpass ~/.vault-token ~/.terraform.d ~/.password-store ~/.local/share/keyrings ~/Library/Keychains \
    ~/.config/gcloud ~/.config/gh ~/.config/git/credentials ~/.config/op ~/.config/rclone \
    ~/.mozilla ~/.config/google-chrome ~/.config/chromium ~/.cache/huggingface/token \
    $CARGO_HOME/credentials $CARGO_HOME/credentials.toml \
    ~/.env ~/.bashrc ~/.bash_profile ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.config/fish \
    ~/.bash_history ~/.zsh_history /etc/shadow /run/secrets \
    /run/docker.sock /run/podman /run/containerd $XDG_RUNTIME_DIR/";

pub(super) fn devices() -> impl Iterator<Item = PathBuf> {
    DEVICES.split(' ').map(|name| Path::new("/dev").join(name))
}

pub(super) fn database_sockets() -> Vec<PathBuf> {
    DATABASE_SOCKETS.split(' ').flat_map(dunce::canonicalize).collect()
}

pub(super) fn credentials(environment: &Environment) -> impl Iterator<Item = PathBuf> {
    CREDENTIALS.split_whitespace().filter_map(|place| expand(environment, place))
}

/// The toolchains, what variables and the project's manifests point at, and the repository that holds the workspace.
pub(super) fn needed(environment: &Environment) -> Vec<PathBuf> {
    let (workspace, home) = (environment.workspace(), expand(environment, "~/").unwrap_or_default());
    let named = environment.environment().iter().filter(|(name, _)| {
        PLACE_ENDINGS.iter().any(|ending| name.ends_with(ending)) && !name.starts_with("XDG_")
    });
    let named = named.flat_map(|(_, value)| std::env::split_paths(value));
    // A program needs the libraries beside its folder.
    let installed = named.chain(environments(workspace)).flat_map(|path| {
        let whole =
            path.parent().filter(|_| path.ends_with("bin") || path.ends_with("shims")).map(Path::to_owned);
        [path].into_iter().chain(whole)
    });
    let above = workspace
        .ancestors()
        .skip(1)
        .flat_map(|folder| LOOKED_FOR.split_whitespace().map(|name| folder.join(name)));
    let all = TOOLCHAINS
        .split_whitespace()
        .filter_map(|place| expand(environment, place))
        .chain(installed)
        .chain(above);
    let all = all.chain(crate::hazard::paths_outside(workspace)).chain(crate::git::top_of(workspace));
    let is_broad =
        |path: &PathBuf| [".local", ".config", ".cache"].iter().any(|name| home.join(name).starts_with(path));
    all.filter(|path| path.is_absolute())
        .flat_map(dunce::canonicalize)
        .filter(|path| !is_broad(path))
        .collect()
}

/// The interpreter that the project's virtual environment was made from, and the code that is installed there in editable mode.
fn environments(workspace: &Path) -> Vec<PathBuf> {
    let entries =
        |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let files = [".venv", "venv"].map(|name| workspace.join(name)).into_iter().flat_map(|venv| {
        let sites = entries(venv.join("lib")).flat_map(move |version| entries(version.join("site-packages")));
        sites
            .filter(|file| file.extension().is_some_and(|ending| ending == "pth"))
            .chain([venv.join("pyvenv.cfg")])
    });
    let texts: Vec<String> = files.flat_map(fs::read_to_string).collect();
    texts.iter().flat_map(|text| text.lines()).map(|line| line.trim_start_matches("home = ").into()).collect()
}

pub(super) fn set(environment: &Environment, variable: &str) -> Option<PathBuf> {
    std::env::split_paths(environment.variable(variable)?).next().filter(|path| path.is_absolute())
}

/// `%` is the user's cache folder.
pub(super) fn expand(environment: &Environment, place: &str) -> Option<PathBuf> {
    let (start, rest) = place.split_once('/')?;
    let base = match start {
        "" => PathBuf::from("/"),
        "~" => set(environment, "HOME")?,
        "%" => expand(
            environment,
            if cfg!(target_os = "macos") { "~/Library/Caches" } else { "$XDG_CACHE_HOME/" },
        )?,
        _ => {
            let usual = USUAL_HOMES.iter().find(|(name, _)| *name == &start[1..]);
            set(environment, &start[1..]).or_else(|| expand(environment, usual?.1))?
        }
    };
    Some(if rest.is_empty() { base } else { base.join(rest) })
}
