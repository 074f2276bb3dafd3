//! A repository of a mirror's own, for builds that ask git for their version.
//! It borrows the workspace's objects, so nothing that a command does to it reaches the user's.

use std::fs;
use std::io;
use std::path::Path;

use git2::Repository;

use crate::mirror::remove;
use crate::unless_missing;

/// Gives it the workspace's branches, tags and index as they are now.
pub(crate) fn sync(workspace: &Path, mirror: &Path) -> io::Result<()> {
    let own = mirror.join(".git");
    let Ok(repository) = Repository::discover(workspace) else { return remove(&own) };
    let (theirs, shared) = (repository.path(), repository.commondir());
    let references = repository.references().into_iter().flatten().flatten();
    let line = |reference: git2::Reference<'_>| {
        Some(format!("{} {}\n", reference.target()?, str::from_utf8(reference.name_bytes()).ok()?))
    };
    // A command may have put a link there, through which divvy must not write.
    if own.is_file() || own.join("objects/info").ancestors().take(3).any(Path::is_symlink) {
        remove(&own)?;
    }
    for leftover in ["refs", "index.lock", "MERGE_HEAD"] {
        remove(&own.join(leftover))?;
    }
    ["refs", "objects/info"].into_iter().try_for_each(|folder| fs::create_dir_all(own.join(folder)))?;
    let copied = |file: &Path| unless_missing(fs::read(file));
    let files = [
        ("config", Some(b"[core]\n\trepositoryformatversion = 0\n".to_vec())),
        ("objects/info/alternates", Some(shared.join("objects").into_os_string().into_encoded_bytes())),
        ("packed-refs", Some(references.filter_map(line).collect::<String>().into_bytes())),
        ("HEAD", copied(&theirs.join("HEAD"))?),
        ("index", copied(&theirs.join("index"))?),
        ("shallow", copied(&shared.join("shallow"))?),
    ];
    // A build that watches these must not start afresh for nothing.
    for (name, content) in
        files.into_iter().filter(|(name, content)| fs::read(own.join(name)).ok() != *content)
    {
        remove(&own.join(name))?;
        content.into_iter().try_for_each(|content| fs::write(own.join(name), content))?;
    }
    Ok(())
}
