//! A repository of a mirror's own, for builds that ask git for their version.
//! It borrows the workspace's objects, so nothing that a command does to it reaches the user's.

use std::path::{Path, PathBuf};
use std::{fs, io};

use git2::{Index, IndexAddOption, Repository, Signature};

use crate::git::{git, top_of};
use crate::mirror::remove;
use crate::{MAX_FILE_BYTES, unless_missing};

const START: &str = "The work that was not committed";

pub(crate) fn objects_of(workspace: &Path) -> Option<PathBuf> {
    dunce::canonicalize(Repository::discover(workspace).ok()?.commondir().join("objects")).ok()
}

/// Where commands find the workspace's objects, if the mirror hides the workspace from them.
pub(crate) fn borrowed_objects(mirror: &Path) -> PathBuf {
    mirror.with_file_name(".objects")
}

pub(crate) fn remove_own_objects(mirror: &Path) {
    let objects = mirror.join(".git/objects");
    if !objects.ancestors().take(2).any(Path::is_symlink) {
        let entries = fs::read_dir(objects).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_name() != "info").for_each(|entry| _ = remove(&entry.path()));
    }
}

/// Gives it the workspace's branches and tags as they are now, and lets the mirror's files stand in for its latest commit.
/// `git checkout`, `stash` and `clean` then take back the model's work, and never the user's.
pub(crate) fn sync(workspace: &Path, mirror: &Path, shared_folders: &[PathBuf]) -> io::Result<()> {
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
    remove_own_objects(mirror);
    for leftover in ["refs", "logs", "info", "index.lock", "MERGE_HEAD", "commondir"] {
        remove(&own.join(leftover))?;
    }
    fs::create_dir_all(borrowed_objects(mirror))?;
    let objects = [shared.join("objects"), borrowed_objects(mirror)]
        .map(|folder| folder.into_os_string().into_encoded_bytes());
    let mut excluded = fs::read(shared.join("info/exclude")).unwrap_or_default();
    excluded.extend(shared_folders.iter().flat_map(|folder| exclusion(folder)));
    ["refs", "info", "objects/info"]
        .into_iter()
        .try_for_each(|folder| fs::create_dir_all(own.join(folder)))?;
    let copied = |file: &Path| unless_missing(fs::read(file));
    let files = [
        ("config", Some(b"[core]\n\trepositoryformatversion = 0\n".to_vec())),
        ("objects/info/alternates", Some(objects.join(&b'\n'))),
        ("info/exclude", Some(excluded.clone())),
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
    if is_committed(workspace) {
        return Ok(());
    }
    match commit_all(workspace, mirror, &repository) {
        Ok(large) => fs::write(own.join("info/exclude"), [excluded, large].concat()),
        // With no repository, git can erase nothing.
        Err(_) => remove(&own),
    }
}

fn exclusion(path: &Path) -> Vec<u8> {
    [b"\n/", path.as_os_str().as_encoded_bytes(), b"\n"].concat()
}

/// Whether the workspace is a whole repository, and is as its latest commit has it.
fn is_committed(workspace: &Path) -> bool {
    let flags = ["status", "--porcelain", "--untracked-files=normal", "--ignore-submodules"];
    top_of(workspace).as_deref() == Some(workspace)
        && git(workspace, &flags, &["."]).is_ok_and(|changed| changed.is_empty())
}

/// Gives the rules that keep git from the new files which are too large for that.
fn commit_all(
    workspace: &Path,
    mirror: &Path,
    theirs: &Repository,
) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let (repository, file) = (Repository::open(mirror)?, mirror.with_file_name(".index"));
    // This index is out of commands' reach, and remembers which files need not be read again.
    let mut index = Index::open(&file)?;
    repository.set_index(&mut index)?;
    let parent = repository.head().and_then(|head| head.peel_to_commit()).ok();
    let folder = workspace.strip_prefix(dunce::canonicalize(theirs.workdir().ok_or("it is bare")?)?)?;
    let committed = parent.as_ref().and_then(|parent| match folder.as_os_str().is_empty() {
        true => parent.tree().ok(),
        false => repository.find_tree(parent.tree().ok()?.get_path(folder).ok()?.id()).ok(),
    });
    match committed {
        Some(tree) => index.read_tree(&tree)?,
        None => index.clear()?,
    }
    index.update_all(["*"], None)?;
    let mut large = Vec::new();
    let mut skips = |path: &Path, _: &[u8]| {
        let is_left = mirror
            .join(path)
            .symlink_metadata()
            .is_ok_and(|found| found.len() > MAX_FILE_BYTES || found.is_dir());
        large.extend(exclusion(path).into_iter().filter(|_| is_left));
        i32::from(is_left)
    };
    index.add_all(["*"], IndexAddOption::DEFAULT, Some(&mut skips))?;
    let tree = repository.find_tree(index.write_tree()?)?;
    match &parent {
        Some(latest) => {
            let stand_in = latest.amend(None, None, None, None, None, Some(&tree))?;
            if stand_in != latest.id() {
                repository.reference(&format!("refs/replace/{}", latest.id()), stand_in, true, START)?;
            }
        }
        None => {
            let author = Signature::new("divvy", "divvy@localhost", &git2::Time::new(0, 0))?;
            repository.commit(Some("HEAD"), &author, &author, START, &tree, &[])?;
        }
    }
    index.write()?;
    fs::copy(file, mirror.join(".git/index"))?;
    Ok(large)
}
