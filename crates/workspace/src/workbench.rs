//! The place where one worker's attempts happen.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use divvy_task_model::{FileChange, FileKind, Version};

use crate::delivery::{Effect, database_of, words};
use crate::mirror::{Mirror, Side, Workplace};
use crate::scan::{Stamp, forget_bytecode, is_built, is_ignored};
use crate::store::version;
use crate::{Store, Touched, at, is_secrets_file, mirror_git, platform};

mod causes;
mod packages;

pub struct Workbench {
    mirror: Mirror,
    place: Workplace,
    /// Where the work is done. The other side is the state before it.
    side: Side,
    /// The words of the goal and the plan.
    goal: BTreeSet<String>,
    /// The user's files that commands had changed by the way, as of the latest changes.
    side_effects: Vec<String>,
    /// Of each file that differs.
    causes: HashMap<String, causes::Cause>,
    /// The folders of packages that an install command has been given, each with the time of its copy.
    installed: BTreeMap<PathBuf, SystemTime>,
    /// When packages were last copied for another reason.
    copied: Option<SystemTime>,
}

impl Workbench {
    /// Work happens in `copy`; or in place in the workspace, and `copy` is its snapshot.
    /// `hidden` are whole paths that are neither copied nor merged.
    pub fn new(workspace: &Path, copy: &Path, hidden: Vec<PathBuf>, place: Workplace) -> io::Result<Self> {
        fs::create_dir_all(copy).map_err(at(copy))?;
        Ok(Self {
            mirror: Mirror::new(dunce::canonicalize(workspace)?, dunce::canonicalize(copy)?, hidden),
            place,
            side: if place == Workplace::InPlace { Side::Source } else { Side::Copy },
            goal: BTreeSet::new(),
            side_effects: Vec::new(),
            causes: HashMap::new(),
            installed: BTreeMap::new(),
            copied: None,
        })
    }

    pub fn root(&self) -> &Path {
        self.mirror.root(self.side)
    }

    pub fn is_in_place(&self) -> bool {
        self.side == Side::Source
    }

    /// A binary file that this text names may be changed by a command.
    pub fn set_goal(&mut self, text: &str) {
        self.goal = words(text).map(str::to_owned).collect();
    }

    /// Starts from the workspace as it is now.
    pub fn reset(&mut self) -> io::Result<()> {
        self.drop_changed_packages();
        self.mirror.sync(self.place)?;
        self.ready_packages()?;
        self.side_effects.clear();
        self.causes.clear();
        match self.side {
            Side::Copy => {
                mirror_git::sync(self.mirror.root(Side::Source), self.root(), &self.shared_folders())
            }
            Side::Source => Ok(()),
        }
    }

    /// What has changed since the reset, with both contents put in `store`. In a mirror, side effects are left out.
    pub fn changes(&mut self, touched: &Touched, store: &Store) -> io::Result<Vec<FileChange>> {
        let mut paths = BTreeSet::new();
        if touched.anything {
            paths = self.differing()?;
            self.put_down_to(&touched.words, &paths);
        }
        let ignored = self.ignored(&paths);
        let mut left_out: Vec<String> =
            paths.extract_if(.., |path| !self.is_work(path, ignored.contains(path))).collect();
        paths.extend(self.moved(&left_out, &paths)?);
        let is_database = |path: &&str| self.synced(path).is_some() && !self.is_in_place();
        for path in paths.iter().chain(&left_out).cloned().collect::<Vec<_>>() {
            match database_of(&path).filter(is_database).map(|database| paths.contains(database)) {
                Some(true) => _ = paths.insert(path),
                Some(false) => left_out.extend(paths.take(&path)),
                None => {}
            }
        }
        paths.extend(touched.paths.iter().cloned());
        let is_users = |path: &String| self.synced(path).is_some() && !paths.contains(path);
        self.side_effects = left_out.into_iter().filter(is_users).collect();
        paths.into_iter().filter_map(|path| self.change(path, store).transpose()).collect()
    }

    /// Equal only for mirrors with the same files. `None` in place, or where the work has installed packages.
    pub fn fingerprint(&mut self) -> io::Result<Option<String>> {
        if self.is_in_place() || !self.installed.is_empty() { Ok(None) } else { self.mirror.fingerprint() }
    }

    /// The user's files that the latest [`changes`](Self::changes) have left out.
    pub fn side_effects(&self) -> &[String] {
        &self.side_effects
    }

    fn earlier(&self) -> &Path {
        self.mirror.root(if self.is_in_place() { Side::Copy } else { Side::Source })
    }

    fn synced(&self, path: &str) -> Option<&Version> {
        self.mirror.synced_version(path, self.side).filter(|_| !path.ends_with('/'))
    }

    /// Those that git ignores and does not track.
    fn ignored(&self, paths: &BTreeSet<String>) -> BTreeSet<String> {
        let is_ignored = |path: &&String| {
            is_ignored(
                self.root(),
                Path::new(&format!("{path}{}", if path.ends_with('/') { "any" } else { "" })),
            )
        };
        let mut ignored: BTreeSet<String> = paths.iter().filter(is_ignored).cloned().collect();
        crate::git::drop_tracked(self.mirror.root(Side::Source), &mut ignored);
        ignored
    }

    fn is_work(&self, path: &str, is_ignored: bool) -> bool {
        let (old, new, was_users) = (self.earlier().join(path), self.root().join(path), self.synced(path));
        // In place it has happened, and must be taken back with the rest.
        if self.is_in_place() {
            return (was_users.is_some() || !is_ignored) && !(was_users.is_none() && is_built(&new));
        }
        let effect = Effect {
            path,
            old: was_users.map(|_| &*old),
            new: new.symlink_metadata().is_ok().then_some(&*new),
            is_ignored,
            has_same_content: was_users
                .is_some_and(|old| version(&new).ok().flatten().is_some_and(|now| now.hash == old.hash)),
        };
        self.causes.get(path).is_some_and(|cause| effect.is_meant(&cause.words, &self.goal))
    }

    fn change(&self, path: String, store: &Store) -> io::Result<Option<FileChange>> {
        let (root, file) = (self.root(), self.root().join(&path));
        let folder =
            |path: &Path| self.mirror.folders.get(path.components().collect::<PathBuf>().as_os_str());
        let mut before = match path.ends_with('/') {
            true => folder(Path::new(&path))
                .map(|&mode| Version { mode, ..Version::new(crate::hash(b""), FileKind::Folder) }),
            false if version(&file)?.as_ref() == self.synced(&path) => return Ok(None),
            false => self.mirror.synced_version(&path, Side::Source).cloned(),
        };
        forget_bytecode(&file);
        // If the workspace has moved on, this stores something else, and the change is a conflict.
        store.keep(&self.earlier().join(&path))?;
        let mut after =
            self.link_as_delivered(&file, store)?.map_or_else(|| store.keep(&file), |link| Ok(Some(link)))?;
        let above = || Path::new(&path).ancestors().skip(1).filter(|own| !own.as_os_str().is_empty());
        match (&mut before, &mut after) {
            (Some(old), None) => {
                old.own_folders = Some(above().take_while(|own| !root.join(own).is_dir()).count())
            }
            (None, Some(new)) => {
                new.own_folders = Some(above().take_while(|own| folder(own).is_none()).count())
            }
            _ => {}
        }
        Ok((before != after).then_some(FileChange { path, before, after }))
    }

    /// A link into the mirror is to lead into the workspace.
    fn link_as_delivered(&self, link: &Path, store: &Store) -> io::Result<Option<Version>> {
        let inside = fs::read_link(link)
            .ok()
            .and_then(|target| Some(target.strip_prefix(self.mirror.root(Side::Copy)).ok()?.to_owned()));
        let target = inside.map(|inside| self.mirror.root(Side::Source).join(inside));
        let hash = target.map(|target| store.put(target.as_os_str().as_encoded_bytes())).transpose()?;
        Ok(hash.map(|hash| Version::new(hash, FileKind::Symlink)))
    }

    /// Of the files that are left out, those that the user had at another place, and those places.
    fn moved(&self, left_out: &[String], others: &BTreeSet<String>) -> io::Result<Vec<String>> {
        let is_gone = |path: &String| self.root().join(path).symlink_metadata().is_err();
        let gone: Vec<&String> = left_out.iter().chain(others).filter(|path| is_gone(path)).collect();
        let mut moved = Vec::new();
        for path in left_out.iter().filter(|path| !path.ends_with('/') && !is_gone(path)) {
            let may_be_copy = self.synced(path).is_none() && !is_ignored(self.root(), Path::new(path));
            if gone.is_empty() && !may_be_copy {
                continue;
            }
            let (file, twins) = (version(&self.root().join(path))?, self.mirror.twins(path, self.side)?);
            let was_it = |old: &&&String| self.synced(old) == file.as_ref();
            // An empty file is like any other, so its name must agree too.
            let is_empty = self.root().join(path).metadata().is_ok_and(|found| found.len() == 0);
            let origins = gone.iter().filter(was_it).filter(|old| !is_empty || twins.contains(old));
            let origins: Vec<String> = origins.map(|old| old.to_string()).collect();
            if !origins.is_empty() || (may_be_copy && !twins.is_empty()) {
                moved.extend(origins.into_iter().chain([path.clone()]));
            }
        }
        Ok(moved)
    }

    /// After the merge of `changes`: what the work did in its mirror and the workspace does not show.
    pub fn left_behind(&self, changes: &[FileChange]) -> Vec<String> {
        let workspace = self.mirror.root(Side::Source);
        let deleted = changes.iter().filter(|change| change.after.is_none());
        let folders: BTreeSet<&Path> =
            deleted.flat_map(|change| Path::new(&change.path).ancestors().skip(1)).collect();
        let gone = folders.iter().filter(|folder| !self.root().join(folder).exists());
        let remains = gone.flat_map(|folder| fs::read_dir(workspace.join(folder))).flatten().flatten();
        let remains = remains.filter_map(|entry| Some(entry.path().strip_prefix(workspace).ok()?.to_owned()));
        let is_cache = |path: &Path| path.ends_with("__pycache__") || folders.contains(path);
        let unnamed = self.mirror.unnamed.iter().filter(|_| !self.is_in_place()).cloned();
        let all: BTreeSet<PathBuf> = remains.filter(|path| !is_cache(path)).chain(unnamed).collect();
        all.iter().map(|path| path.display().to_string()).collect()
    }

    /// In place: what differs from the snapshot that a dead run left, and was last changed by `until`.
    pub fn changes_of_dead_run(&mut self, until: SystemTime, store: &Store) -> io::Result<Vec<FileChange>> {
        let [workspace, snapshot] = [Side::Source, Side::Copy].map(|side| self.mirror.root(side));
        let (now, then) = (self.mirror.list(Side::Source)?, self.mirror.list(Side::Copy)?);
        let files = now.iter().chain(&then).filter(|(_, stamp)| matches!(stamp, Stamp::File { .. }));
        let until = until.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as i128;
        let mut changes = Vec::new();
        for path in files.filter_map(|(path, _)| path.to_str()).collect::<BTreeSet<_>>() {
            let [file, old] = [workspace, snapshot].map(|root| root.join(path));
            // A deletion shows in the time of the folder.
            let changed = file
                .ancestors()
                .find_map(|entry| entry.symlink_metadata().ok())
                .map(|found| platform::change_time(&found));
            let is_product = is_built(&file) || (!old.exists() && is_ignored(workspace, Path::new(path)));
            if changed <= Some(until) && !old.is_symlink() && version(&file)? != version(&old)? && !is_product
            {
                let path = path.replace(std::path::MAIN_SEPARATOR, "/");
                changes.push(FileChange { path, before: store.keep(&old)?, after: store.keep(&file)? });
            }
        }
        Ok(changes)
    }

    /// Removes what could hold a secret from the copy. The next reset brings it back.
    pub fn remove_secrets(&self) {
        let copy = self.mirror.root(Side::Copy);
        let listed = self.mirror.list(Side::Copy).unwrap_or_default();
        let secret = listed.iter().filter(|(path, stamp)| {
            matches!(stamp, Stamp::File { .. }) && is_secrets_file(&path.to_string_lossy())
        });
        secret.for_each(|(path, _)| _ = fs::remove_file(copy.join(path)));
        mirror_git::remove_own_objects(copy);
    }
}
