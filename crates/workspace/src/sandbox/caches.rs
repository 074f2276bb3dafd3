//! The folders outside a project in which its tools keep what they download and build.

use std::path::{Path, PathBuf};

use super::places::{expand, set};
use crate::Environment;

/// A program or a file of the project that needs it, the variable that moves it, and where it is otherwise.
const CACHES: &[(&str, &str, &str)] = &[
    ("go", "GOCACHE", "%/go-build"),
    ("go", "", "$GOMODCACHE/"),
    ("go", "", "$GOPATH/pkg/sumdb"),
    ("cargo", "", "$CARGO_HOME/registry"),
    ("cargo", "", "$CARGO_HOME/git"),
    ("npm", "npm_config_cache", "~/.npm"),
    ("corepack", "COREPACK_HOME", "~/.cache/node/corepack"),
    ("npm", "npm_package_config_node_gyp_devdir", "%/node-gyp"),
    ("yarn", "YARN_CACHE_FOLDER", "%/yarn"),
    ("yarn", "YARN_GLOBAL_FOLDER", "~/.yarn/berry"),
    ("pnpm", "", "$PNPM_HOME/store"),
    ("pnpm", "", "%/pnpm"),
    ("bun", "BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache"),
    ("deno", "DENO_DIR", "%/deno"),
    ("python3", "PIP_CACHE_DIR", "%/pip"),
    ("uv", "UV_CACHE_DIR", "$XDG_CACHE_HOME/uv"),
    ("tox", "VIRTUALENV_OVERRIDE_APP_DATA", "%/virtualenv"),
    ("tox", "", "~/.local/share/virtualenv"),
    ("poetry", "", "%/pypoetry"),
    (".pre-commit-config.yaml", "PRE_COMMIT_HOME", "$XDG_CACHE_HOME/pre-commit"),
    ("mvn mvnw", "", "~/.m2/repository"),
    ("mvnw", "MAVEN_USER_HOME", "~/.m2/wrapper"),
    ("gradle gradlew", "GRADLE_USER_HOME", "~/.gradle"),
    ("ccache", "CCACHE_DIR", "%/ccache"),
    ("sccache", "SCCACHE_DIR", "%/sccache"),
    ("golangci-lint", "GOLANGCI_LINT_CACHE", "%/golangci-lint"),
];
/// Without these, cargo cannot lock its cache against another cargo.
const CARGO_LOCKS: [&str; 2] = ["$CARGO_HOME/.package-cache", "$CARGO_HOME/.package-cache-mutate"];

/// Each with its variable, if it has one.
fn needed(environment: &Environment) -> impl Iterator<Item = (&'static str, PathBuf)> {
    let is_there =
        |sign: &str| environment.find(sign).is_some() || environment.workspace().join(sign).is_file();
    let needed = CACHES.iter().filter(move |(signs, ..)| signs.split(' ').any(is_there));
    needed.filter_map(|(_, variable, usual)| {
        Some((*variable, set(environment, variable).or_else(|| expand(environment, usual))?))
    })
}

/// A command could not create them, so they are created here.
pub(super) fn all(environment: &Environment) -> Vec<PathBuf> {
    let made = needed(environment)
        .map(|(_, folder)| folder)
        .filter(|folder| std::fs::create_dir_all(folder).is_ok());
    made.flat_map(dunce::canonicalize).filter(|folder| !folder.starts_with(environment.workspace())).collect()
}

/// Those that commands write at their usual place, and those that a variable moves under `own`.
/// With overlays, what they write at the usual place does not last beyond the run.
pub(super) fn placed(
    environment: &Environment,
    own: &Path,
    has_overlays: bool,
) -> (Vec<PathBuf>, Vec<(&'static str, PathBuf)>) {
    let (shared, moved): (Vec<_>, Vec<_>) =
        needed(environment).partition(|(variable, _)| has_overlays || variable.is_empty());
    let locks = CARGO_LOCKS.into_iter().filter_map(|lock| expand(environment, lock));
    let moved = moved.into_iter().map(|(variable, _)| (variable, own.join(variable.to_lowercase())));
    (
        shared
            .into_iter()
            .map(|(_, folder)| folder)
            .filter(|folder| !folder.starts_with(environment.workspace()))
            .chain(locks)
            .collect(),
        moved.filter(|(_, folder)| std::fs::create_dir_all(folder).is_ok()).collect(),
    )
}

/// pnpm would take a project on another mount for one on another disk, and refuse its packages as those of another store.
pub(super) fn pnpm_store(environment: &Environment) -> Vec<(String, String)> {
    let installed = std::fs::read_to_string(environment.workspace().join("node_modules/.modules.yaml"))
        .unwrap_or_default();
    let used = installed
        .lines()
        .find_map(|line| line.replace('"', "").trim().strip_prefix("storeDir:").map(str::to_owned));
    let used =
        used.and_then(|versioned| Some(Path::new(versioned.trim_matches([' ', ','])).parent()?.to_owned()));
    let has_pnpm = ["pnpm-lock.yaml", "pnpm-workspace.yaml"]
        .iter()
        .any(|name| environment.workspace().join(name).exists());
    let store = used.or_else(|| expand(environment, "$PNPM_HOME/store")).filter(|_| has_pnpm);
    let names = ["npm_config_store_dir", "pnpm_config_store_dir"];
    store
        .iter()
        .flat_map(|store| names.map(|name| (name.to_owned(), store.to_string_lossy().into_owned())))
        .collect()
}

/// pnpm keeps these in `/tmp`, whatever `TMPDIR` says.
pub(super) fn pnpm_locks(environment: &Environment) -> Option<PathBuf> {
    let folder = PathBuf::from(format!("/tmp/pnpm-store-operation-locks-{}", crate::platform::user_id()));
    environment.find("pnpm").and_then(|_| std::fs::create_dir_all(&folder).ok()).map(|()| folder)
}
