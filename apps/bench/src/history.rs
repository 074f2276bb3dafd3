//! Cases from git histories: the code before a fix, with the tests that came with the fix.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use divvy_settings::Settings;
use divvy_verifier::is_test_path;
use git2::{ObjectType, Repository, TreeWalkMode, TreeWalkResult};
use serde::Deserialize;

use crate::Error;
use crate::case::{Case, Fix, Grader};
use crate::packages::{self, run_tool};
use crate::tree::Tree;

/// A commit's message would often give the fix away.
const GOAL: &str = "Fix the bug that makes the tests fail.";
const MEND: &str = "check the repository's address and the network";
const SHORT_HASH: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct List {
    project: Vec<Project>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Project {
    name: String,
    repository: String,
    language: String,
    part: Part,
    check: String,
    /// What the tests need from PyPI.
    #[serde(default)]
    packages: Vec<String>,
    fixes: Vec<String>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Part {
    Tuning,
    Test,
}

/// The cases have no files until they are fetched.
pub(crate) fn load(list: &Path, is_test: bool) -> Result<Vec<Case>, Error> {
    let broken =
        |cause: &str| Error::new(cause.trim_end(), "docs/bench.md describes the format").at(list.display());
    let List { project: projects } =
        toml_edit::de::from_str(&Settings::read_file(list)?).map_err(|error| broken(&error.to_string()))?;
    let mut cases = Vec::new();
    for project in projects.iter().filter(|project| (project.part == Part::Test) == is_test) {
        for commit in project.fixes.iter().map(|commit| commit.trim().to_lowercase()) {
            if commit.len() < SHORT_HASH || !commit.chars().all(|c| c.is_ascii_hexdigit()) {
                return Err(broken(&format!("`{commit}` of {} is not a commit's hash", project.name)));
            }
            let (repository, packages) = (project.repository.clone(), project.packages.clone());
            let run = project.check.clone();
            cases.push(Case {
                id: format!("{}-{}", project.name, &commit[..SHORT_HASH]),
                suite: "history".into(),
                shape: "bug".into(),
                language: project.language.clone(),
                goal: GOAL.into(),
                checks: vec![run.clone()],
                graders: vec![Grader { name: "suite".into(), run, visible: None, timeout: None }],
                fix: Some(Fix { repository, commit, packages }),
                ..Case::default()
            });
        }
    }
    Ok(cases)
}

/// Gives the case its files, and the packages that its tests need. Both are kept in `cache`.
pub(crate) async fn fetch(
    case: &mut Case,
    cache: &Path,
    environment: &BTreeMap<String, String>,
) -> Result<(), Error> {
    let Some(Fix { repository, commit, packages }) = case.fix.clone() else { return Ok(()) };
    let clone = cloned(&repository, cache).await?;
    let folder = clone.to_string_lossy();
    if before_and_after(&clone, &commit).is_err() {
        run_tool("git", &["--git-dir", &folder, "fetch", "--quiet", "origin", "+HEAD:refs/latest"], MEND)
            .await?;
    }
    let (before, after) = before_and_after(&clone, &commit).map_err(|error| {
        Error::new(
            format!("{commit} cannot be read from {repository}: {}", error.message()),
            "check the hash",
        )
    })?;
    // The old changelog and docs stay, since the new ones would describe the fix.
    (case.wrong.0, case.start.0) = before.0.into_iter().partition(|(path, _)| is_test_path(path));
    case.wrong.0.retain(|path, old| after.0.get(path).is_some_and(|new| new != old));
    for (path, content) in after.0 {
        if is_test_path(&path) {
            case.hidden.0.insert(path, content);
        } else if divvy_syntax::is_source(&path) && case.start.0.get(&path) != Some(&content) {
            case.right.0.insert(path, content);
        }
    }
    case.start = case.start.under(&case.hidden);
    case.environment = packages::install(case, &packages, cache, environment).await?;
    Ok(())
}

/// A bare clone, which is made once.
pub(crate) async fn cloned(repository: &str, cache: &Path) -> Result<PathBuf, Error> {
    let clone = cache.join(format!("git-{}", &divvy_workspace::hash(repository.as_bytes())[..16]));
    if !clone.exists() {
        crate::tell(&format!("note: cloning {repository}"));
        run_tool("git", &["clone", "--quiet", "--bare", "--", repository, &clone.to_string_lossy()], MEND)
            .await?;
    }
    Ok(clone)
}

fn before_and_after(clone: &Path, commit: &str) -> Result<(Tree, Tree), git2::Error> {
    let repository = Repository::open_bare(clone)?;
    let fix = repository.find_commit_by_prefix(commit)?;
    Ok((files(&repository, &fix.parent(0)?.tree()?)?, files(&repository, &fix.tree()?)?))
}

pub(crate) fn files(repository: &Repository, tree: &git2::Tree<'_>) -> Result<Tree, git2::Error> {
    let mut blobs = Vec::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
        // A crafted tree could name a place outside the workspace.
        if entry.kind() == Some(ObjectType::Blob) && !path.split('/').any(|part| ["..", ""].contains(&part)) {
            blobs.push((path, entry.id()));
        }
        TreeWalkResult::Ok
    })?;
    let read = blobs.into_iter().map(|(path, id)| Ok((path, repository.find_blob(id)?.content().to_vec())));
    read.collect::<Result<_, _>>().map(Tree)
}
