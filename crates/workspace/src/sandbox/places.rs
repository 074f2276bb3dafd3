//! Where toolchains cache, and where credentials are usually kept.

use std::path::{Path, PathBuf};

use crate::Shell;

/// A program, the variable that moves its cache, and where that is otherwise.
/// `%` is the user's cache folder. A folder that holds programs or settings is never listed: they run outside too.
const CACHES: &[(&str, &str, &str)] = &[
    ("go", "GOCACHE", "%/go-build"),
    ("go", "GOMODCACHE", "$GOPATH/pkg/mod"),
    ("go", "", "$GOPATH/pkg/sumdb"),
    ("cargo", "", "$CARGO_HOME/registry"),
    ("cargo", "", "$CARGO_HOME/git"),
    ("npm", "npm_config_cache", "~/.npm"),
    ("yarn", "YARN_CACHE_FOLDER", "%/yarn"),
    ("yarn", "", "~/.yarn/berry"),
    ("pnpm", "", "~/.local/share/pnpm/store"),
    ("pnpm", "", "%/pnpm"),
    ("bun", "", "~/.bun/install/cache"),
    ("deno", "DENO_DIR", "%/deno"),
    ("python3", "PIP_CACHE_DIR", "%/pip"),
    ("uv", "UV_CACHE_DIR", "%/uv"),
    ("tox", "VIRTUALENV_OVERRIDE_APP_DATA", "%/virtualenv"),
    ("tox", "", "~/.local/share/virtualenv"),
    ("poetry", "POETRY_CACHE_DIR", "%/pypoetry"),
    ("mvn", "", "~/.m2/repository"),
    ("gradle", "", "$GRADLE_USER_HOME/caches"),
    ("gradle", "", "$GRADLE_USER_HOME/daemon"),
    ("gradle", "", "$GRADLE_USER_HOME/native"),
    ("gradle", "", "$GRADLE_USER_HOME/notifications"),
    ("gradle", "", "$GRADLE_USER_HOME/workers"),
    ("gradle", "", "$GRADLE_USER_HOME/.tmp"),
    ("ccache", "CCACHE_DIR", "%/ccache"),
    ("sccache", "SCCACHE_DIR", "%/sccache"),
];
/// Without these, cargo cannot lock its cache against another cargo.
const CARGO_LOCKS: [&str; 2] = ["$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate"];
const USUAL_HOMES: &[(&str, &str)] =
    &[("CARGO_HOME", "~/.cargo"), ("GOPATH", "~/go"), ("GRADLE_USER_HOME", "~/.gradle")];
const DEVICES: &str = "null zero full random urandom tty ptmx pts shm";
const CREDENTIALS: &str = "~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.kube ~/.docker ~/.netrc ~/.git-credentials ~/.pypirc \
    ~/.pgpass ~/.vault-token ~/.terraform.d ~/.password-store ~/.local/share/keyrings ~/Library/Keychains \
    ~/.config/gcloud ~/.config/gh ~/.config/git/credentials ~/.config/op ~/.config/rclone \
    ~/.mozilla ~/.config/google-chrome ~/.config/chromium ~/.cache/huggingface/token \
    $CARGO_HOME/credentials $CARGO_HOME/credentials.toml \
    ~/.env ~/.bashrc ~/.bash_profile ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.config/fish \
    ~/.bash_history ~/.zsh_history /etc/shadow /run/secrets";

/// Those of the programs that are installed. A command could not create them, so they are created here.
pub(super) fn caches(shell: &Shell) -> impl Iterator<Item = PathBuf> {
    let installed = CACHES.iter().filter(|(program, ..)| shell.find(program).is_some());
    let folders =
        installed.filter_map(|(_, variable, usual)| set(shell, variable).or_else(|| expand(shell, usual)));
    let locks = CARGO_LOCKS.into_iter().filter_map(|lock| expand(shell, lock));
    folders.inspect(|folder| _ = std::fs::create_dir_all(folder)).chain(locks)
}

pub(super) fn devices() -> impl Iterator<Item = PathBuf> {
    DEVICES.split(' ').map(|name| Path::new("/dev").join(name))
}

pub(super) fn credentials(shell: &Shell) -> impl Iterator<Item = PathBuf> {
    CREDENTIALS.split_whitespace().filter_map(|place| expand(shell, place))
}

fn set(shell: &Shell, variable: &str) -> Option<PathBuf> {
    std::env::split_paths(shell.variable(variable)?).next().filter(|path| path.is_absolute())
}

fn expand(shell: &Shell, place: &str) -> Option<PathBuf> {
    let (start, rest) = place.split_once('/')?;
    let base = match start {
        "" => PathBuf::from("/"),
        "~" => set(shell, "HOME")?,
        "%" if cfg!(target_os = "macos") => expand(shell, "~/Library/Caches")?,
        "%" => set(shell, "XDG_CACHE_HOME").or_else(|| expand(shell, "~/.cache"))?,
        _ => {
            let (variable, usual) = USUAL_HOMES.iter().find(|(name, _)| *name == &start[1..])?;
            set(shell, variable).or_else(|| expand(shell, usual))?
        }
    };
    Some(base.join(rest))
}
