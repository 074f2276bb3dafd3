//! The models on this machine: listing, fetching and removing them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::choice::repository_of;
use crate::convert::{Family, conversions};
use crate::hub::Repository;
use crate::{LoadError, LoadOptions, Step, choice, source};

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Download {
    /// What follows `builtin:`. For a folder that was converted, its name.
    pub name: String,
    /// With what it was converted into.
    pub bytes: u64,
}

/// The hub's cache is shared with other programs. Of their models, those that divvy can run are listed too.
pub fn downloads(options: &LoadOptions) -> Vec<Download> {
    let folders = fs::read_dir(&options.hub_cache).into_iter().flatten().flatten();
    let names = folders.filter_map(|folder| {
        Some(folder.file_name().to_str()?.strip_prefix("models--")?.replacen("--", "/", 1))
    });
    let is_usable = |name: &String| {
        let cached = Repository::named(name, options).and_then(|repository| repository.cached());
        cached.is_some_and(|path| path.is_file() || Family::of_folder(&path).is_ok())
    };
    let converted = conversions(&options.cache).into_iter().map(|(name, _)| repository_of(&name).to_owned());
    let names: BTreeSet<String> = names.filter(is_usable).chain(converted).collect();
    let bytes = |name: &str| paths_of(name, options).iter().map(|path| size(path)).sum();
    names.into_iter().map(|name| Download { bytes: bytes(&name), name }).collect()
}

/// Downloads and converts a model without running it, and gives its name. An empty `source` is the recommended one.
pub fn fetch(
    source: &str,
    options: &LoadOptions,
    report: &mut dyn FnMut(Step<'_>),
) -> Result<String, LoadError> {
    let source = if source.trim().is_empty() { choice::recommended()?.source } else { source };
    Ok(source::locate(source, options, report)?.name)
}

/// Downloads the model that would run if none were named, and converts nothing.
pub fn fetch_ahead(options: &LoadOptions) -> Result<(), LoadError> {
    source::default(options, &mut |_| {}).map(drop)
}

/// Deletes a download and its conversions, or with `:QUANT` only that one. Gives the bytes that are freed.
/// A folder or file of the user's own is never deleted.
pub fn remove(name: &str, options: &LoadOptions) -> Result<u64, LoadError> {
    let paths = paths_of(name.trim(), options);
    if paths.is_empty() {
        return Err(LoadError::new(
            format!("`{name}` has not been downloaded"),
            "`divvy models` lists what has",
        ));
    }
    let freed = paths.iter().map(|path| size(path)).sum();
    paths
        .iter()
        .try_for_each(|path| if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) })?;
    Ok(freed)
}

fn paths_of(name: &str, options: &LoadOptions) -> BTreeSet<PathBuf> {
    let is_own = |source: &String| source.eq_ignore_ascii_case(name) || repository_of(source) == name;
    let converted = conversions(&options.cache).into_iter().filter(|(source, _)| is_own(source));
    let mut paths: BTreeSet<PathBuf> = converted.map(|(_, file)| file).collect();
    match Repository::named(name, options).filter(|repository| repository.folder.exists()) {
        Some(repository) if repository.quantisation.is_some() => {
            let snapshots = repository.snapshots();
            let links: Vec<PathBuf> =
                snapshots.iter().filter_map(|snapshot| repository.gguf_in(snapshot)).flatten().collect();
            let all = snapshots.iter().flat_map(WalkDir::new).flatten().map(walkdir::DirEntry::into_path);
            let shared: BTreeSet<PathBuf> =
                all.filter(|other| !links.contains(other)).flat_map(fs::canonicalize).collect();
            let blobs = repository.folder.join("blobs").canonicalize().unwrap_or(repository.folder.clone());
            for link in links {
                paths.extend(
                    link.canonicalize()
                        .ok()
                        .filter(|blob| blob.starts_with(&blobs) && !shared.contains(blob)),
                );
                paths.insert(link);
            }
        }
        Some(repository) => _ = paths.insert(repository.folder),
        None => {}
    }
    paths
}

/// Links count for nothing.
fn size(path: &Path) -> u64 {
    let files = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    files
        .filter(|file| file.file_type().is_file())
        .filter_map(|file| file.metadata().ok())
        .map(|own| own.len())
        .sum()
}
