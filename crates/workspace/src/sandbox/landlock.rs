//! The sandbox on Linux.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{io, thread};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope, path_beneath_rules,
};
use rustix::process::{Signal, chdir, set_parent_process_death_signal};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use tokio::process::Command;

use super::mounts::{self, Mount};
use super::namespaces::{Namespaces, c_path};
use super::{Bounds, Network, RefusedHosts, Sandbox, sockets};
use crate::launcher::Launcher;

/// An older kernel enforces the part of this that it knows.
const NEWEST: ABI = ABI::V9;
/// Ubuntu has this on since 24.04.
const RESTRICTION: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const RESTRICTED: &str = " (AppArmor keeps user namespaces from programs that have no profile with `userns`)";
/// All that root keeps. With more, it could read divvy's memory or leave the namespaces.
const KEPT: CapabilitySet = CapabilitySet::CHOWN
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::NET_BIND_SERVICE);

/// What all commands of a run share.
pub(crate) struct Keeper {
    /// In them, the tools' caches are overlays.
    namespaces: Option<Namespaces>,
    has_overlays: bool,
    pub(crate) launcher: Launcher,
    network_fault: Option<String>,
}

impl Keeper {
    /// Landlock's first version refuses every move between folders, which breaks builds.
    pub(super) fn kind() -> Option<&'static str> {
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        ruleset.handle_access(AccessFs::from_all(ABI::V2)).and_then(Ruleset::create).ok().map(|_| "Landlock")
    }

    pub(super) fn namespace_fault() -> Option<String> {
        Namespaces::default().nested(Vec::new(), true, |_| ()).err().map(|error| {
            let is_restricted = std::fs::read(RESTRICTION).is_ok_and(|setting| setting.starts_with(b"1"));
            format!("{error}{}", if is_restricted { RESTRICTED } else { "" })
        })
    }

    pub(super) fn start(
        sandbox: &Sandbox,
        layers: &Path,
        caches: &[PathBuf],
        refused: &RefusedHosts,
    ) -> io::Result<Self> {
        let overlaid = |folders: &[PathBuf], name: &str| {
            let layer = |number| layers.join(format!("{name}-{number}"));
            let mounts = folders
                .iter()
                .enumerate()
                .map(|(number, folder)| Mount::overlay(folder, folder, &layer(number)));
            let is_writable = |inside: &Path| {
                folders.first().is_some_and(|first| tempfile::tempfile_in(within(inside, first)).is_ok())
            };
            Namespaces::default().nested(mounts.collect::<io::Result<_>>()?, false, is_writable)
        };
        // A cache that the user has made writable is theirs to share.
        let caches: Vec<PathBuf> = caches
            .iter()
            .filter(|cache| !sandbox.writable.iter().any(|own| cache.starts_with(own)))
            .cloned()
            .collect();
        let (namespaces, has_overlays) =
            match (!sandbox.without_namespaces).then(|| overlaid(&caches, "cache")) {
                Some(Ok((namespaces, true))) => (Some(namespaces), true),
                Some(Ok(_)) => (overlaid(&[], "none").ok().map(|(namespaces, _)| namespaces), false),
                _ => (None, false),
            };
        let (is_filtered, (sender, listener)) =
            (matches!(sandbox.network, Network::Registries(_)), mpsc::channel());
        let launcher = Launcher::start(move || {
            _ = keep_signals_inside();
            _ = sender.send(is_filtered.then(sockets::filter_this_thread).transpose());
        })?;
        let (mut network_fault, refused) = (None, refused.clone());
        match listener.recv().map_err(io::Error::other)? {
            Ok(Some(listener)) => {
                _ = thread::Builder::new().spawn(move || sockets::supervise(&listener, &refused))?
            }
            Ok(None) => {}
            Err(error) => network_fault = Some(format!("its system calls cannot be filtered: {error}")),
        }
        Ok(Self { namespaces, has_overlays, launcher, network_fault })
    }

    pub(crate) fn has_namespaces(&self) -> bool {
        self.namespaces.is_some()
    }

    pub(super) fn has_overlays(&self) -> bool {
        self.has_overlays
    }

    /// Why commands cannot be kept to the loopback.
    pub(crate) fn network_fault(&self) -> Option<&str> {
        self.network_fault.as_deref()
    }
}

/// All commands descend from one thread with this rule, so that one can end a server which another has started.
fn keep_signals_inside() -> Result<(), RulesetError> {
    // Any set of rules refuses moves between folders, unless it allows them.
    let ruleset = Ruleset::default().handle_access(AccessFs::Refer)?.scope(Scope::from_all(NEWEST))?;
    ruleset.create()?.add_rules(path_beneath_rules(["/"], AccessFs::Refer))?.restrict_self().map(drop)
}

fn within(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// Shared by the commands of one scope, so that one can call a service that another started.
pub(crate) struct Cage {
    rules: RulesetCreated,
    namespaces: Option<Namespaces>,
    folder: PathBuf,
    /// Each folder of which changes are thrown away, and where those gather.
    layers: Vec<(PathBuf, PathBuf)>,
}

impl Cage {
    /// `scratch` is the scope's own. The network of an `earlier` cage is kept.
    pub(crate) fn new(
        keeper: &Keeper,
        mut bounds: Bounds,
        scratch: &Path,
        earlier: Option<&Self>,
    ) -> io::Result<Self> {
        let folder = bounds.seen_at.clone().unwrap_or(bounds.root.clone());
        let Some(outer) = &keeper.namespaces else {
            let rules = rules(&bounds, Path::new("/")).map_err(io::Error::other)?;
            return Ok(Self { rules, namespaces: None, folder, layers: Vec::new() });
        };
        let (tmp, layers) = (scratch.join("tmp"), tempfile::tempdir_in(scratch)?.keep());
        std::fs::create_dir_all(&tmp)?;
        let mounts = mounts::view(&bounds, &layers, &tmp)?;
        let upper = |(number, (_, at)): (usize, &(PathBuf, PathBuf))| {
            (at.clone(), layers.join(format!("{number}/upper")))
        };
        let layers: Vec<_> = bounds.throwaway.iter().enumerate().map(upper).collect();
        bounds.writable.extend(layers.iter().map(|(at, _)| at.clone()).chain(["/tmp".into()]));
        let outer = outer.with_network_of(earlier.and_then(|cage| cage.namespaces.as_ref()));
        let (namespaces, rules) = outer.nested(mounts, bounds.offline, |inside| rules(&bounds, inside))?;
        Ok(Self { rules: rules.map_err(io::Error::other)?, namespaces: Some(namespaces), folder, layers })
    }

    /// The folders in which commands have changed something that will be thrown away. Tools keep caches under a dot.
    pub(crate) fn written_in_vain(&self) -> impl Iterator<Item = &PathBuf> {
        let is_written = |upper: &Path| {
            upper
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .any(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        };
        self.layers.iter().filter(move |(_, upper)| is_written(upper)).map(|(folder, _)| folder)
    }

    pub(crate) fn command(&self, program: &Path) -> io::Result<Command> {
        let (mut command, mut rules) = (Command::new(program), Some(self.rules.try_clone()?));
        let (namespaces, folder) = (self.namespaces.clone(), c_path(&self.folder)?);
        let enter = move || {
            namespaces.as_ref().map_or(Ok(()), Namespaces::enter)?;
            chdir(&*folder)?;
            let mut held = capabilities(None)?;
            (held.effective, held.permitted, held.inheritable) =
                (held.effective & KEPT, held.permitted & KEPT, held.inheritable & KEPT);
            set_capabilities(None, held)?;
            // If divvy is killed, the command must not go on changing files.
            set_parent_process_death_signal(Some(Signal::KILL))?;
            let restricted = rules.take().and_then(|rules| rules.restrict_self().ok());
            restricted.map(drop).ok_or(io::ErrorKind::PermissionDenied.into())
        };
        // SAFETY: `enter` only makes system calls; it takes no lock and allocates nothing.
        unsafe { command.pre_exec(enter) };
        Ok(command)
    }
}

/// A rule holds for a folder as it is mounted, so those that may be written are opened `inside` the view.
fn rules(bounds: &Bounds, inside: &Path) -> Result<RulesetCreated, RulesetError> {
    // Root could read any file from the disk's own device.
    let closed = [&bounds.secret[..], &bounds.closed, &["/dev".into()]].concat();
    let mut readable = Vec::new();
    all_but(&closed, "/".into(), &mut readable);
    for path in &bounds.readable {
        let below: Vec<PathBuf> = closed.iter().filter(|own| own.starts_with(path)).cloned().collect();
        if !bounds.secret.iter().any(|secret| path.starts_with(secret)) {
            all_but(&below, path.clone(), &mut readable);
        }
    }
    let writable = bounds.writable.iter().map(|path| within(inside, path));
    Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile | AccessFs::Execute))?
        .add_rules(path_beneath_rules(&bounds.sockets, AccessFs::ReadFile | AccessFs::ResolveUnix))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(NEWEST)))
}

/// Landlock only allows, so a folder that holds a secret is allowed entry by entry.
/// A link is left out, since a rule on it would be one on its target.
fn all_but(secret: &[PathBuf], path: PathBuf, readable: &mut Vec<PathBuf>) {
    if !secret.iter().any(|secret| secret.starts_with(&path)) {
        readable.push(path);
    } else if !secret.contains(&path) {
        for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                all_but(secret, entry.path(), readable);
            }
        }
    }
}
