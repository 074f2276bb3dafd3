//! What commands may write, read and reach. The operating system enforces it.

mod bounds;
mod caches;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod mounts;
#[cfg(target_os = "linux")]
mod namespaces;
mod places;
mod proxy;
mod registries;
#[cfg(not(target_os = "linux"))]
mod seatbelt;
#[cfg(target_os = "linux")]
mod sockets;
mod tool_settings;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) use self::bounds::{Bounds, Purpose};
#[cfg(target_os = "linux")]
pub(crate) use self::landlock::{Cage, Keeper};
use self::proxy::Proxy;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::seatbelt::{Cage, Keeper};
use self::tool_settings::SecretSettings;
pub(crate) use self::tool_settings::settings_files;
use crate::Environment;

#[derive(Debug, Clone, Default)]
pub struct Sandbox {
    /// A folder for what commands write outside their project. They get a part of it as `TMPDIR`.
    pub scratch: PathBuf,
    /// Besides that, and the folder in which a command runs.
    pub writable: BTreeSet<PathBuf>,
    /// Under the home folder, besides what toolchains need.
    pub readable: Vec<PathBuf>,
    /// Besides the usual places of credentials.
    pub secret: Vec<PathBuf>,
    pub network: Network,
    /// Do without them, though the machine has them.
    pub without_namespaces: bool,
}

/// What commands can reach.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Any,
    /// The machine's loopback, the package registries that its tools are set up for, and these hosts.
    Registries(Vec<String>),
    /// Only a loopback of their own.
    None,
}

impl Sandbox {
    /// What this machine confines commands with, if anything.
    pub fn kind() -> Option<&'static str> {
        Keeper::kind()
    }

    /// Why commands cannot be given a network or a view of the files of their own here.
    pub fn namespace_fault() -> Option<String> {
        Keeper::namespace_fault()
    }
}

/// The hosts that commands have asked for in vain, in order.
#[derive(Debug, Clone, Default)]
pub(crate) struct RefusedHosts(Arc<Mutex<Vec<String>>>);

impl RefusedHosts {
    fn note(&self, host: String) {
        self.0.lock().push(host);
    }

    pub(crate) fn count(&self) -> usize {
        self.0.lock().len()
    }

    pub(crate) fn since(&self, count: usize) -> BTreeSet<String> {
        self.0.lock().iter().skip(count).cloned().collect()
    }
}

/// A sandbox in force, for all commands of one run.
pub(crate) struct Confinement {
    sandbox: Sandbox,
    pub(crate) keeper: Keeper,
    pub(crate) proxy: Option<Proxy>,
    pub(crate) refused: RefusedHosts,
    /// Of what is under it, only the `readable` may be read.
    home: Option<PathBuf>,
    secret_settings: Vec<SecretSettings>,
    /// The larger project that the workspace is a part of.
    enclosing: Option<PathBuf>,
}

impl Confinement {
    /// Also gives the variables that commands need for it.
    pub(crate) fn start(
        mut sandbox: Sandbox,
        environment: &Environment,
    ) -> io::Result<(Self, BTreeMap<String, String>)> {
        let [temporary, layers] = ["tmp", "layers"].map(|name| sandbox.scratch.join(name));
        for folder in [&temporary, &layers] {
            _ = crate::mirror::remove(folder);
            std::fs::create_dir_all(folder).map_err(crate::at(folder))?;
        }
        let (refused, text) = (RefusedHosts::default(), |path: &Path| path.to_string_lossy().into_owned());
        let keeper = Keeper::start(&sandbox, &layers, &caches::all(environment), &refused)?;
        let mut variables = BTreeMap::from([("TMPDIR".to_owned(), text(&temporary))]);
        let (shared, moved) =
            caches::placed(environment, &sandbox.scratch.join("caches"), keeper.has_overlays());
        variables.extend(moved.iter().map(|(name, folder)| (name.to_string(), text(folder))));
        sandbox.writable.extend(shared.into_iter().chain(moved.into_iter().map(|(_, folder)| folder)));
        sandbox.writable.extend(places::devices().chain([temporary]));
        let (open_settings, secret_settings) = tool_settings::sorted(environment, &layers)?;
        variables.extend(
            secret_settings.iter().filter(|_| !keeper.has_namespaces()).filter_map(SecretSettings::detour),
        );
        let enclosing = crate::hazard::enclosing_project(environment.workspace());
        sandbox
            .readable
            .extend(places::needed(environment).into_iter().chain(open_settings).chain(enclosing.clone()));
        sandbox.secret.extend(places::credentials(environment));
        variables.extend(caches::pnpm_store(environment).into_iter().filter(|_| keeper.has_namespaces()));
        sandbox.writable.extend(caches::pnpm_locks(environment).filter(|_| !keeper.has_namespaces()));
        let proxy = match &sandbox.network {
            Network::Registries(hosts) if keeper.network_fault().is_none() => {
                let hosts = registries::hosts(environment).into_iter().chain(hosts.iter().cloned());
                Some(Proxy::start(hosts.collect(), environment, refused.clone())?)
            }
            _ => None,
        };
        variables.extend(proxy.iter().flat_map(|proxy| proxy.variables(environment)));
        let home = places::expand(environment, "~/").filter(|home| home.parent().is_some());
        Ok((Self { sandbox, keeper, proxy, refused, home, secret_settings, enclosing }, variables))
    }

    /// Removes all that commands have written outside their project.
    pub(crate) fn clear(&self) {
        ["tmp", "layers"].into_iter().for_each(|name| _ = crate::mirror::remove(&self.scratch().join(name)));
    }

    pub(crate) fn scratch(&self) -> &Path {
        &self.sandbox.scratch
    }

    pub(crate) fn layers(&self) -> PathBuf {
        self.sandbox.scratch.join("layers")
    }

    /// Cargo would build in the larger project's folder, where nothing that is written lasts.
    pub(crate) fn is_in_cargo_workspace(&self) -> bool {
        self.enclosing.as_ref().is_some_and(|folder| folder.join("Cargo.toml").exists())
    }
}
