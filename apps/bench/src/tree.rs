//! A small project's files, in memory.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use divvy_workspace::Files;

/// What tools leave in a workspace.
const LEFTOVERS: &[&str] =
    &[".git", ".divvy", ".aider", "target/", "node_modules/", "__pycache__/", "Cargo.lock"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Tree(pub(crate) BTreeMap<String, Vec<u8>>);

impl Tree {
    /// Empty for a folder that is not there.
    pub(crate) fn read(folder: &Path) -> io::Result<Self> {
        if !folder.is_dir() {
            return Ok(Self::default());
        }
        let files = Files::open(folder, Vec::new())?;
        let paths = files.walk("", None).map_err(io::Error::other)?;
        let is_own = |path: &String| {
            !LEFTOVERS.iter().any(|start| path.starts_with(start) || path.contains(&format!("/{start}")))
        };
        Ok(Self(
            paths.filter(is_own).filter_map(|path| Some((path.clone(), files.read(&path).ok()?))).collect(),
        ))
    }

    /// The folder as it is now, with those of these files that a listing passes over.
    pub(crate) fn reread(&self, folder: &Path) -> io::Result<Self> {
        let known = self.0.keys().filter_map(|path| Some((path.clone(), fs::read(folder.join(path)).ok()?)));
        Ok(Self(known.collect()).under(&Self::read(folder)?))
    }

    /// What turns these files into the `other`, as a unified diff.
    pub(crate) fn patch(&self, other: &Self) -> String {
        let patch = |path: &String| {
            let (old, new) = (self.text(path), other.text(path));
            similar::TextDiff::from_lines(&old, &new).unified_diff().header(path, path).to_string()
        };
        self.differences(other).iter().map(patch).collect()
    }

    /// The paths whose content is not the same in both.
    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        self.under(other).0.into_keys().filter(|path| self.0.get(path) != other.0.get(path)).collect()
    }

    pub(crate) fn of(files: impl IntoIterator<Item = (String, String)>) -> Self {
        Self(files.into_iter().map(|(path, text)| (path, text.into_bytes())).collect())
    }

    pub(crate) fn write(&self, folder: &Path) -> io::Result<()> {
        fs::create_dir_all(folder)?;
        self.0.iter().try_for_each(|(path, content)| {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::write(path, content))
        })
    }

    pub(crate) fn under(&self, other: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(other.0.clone()).collect())
    }

    pub(crate) fn text(&self, path: &str) -> String {
        self.0.get(path).map(|content| String::from_utf8_lossy(content).into_owned()).unwrap_or_default()
    }

    /// Lines added and lines removed.
    pub(crate) fn distance(&self, other: &Self) -> usize {
        let changed = |path: &String| {
            let (old, new) = (self.text(path), other.text(path));
            similar::TextDiff::from_lines(&old, &new)
                .iter_all_changes()
                .filter(|change| change.tag() != similar::ChangeTag::Equal)
                .count()
        };
        self.under(other).0.keys().map(changed).sum()
    }
}
