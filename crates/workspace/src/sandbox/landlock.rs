//! The sandbox on Linux.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, path_beneath_rules,
};
use rustix::process::{Signal, set_parent_process_death_signal};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};
use tokio::process::Command;

use super::Bounds;
use super::namespaces::Namespaces;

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

/// Shared by the commands of one scope, so that one can call a service that another started.
pub(crate) struct Cage {
    rules: RulesetCreated,
    namespaces: Option<Namespaces>,
}

impl Cage {
    /// Landlock's first version refuses every move between folders, which breaks builds.
    pub(super) fn kind() -> Option<&'static str> {
        let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        ruleset.handle_access(AccessFs::from_all(ABI::V2)).and_then(Ruleset::create).ok().map(|_| "Landlock")
    }

    pub(super) fn namespace_fault() -> Option<String> {
        Namespaces::new(Path::new("/"), true, [&[], &[]], &[]).err().map(|error| {
            let is_restricted = std::fs::read(RESTRICTION).is_ok_and(|setting| setting.starts_with(b"1"));
            format!("{error}{}", if is_restricted { RESTRICTED } else { "" })
        })
    }

    pub(crate) fn new(bounds: Bounds, root: &Path) -> io::Result<Self> {
        let is_exposed = |secret: &&PathBuf| {
            bounds.writable.iter().any(|folder| secret.starts_with(folder))
                && !bounds.writable.iter().any(|folder| folder.starts_with(secret))
        };
        // A Landlock rule covers a whole folder, so only a mount can hold back a part of one.
        let covered: Vec<&PathBuf> = bounds.secret.iter().filter(is_exposed).collect();
        let make = || Namespaces::new(root, bounds.offline, [&bounds.read_only, &bounds.reopened], &covered);
        let namespaces = match bounds.offline {
            true => Some(make()?),
            false if covered.is_empty() && bounds.read_only.is_empty() => None,
            false => make().ok(),
        };
        Ok(Self { rules: rules(&bounds).map_err(io::Error::other)?, namespaces })
    }

    pub(crate) fn command(&self, program: &Path) -> io::Result<Command> {
        let (mut command, mut rules) = (Command::new(program), Some(self.rules.try_clone()?));
        let namespaces = self.namespaces.clone();
        let enter = move || {
            namespaces.as_ref().map_or(Ok(()), Namespaces::enter)?;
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

fn rules(bounds: &Bounds) -> Result<RulesetCreated, RulesetError> {
    // Root could read any file from the disk's own device.
    let secret = [&bounds.secret[..], &["/dev".into()]].concat();
    let mut readable = Vec::new();
    all_but(&secret, "/".into(), &mut readable);
    Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(readable, AccessFs::ReadFile | AccessFs::Execute))?
        .add_rules(path_beneath_rules(&bounds.writable, AccessFs::from_all(NEWEST)))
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
