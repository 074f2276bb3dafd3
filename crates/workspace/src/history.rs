//! Reading a repository: what differs, and what was committed. Paths are relative to the workspace.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use git2::{Commit, Error, Oid, Repository, Sort};

use crate::MAX_FILE_BYTES;
use crate::git::{git, top_of};

/// A content is `None` where the file is not there, and one zero byte where it is too large.
#[non_exhaustive]
pub struct GitFile {
    pub path: String,
    pub committed: Option<Vec<u8>>,
    pub staged: Option<Vec<u8>>,
    pub is_conflicted: bool,
}

/// `read` also gets the workspace's place in the repository.
fn in_repository<T>(
    workspace: &Path,
    read: impl FnOnce(&Repository, PathBuf) -> Result<T, Error>,
) -> Result<T, String> {
    let repository = Repository::discover(workspace).map_err(|_| "this is no git repository")?;
    let top =
        repository.workdir().and_then(|top| dunce::canonicalize(top).ok()).ok_or("the repository is bare")?;
    read(&repository, workspace.strip_prefix(top).unwrap_or(Path::new("")).to_owned())
        .map_err(|error| error.message().to_owned())
}

/// The branch, and the files that git sees as changed, with those of `more` that it does not ignore.
pub fn git_files(workspace: &Path, more: &[String]) -> Result<(String, Vec<GitFile>), String> {
    in_repository(workspace, |repository, prefix| {
        let head = repository.head().and_then(|head| head.peel_to_tree()).ok();
        let content = |id: Oid| match repository.odb().and_then(|objects| objects.read_header(id)) {
            Ok((size, _)) if size as u64 > MAX_FILE_BYTES => Some(vec![0]),
            _ => Some(repository.find_blob(id).ok()?.content().to_vec()),
        };
        let committed = |path: &Path| match head.as_ref()?.get_path(path) {
            Ok(entry) => content(entry.id()),
            Err(_) => in_submodule(&repository.workdir()?.join(path)),
        };
        let more = more.iter().map(|path| prefix.join(path));
        let more = more.filter(|path| repository.is_path_ignored(path) != Ok(true));
        let mut changed: BTreeMap<PathBuf, Staged> = more.map(|path| (path, Staged::AsCommitted)).collect();
        changed.extend(status(workspace).map_err(|error| Error::from_str(&error))?);
        let files = changed.into_iter().filter_map(|(path, staged)| {
            Some(GitFile {
                path: path.strip_prefix(&prefix).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"),
                committed: committed(&path),
                is_conflicted: matches!(staged, Staged::InConflict),
                staged: match staged {
                    Staged::As(id) => id.and_then(content),
                    _ => committed(&path),
                },
            })
        });
        let target = repository
            .find_reference("HEAD")?
            .symbolic_target_bytes()
            .map(|name| String::from_utf8_lossy(name).into_owned());
        let branch =
            target.map_or("no branch".to_owned(), |name| name.trim_start_matches("refs/heads/").to_owned());
        Ok((if head.is_some() { branch } else { format!("{branch}, with no commit yet") }, files.collect()))
    })
}

/// A file's content in the last commit of the nearest repository.
fn in_submodule(file: &Path) -> Option<Vec<u8>> {
    let top = top_of(file.parent()?)?;
    let repository = Repository::open(&top).ok()?;
    let entry = repository.head().ok()?.peel_to_tree().ok()?.get_path(file.strip_prefix(top).ok()?).ok()?;
    Some(repository.find_blob(entry.id()).ok()?.content().to_vec())
}

/// What the index holds of a file.
enum Staged {
    AsCommitted,
    As(Option<Oid>),
    InConflict,
}

/// By git itself, since the library takes what a sparse checkout leaves out for deleted.
fn status(workspace: &Path) -> Result<Vec<(PathBuf, Staged)>, String> {
    let flags =
        ["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules"];
    let entry = |line: &str| match line.split_once(' ')? {
        ("?", path) => Some((path.into(), Staged::As(None))),
        ("u", rest) => Some((rest.splitn(10, ' ').nth(9)?.into(), Staged::InConflict)),
        (_, rest) => {
            let mut fields = rest.splitn(8, ' ').skip(6);
            let id = fields.next()?.parse().ok();
            Some((fields.next()?.into(), Staged::As(id)))
        }
    };
    Ok(git(workspace, &flags, &["."])?.split_terminator('\0').filter_map(entry).collect())
}

/// Before and after.
type Contents = [Vec<u8>; 2];

/// Each file under `workspace` that differs from the last commit, with its content there and now.
/// `staged`: as the index has it.
pub fn uncommitted(workspace: &Path, staged: bool) -> Result<Vec<(String, Contents)>, String> {
    let contents = |file: GitFile| {
        let whole = workspace.join(&file.path);
        let size = whole.metadata().map_or(0, |found| found.len());
        let now = if staged || whole.is_symlink() || size > MAX_FILE_BYTES {
            file.staged
        } else {
            fs::read(whole).ok()
        };
        (now != file.committed).then(|| (file.path, [file.committed, now].map(Option::unwrap_or_default)))
    };
    Ok(git_files(workspace, &[])?.1.into_iter().filter_map(contents).collect())
}

/// A line for each of the latest commits that changed something under `path`.
pub fn git_log(workspace: &Path, path: &str, limit: usize) -> Result<Vec<String>, String> {
    in_repository(workspace, |repository, prefix| {
        let (mut walk, path) = (repository.revwalk()?, prefix.join(path).components().collect::<PathBuf>());
        if repository.head().is_ok() {
            walk.set_sorting(Sort::TIME | Sort::TOPOLOGICAL)?;
            walk.push_head()?;
        }
        let version = |commit: &Commit<'_>| Some(commit.tree().ok()?.get_path(&path).ok()?.id());
        let changes_it = |commit: &Commit<'_>| match commit.parent_count() {
            _ if path.as_os_str().is_empty() => true,
            0 => version(commit).is_some(),
            _ => commit.parents().all(|parent| version(&parent) != version(commit)),
        };
        let commits = walk.flatten().flat_map(|id| repository.find_commit(id)).filter(changes_it);
        Ok(commits.take(limit).map(|commit| line(&commit)).collect())
    })
}

fn line(commit: &Commit<'_>) -> String {
    let written = commit.author().when();
    // The formatter ends with the year 9999.
    let seconds = (written.seconds() + 60 * i64::from(written.offset_minutes())).clamp(0, 1 << 37);
    let day = humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(seconds as u64));
    let (author, subject) =
        (commit.author(), String::from_utf8_lossy(commit.summary_bytes().unwrap_or_default()));
    format!(
        "{:.8} {:.10} {}: {subject}",
        commit.id().to_string(),
        day.to_string(),
        String::from_utf8_lossy(author.name_bytes())
    )
}
