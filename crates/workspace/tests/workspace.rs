//! Mirrors, merges, confinement and processes, on real files.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use divvy_task_model::FileChange;
use divvy_testkit::write_files;
use divvy_workspace::*;
use proptest::prelude::*;

const MINUTE: Duration = Duration::from_secs(60);

struct Project {
    _folder: tempfile::TempDir,
    root: PathBuf,
    bench: Workbench,
    store: Store,
    shell: Shell,
}

impl Project {
    fn new(files: &[(&str, &str)], in_place: bool) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let root = top.join("project");
        fs::create_dir(&root).unwrap();
        write_files(&root, files);
        let mut bench = Workbench::new(
            &root,
            &top.join("mirror"),
            Vec::new(),
            if in_place { Workplace::InPlace } else { Workplace::Linked },
        )
        .unwrap();
        bench.reset().unwrap();
        let shell = Shell::new(&root, std::env::vars().collect());
        Self { _folder: folder, root, bench, store: Store::new(top.join("store")), shell }
    }

    async fn run(&self, command: &str) -> String {
        let output = self.shell.scope(self.bench.root()).run(command, MINUTE).await.unwrap();
        assert_eq!(output.exit_code, Some(0), "{command}: {}", output.text);
        output.text
    }

    fn changes(&mut self) -> Vec<FileChange> {
        self.bench.changes(&Touched { anything: true, ..Touched::default() }, &self.store).unwrap()
    }
}

fn contents(root: &Path) -> BTreeMap<String, String> {
    let files = Files::open(root, Vec::new()).unwrap();
    files
        .walk("", None)
        .unwrap()
        .filter_map(|path| Some((path.clone(), files.read_text(&path).ok()?)))
        .collect()
}

#[tokio::test]
async fn a_change_set_holds_the_work_and_no_build_output() {
    let files =
        [("a.py", "one"), ("old/b.py", "b"), ("run.sh", ""), (".gitignore", "*.log\n"), ("Cargo.toml", "")];
    for in_place in [false, true] {
        let mut project = Project::new(&files, in_place);
        let before = contents(&project.root);
        project
            .run("printf two > a.py; rm -r old; chmod +x run.sh; ln -s a.py link; touch Cargo.toml x.log")
            .await;
        project.run("mkdir target __pycache__; touch target/x __pycache__/a.pyc x.o").await;
        let changes = project.changes();
        assert_eq!(
            changes.iter().map(|change| &change.path).collect::<Vec<_>>(),
            ["a.py", "link", "old/b.py", "run.sh"]
        );
        assert!(apply(&project.root, &changes, &project.store).unwrap().is_empty());
        assert_eq!(fs::read_to_string(project.root.join("link")).unwrap(), "two");
        assert!(!project.root.join("old").exists());
        assert_ne!(project.root.join("run.sh").metadata().unwrap().permissions().mode() & 0o100, 0);
        revert(&project.root, &changes, &project.store).unwrap();
        _ = fs::remove_file(project.root.join("x.o"));
        assert_eq!(contents(&project.root), before);
    }
}

#[tokio::test]
async fn a_file_that_changed_meanwhile_is_a_conflict_and_is_kept() {
    let mut project = Project::new(&[("a", "one")], false);
    project.run("printf two > a").await;
    write_files(&project.root, &[("a", "own")]);
    let changes = project.changes();
    assert_eq!(conflicts(&project.root, &changes).unwrap(), ["a"]);
    assert_eq!(apply(&project.root, &changes, &project.store).unwrap(), ["a"]);
    assert_eq!(contents(&project.root)["a"], "own");
}

#[tokio::test]
async fn packages_are_shared_then_delivered_and_taken_back() {
    let mut project = Project::new(&[("node_modules/old/index.js", "old")], false);
    assert_eq!(project.run("test -L node_modules && cat node_modules/old/index.js").await, "old");
    project.bench.ready_for_install(Family::Node).unwrap();
    project.run("mv node_modules/old node_modules/new; mkdir -p env/bin; touch env/pyvenv.cfg").await;
    project.run("echo \"#!$PWD/env/bin/python\" > env/bin/tool").await;
    assert!(project.changes().is_empty() && project.root.join("node_modules/old").exists());
    let kept = |folder: &str| project.root.with_file_name(folder);
    for folder in project.bench.new_packages().unwrap() {
        project.bench.deliver_packages(&folder, &kept(&folder)).unwrap();
    }
    assert!(
        project.root.join("node_modules/new").exists() && !project.root.join("node_modules/old").exists()
    );
    let script = fs::read_to_string(project.root.join("env/bin/tool")).unwrap();
    assert_eq!(script, format!("#!{}/env/bin/python\n", project.root.display()));
    assert!(take_packages_back(&project.root.join("node_modules"), &kept("node_modules")).unwrap());
    assert!(project.root.join("node_modules/old/index.js").exists());
}

#[tokio::test]
async fn absolute_paths_and_links_lead_into_the_mirror() {
    let mut project = Project::new(&[("a", "old")], false);
    symlink(project.root.join("a"), project.root.join("link")).unwrap();
    project.bench.reset().unwrap();
    assert_eq!(
        project.run(&format!("printf new > a; cat link {}/a; echo $PWD/a", project.root.display())).await,
        "newnewa\n"
    );
    assert_eq!(project.changes().len(), 1);
}

#[test]
fn no_path_or_link_leaves_the_root() {
    let project = Project::new(&[("src/a", "a"), (".git/config", ""), ("../secret", "s")], true);
    symlink("..", project.root.join("up")).unwrap();
    symlink(".git", project.root.join("git")).unwrap();
    symlink("../new", project.root.join("dangling")).unwrap();
    let files = Files::open(&project.root, Vec::new()).unwrap();
    let outside = project.root.with_file_name("secret");
    for path in ["../secret", "up/secret", outside.to_str().unwrap(), ".GIT/config", "git/config", "dangling"]
    {
        assert!(files.read(path).is_err() && files.write(path, b"x").is_err(), "{path}");
    }
    assert_eq!(files.resolve(project.root.join("src/./a").to_str().unwrap()).unwrap(), "src/a");
    assert!(
        files.remove(".", true).is_err()
            && files.remove("src", false).is_err()
            && files.rename("src", "src/b").is_err()
    );
    files.remove("up", false).unwrap();
    assert_eq!(fs::read_to_string(outside).unwrap(), "s");
}

async fn wait_for_death(pid: &str) {
    let lives = || {
        let state =
            std::process::Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap().stdout;
        !state.is_empty() && !state.starts_with(b"Z")
    };
    let death = async {
        while lives() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(MINUTE, death).await.expect("the process outlived its scope");
}

#[tokio::test]
async fn background_children_live_as_long_as_their_scope() {
    let project = Project::new(&[], true);
    let starters: &[&str] = if cfg!(target_os = "linux") { &["", "setsid"] } else { &[""] };
    for starter in starters {
        let scope = project.shell.scope(&project.root);
        let pid = scope.run(&format!("{starter} sleep 600 & echo $!"), MINUTE).await.unwrap().text;
        assert_eq!(scope.run(&format!("kill -0 {pid}"), MINUTE).await.unwrap().exit_code, Some(0));
        drop(scope);
        wait_for_death(&pid).await;
    }
}

/// A runtime ends the threads that have been idle, even one that started a long check.
#[tokio::test]
async fn a_confined_command_outlives_the_thread_that_asked_for_it() {
    let project = Project::new(&[], true);
    let sandbox = Sandbox { scratch: project.root.with_file_name("scratch"), ..Sandbox::default() };
    let scope = project.shell.confined(sandbox).unwrap().scope(&project.root);
    let runtime = tokio::runtime::Handle::current();
    let start = || {
        let _entered = runtime.enter();
        scope.converse("cat").unwrap()
    };
    let mut cat = std::thread::scope(|threads| threads.spawn(start).join().unwrap());
    cat.say("alive").await.unwrap();
    assert_eq!(cat.hear().await.as_deref(), Some("alive\n"));
}

#[tokio::test]
async fn a_time_out_kills_the_group_and_output_is_capped() {
    let project = Project::new(&[], true);
    let scope = project.shell.scope(&project.root);
    let output = scope.run("read line; sleep 600 & echo $!; wait", Duration::from_secs(1)).await.unwrap();
    assert!(output.timed_out && output.exit_code.is_none());
    wait_for_death(&output.text).await;
    let text = project.run("echo first; head -c 30000000 /dev/zero; echo last").await;
    assert!(text.len() < 9 << 20 && text.starts_with("first") && text.ends_with("last\n"));
}

#[tokio::test]
async fn a_commit_takes_its_own_files_only() {
    let project = Project::new(&[("ours", "1"), ("gone", "2"), ("staged", "1")], true);
    project.run("git init -q .").await;
    commit(&project.root, &["gone".into()], "first").unwrap();
    project.run("git add staged; rm gone").await;
    commit(&project.root, &["ours".into(), "gone".into()], "second").unwrap();
    assert_eq!(
        project.run("git show --format=%s --name-only; git status --short").await,
        "second\n\ngone\nours\nA  staged\n"
    );
}

#[test]
fn a_lock_has_one_holder() {
    let folder = tempfile::tempdir().unwrap();
    let take = || WriterLock::take(&folder.path().join("lock")).unwrap();
    let held = take().unwrap();
    assert!(take().is_none());
    drop(held);
    assert!(take().is_some());
}

fn edit(root: &Path, edits: &[(String, Option<String>)]) {
    let files = Files::open(root, Vec::new()).unwrap();
    for (path, content) in edits {
        _ = match content {
            Some(content) => files.write(path, content.as_bytes()),
            None => files.remove(path, true),
        };
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn reset_merge_and_revert_are_exact(
        rounds in prop::collection::vec(prop::collection::vec(("[ab](/[ab]){0,2}", prop::option::weighted(0.7, "[xy]")), 0..6), 3),
    ) {
        let mut project = Project::new(&[], false);
        edit(project.bench.root(), &rounds[0]);
        edit(&project.root, &rounds[1]);
        project.bench.reset().unwrap();
        let before = contents(&project.root);
        prop_assert_eq!(&contents(project.bench.root()), &before);
        edit(project.bench.root(), &rounds[2]);
        let changes = project.changes();
        apply(&project.root, &changes, &project.store).unwrap();
        prop_assert_eq!(contents(&project.root), contents(project.bench.root()));
        revert(&project.root, &changes, &project.store).unwrap();
        prop_assert_eq!(contents(&project.root), before);
    }
}
