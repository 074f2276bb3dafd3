//! What commands may write, read and reach. The operating system enforces it.

#[cfg(target_os = "linux")]
mod landlock;
#[cfg(target_os = "linux")]
mod namespaces;
mod places;
#[cfg(not(target_os = "linux"))]
mod seatbelt;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
pub(crate) use self::landlock::Cage;
#[cfg(not(target_os = "linux"))]
pub(crate) use self::seatbelt::Cage;
use crate::scan::{PRIVATE, Role, role_of_folder};
use crate::{Shell, dependencies};

#[derive(Debug, Clone, Default)]
pub struct Sandbox {
    /// Commands get this folder as `TMPDIR`.
    pub temporary: PathBuf,
    /// Besides that, the folder in which a command runs, and the toolchains' caches.
    pub writable: BTreeSet<PathBuf>,
    /// Besides the usual places of credentials.
    pub secret: Vec<PathBuf>,
    /// Only a loopback of its own can be reached.
    pub offline: bool,
}

impl Sandbox {
    /// What this machine confines commands with, if anything.
    pub fn kind() -> Option<&'static str> {
        Cage::kind()
    }

    /// Why commands cannot be cut off from the network here, nor kept from a part of a folder that they may write.
    pub fn namespace_fault() -> Option<String> {
        Cage::namespace_fault()
    }

    pub(crate) fn with_usual_places(mut self, shell: &Shell) -> Self {
        self.writable.extend(places::caches(shell).chain(places::devices()).chain([self.temporary.clone()]));
        self.secret.extend(places::credentials(shell));
        self
    }

    /// `in_place`: `root` is the workspace itself. `spares_packages`: installed packages may only be read.
    pub(crate) fn bounds(&self, root: &Path, in_place: bool, spares_packages: bool) -> Bounds {
        let real = |paths: &mut dyn Iterator<Item = &PathBuf>| paths.flat_map(dunce::canonicalize).collect();
        let (packages, others): (Vec<_>, Vec<_>) = self
            .writable
            .iter()
            .partition(|folder| spares_packages && role_of_folder(folder) == Role::Dependencies);
        let caches: Vec<PathBuf> = packages.iter().flat_map(|folder| dependencies::caches(folder)).collect();
        let own: Vec<PathBuf> = PRIVATE.iter().map(|name| root.join(name)).collect();
        Bounds {
            writable: real(&mut others.into_iter().chain(&caches).chain([&root.to_owned()])),
            secret: real(&mut self.secret.iter()),
            read_only: real(&mut own.iter().chain(packages).filter(|_| in_place)),
            reopened: real(&mut caches.iter().filter(|_| in_place)),
            offline: self.offline,
        }
    }
}

/// A sandbox for one folder, as paths that exist and hold no link.
pub(crate) struct Bounds {
    writable: Vec<PathBuf>,
    secret: Vec<PathBuf>,
    /// Version control's folders and the packages, when the work is done in place.
    read_only: Vec<PathBuf>,
    /// The caches inside those, which stay writable.
    reopened: Vec<PathBuf>,
    offline: bool,
}
