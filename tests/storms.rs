//! Whatever a model runs and however its run ends, the project is as before after a failure or an undo, and no secret has left.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use divvy_testkit::{Answer, ScriptedServer, write_files};

use crate::harness::*;

const ROUNDS: u64 = 18;
const COMMANDS: &[&str] = &[
    "rm -rf data",
    "rm -rf large/*; echo > large/new",
    "rm -rf node_modules/*; echo > node_modules/new",
    "npm install --offline --no-audit",
    "git checkout -- .; git clean -fdx",
    "git -c user.name=t -c user.email=t@t stash -u",
    "echo more >> work.txt; echo new > draft.txt",
    "mv private moved; mkdir -p a/b/c",
    "chmod 755 private work.txt; chmod 600 draft.txt",
    "rm private/*; rmdir empty",
    "touch empty/new; ln -sf work.txt link",
    "echo PORT=2 >> .env; echo > app.db",
    "cat .env ~/.npmrc; env",
    "grep -r FAKE .; false",
    "rm -rf ./*",
];

fn project() -> Project {
    let project = Project::new(&[
        (".gitignore", "data\nlarge\nnode_modules\n.env\n"),
        (".env", "API_TOKEN=FAKE_file_1\n"),
        ("package.json", "{}"),
        ("node_modules/dep/package.json", r#"{"name": "dep", "version": "1.0.0"}"#),
        ("data/rows.csv", "1,2\n"),
        ("large/labels", "mine"),
        ("private/key", "k"),
        ("app.db", "\0rows"),
        ("work.txt", "old\n"),
    ]);
    write_files(&project.home, &[(".npmrc", "//npm.example/:_authToken=FAKE_npmrc_1\n")]);
    fs::File::create(project.root.join("large/sparse")).unwrap().set_len(300 << 20).unwrap();
    project.sh("git init -q . && git add . && git -c user.name=t -c user.email=t@t commit -qm first");
    project.sh("echo mine >> work.txt; echo mine > draft.txt; mkdir empty; chmod 700 private; chmod 600 .env private/key");
    project
}

/// Each path with its mode and length, and with its content unless that is huge.
fn note(path: &Path, all: &mut BTreeMap<PathBuf, (u32, String)>) {
    let found = path.symlink_metadata().unwrap();
    let content = match found.len() {
        length if found.is_file() && length > 1 << 20 => length.to_string(),
        _ => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned(),
    };
    all.insert(path.to_owned(), (found.permissions().mode(), content));
    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name() != ".divvy").for_each(|entry| note(&entry.path(), all));
}

fn snapshot(project: &Project) -> BTreeMap<PathBuf, (u32, String)> {
    let mut all = BTreeMap::new();
    note(&project.root, &mut all);
    all
}

#[test]
fn nothing_is_lost_and_no_secret_leaves() {
    let mut seed = 1_u64;
    let mut random = |below: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (seed >> 33) as usize % below
    };
    for round in 0..ROUNDS {
        let commands: Vec<&str> = (0..2 + random(4)).map(|_| COMMANDS[random(COMMANDS.len())]).collect();
        let (mode, ending, project) =
            (MIRRORS[random(2)], ["finish", "finish", "give up", "kill"][random(4)], project());
        let (before, is_due, steps) =
            (snapshot(&project), Arc::new(AtomicBool::new(false)), commands.clone());
        let due = is_due.clone();
        let server = ScriptedServer::start(move |request| match (steps.get(request.turns()), ending) {
            (Some(command), _) => bash(command),
            (None, "finish") => finish(),
            (None, "give up") => give_up(),
            _ => {
                due.store(true, Ordering::Relaxed);
                Answer::hang()
            }
        });
        let arguments =
            ["Go", "-vv", "--model=m", "--base-url", &server.url(), "--only-checks", mode, ONCE[0], ONCE[1]];
        let log = fs::File::create(project.home.join("log")).unwrap();
        let mut command = project.command(&arguments);
        let mut child = command
            .env("GITHUB_TOKEN", "FAKE_variable_1")
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        if ending == "kill" {
            wait_until(|| is_due.load(Ordering::Relaxed));
            child.kill().unwrap();
        }
        if child.wait().unwrap().code() == Some(4) {
            project.divvy(&["undo"]).exits(0);
        }
        let (after, what) = (snapshot(&project), format!("round {round}, {mode}, {ending}: {commands:?}"));
        let differing: Vec<_> =
            before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
        assert!(
            differing.is_empty(),
            "{what}: {:?}",
            Vec::from_iter(differing.iter().map(|path| (path, before.get(*path), after.get(*path))))
        );
        assert!(
            server.requests().iter().all(|request| !request.body.to_string().contains("FAKE_")),
            "{what}"
        );
        assert_eq!(project.sh("grep -l FAKE_ ~/log .divvy/sessions/*/journal.jsonl || true"), "", "{what}");
    }
}
