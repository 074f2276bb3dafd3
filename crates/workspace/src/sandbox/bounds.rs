//! The sandbox for the commands of one folder, as paths that exist and hold no link.

use std::path::{Path, PathBuf};

use super::{Confinement, Network, places};
use crate::dependencies::{self, Family};
use crate::scan::{PRIVATE, Role, is_borrowed, role_of_folder};

/// Whose commands they are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Check,
    Model,
    /// A plain install command. It alone may change these packages, and gets its registry's credentials.
    Install(Family),
}

#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has mounts"))]
pub(crate) struct Bounds {
    pub(super) root: PathBuf,
    /// Where commands see the root, if that is elsewhere.
    pub(super) seen_at: Option<PathBuf>,
    pub(super) writable: Vec<PathBuf>,
    /// Nothing under these may be read, apart from the `readable` and the `writable`.
    pub(super) closed: Vec<PathBuf>,
    pub(super) readable: Vec<PathBuf>,
    pub(super) secret: Vec<PathBuf>,
    /// Version control's folders and the packages, when the work is done in place.
    pub(super) read_only: Vec<PathBuf>,
    /// The caches inside those, which stay writable.
    pub(super) reopened: Vec<PathBuf>,
    /// Each shows its first folder at its second. What is written there is thrown away.
    pub(super) throwaway: Vec<(PathBuf, PathBuf)>,
    /// Each shows its first path at its second, only to be read.
    pub(super) shown: Vec<(PathBuf, PathBuf)>,
    pub(super) sockets: Vec<PathBuf>,
    /// Any of these that lies in `/tmp` stays in sight.
    pub(super) named: Vec<PathBuf>,
    /// What commands have named in `/tmp`. They get a copy of it.
    pub(crate) mentioned: Vec<PathBuf>,
    pub(super) offline: bool,
}

impl Confinement {
    /// `root` is the `workspace` or a mirror. `shared` are the folders that mirrors do not copy, and `named` the paths that variables hold.
    pub(crate) fn bounds(
        &self,
        (workspace, root): (&Path, &Path),
        shared: &[PathBuf],
        named: Vec<PathBuf>,
        purpose: Purpose,
    ) -> Bounds {
        let sandbox = &self.sandbox;
        let mut bounds = Bounds {
            root: root.to_owned(),
            writable: sandbox.writable.iter().cloned().chain([root.to_owned()]).collect(),
            closed: self.home.iter().cloned().collect(),
            readable: sandbox.readable.clone(),
            secret: sandbox.secret.clone(),
            sockets: places::database_sockets(),
            named,
            offline: sandbox.network == Network::None,
            ..Bounds::default()
        };
        for settings in &self.secret_settings {
            if settings.family.is_some_and(|family| purpose == Purpose::Install(family)) {
                bounds.readable.push(settings.file.clone());
                continue;
            }
            bounds.readable.push(settings.without_secrets.clone());
            match self.keeper.has_namespaces() {
                true => bounds.shown.push((settings.without_secrets.clone(), settings.file.clone())),
                false => bounds.secret.push(settings.file.clone()),
            }
        }
        match root == workspace {
            true => bounds.in_place(shared, purpose),
            false => self.in_mirror(&mut bounds, workspace, shared, purpose),
        }
        let Bounds { writable, closed, readable, secret, read_only, reopened, .. } = &mut bounds;
        for list in [writable, closed, readable, secret, read_only, reopened] {
            *list = list.iter().flat_map(dunce::canonicalize).collect();
        }
        bounds
    }

    fn in_mirror(&self, bounds: &mut Bounds, workspace: &Path, shared: &[PathBuf], purpose: Purpose) {
        let (root, objects) = (bounds.root.clone(), crate::mirror_git::objects_of(workspace));
        bounds.readable.extend(objects.clone());
        if !self.keeper.has_namespaces() {
            // Then no check can pass or fail on the old code.
            bounds.readable.retain(|path| !workspace.starts_with(path));
            bounds.closed.push(workspace.to_owned());
            bounds.readable.extend(shared.iter().map(|folder| workspace.join(folder)));
            return;
        }
        bounds.seen_at = Some(workspace.to_owned());
        bounds.secret.retain(|path| !path.starts_with(workspace));
        let borrowed = Some(crate::mirror_git::borrowed_objects(&root)).filter(|folder| folder.is_dir());
        bounds.shown.extend(objects.zip(borrowed));
        for folder in shared {
            let (theirs, own) = (workspace.join(folder), root.join(folder));
            let is_installed_to = Family::of(&own).is_some_and(|family| purpose == Purpose::Install(family));
            match is_borrowed(&own) {
                // A command may have put a link there.
                _ if dunce::canonicalize(&own).ok().as_ref() != Some(&own) => {}
                true if !theirs.is_dir() => {}
                true => bounds.throwaway.push((theirs, own)),
                false if !is_installed_to => bounds.throwaway.push((own.clone(), own)),
                false => {}
            }
        }
        bounds.throwaway.extend(self.enclosing.iter().map(|folder| (folder.clone(), folder.clone())));
    }
}

impl Bounds {
    fn in_place(&mut self, shared: &[PathBuf], purpose: Purpose) {
        self.read_only.extend(PRIVATE.iter().map(|name| self.root.join(name)));
        let packages = shared.iter().map(|folder| self.root.join(folder));
        for folder in
            packages.filter(|own| purpose == Purpose::Model && role_of_folder(own) == Role::Dependencies)
        {
            self.reopened.extend(dependencies::caches(&folder));
            self.read_only.push(folder);
        }
    }
}
