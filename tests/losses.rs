//! Nothing is lost, and only what was named changes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use divvy_testkit::ScriptedServer;
use serde_json::json;

use crate::harness::*;

const PACKAGE: [(&str, &str); 3] = [
    ("node_modules/dep/index.js", "exports.x = 1\n"),
    ("a.js", "process.exit(require('dep').x - 7)\n"),
    (".gitignore", "node_modules\n"),
];

#[test]
fn a_moved_folder_takes_its_programs_and_ignored_files_along() {
    for flag in ["--isolate", "--in-place"] {
        let project = Project::new(&[("old/a.txt", "a"), ("old/run.log", "log"), (".gitignore", "*.log\n")]);
        project.sh("cp /bin/sh old/tool");
        project.run(&running("mv old new"), &["Move it", "--check=test -d new", flag]).ends("verified");
        assert_eq!(project.sh("ls . new; cmp /bin/sh new/tool"), ".:\nnew\n\nnew:\na.txt\nrun.log\ntool\n");
        project.divvy(&["undo"]).exits(0);
        assert_eq!(project.sh("ls . old"), ".:\nold\n\nold:\na.txt\nrun.log\ntool\n");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn what_cannot_be_moved_is_named() {
    let project = Project::new(&[("old/a.txt", "a")]);
    project.sh("echo mine > \"old/caf$(printf '\\351')\"");
    project
        .run(&running("mv old new"), &["Move it", "--check=test -d new"])
        .says("left as they were")
        .says("old/caf");
    assert_eq!(project.sh("cat old/caf*"), "mine\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_command_can_neither_edit_nor_empty_the_installed_packages() {
    let edit = "echo 'exports.x = 7' > node_modules/dep/index.js; touch other";
    let replace = format!("cp -RL node_modules copy; rm node_modules; mv copy node_modules; {edit}");
    let has_mounts = divvy_engine::Sandbox::namespace_fault().is_none();
    for flag in MIRRORS.into_iter().chain(has_mounts.then_some("--in-place")) {
        for command in
            [edit, "rm -rf node_modules/*"].into_iter().chain((flag != "--in-place").then_some(&*replace))
        {
            let project = Project::new(&PACKAGE);
            project
                .run(&running(command), &["Fix it", "--check=node a.js", flag, ONCE[0], ONCE[1]])
                .ends("failed");
            assert_eq!(project.read(PACKAGE[0].0), PACKAGE[0].1, "{flag} {command}");
        }
    }
    let flags = ["Fix it", "--check=node a.js", "--no-sandbox", "--yolo"];
    Project::new(&PACKAGE)
        .run(&running(edit), &flags)
        .says("changed node_modules/dep/index.js")
        .ends("unverified");
}

#[test]
fn an_install_reaches_the_packages_only_with_the_work_and_can_be_undone() {
    for mode in MIRRORS {
        let project = Project::new(&[
            ("package.json", "{}"),
            ("node_modules/old/package.json", r#"{"name": "old", "version": "1.0.0"}"#),
            ("own/package.json", r#"{"name": "dep", "version": "1.0.0"}"#),
            ("own/index.js", ""),
        ]);
        project.sh("npm pack --silent ./own");
        let server = running("rm -rf node_modules && npm install --offline --no-audit ./dep-1.0.0.tgz");
        project.run(&server, &["Get dep", "--check=false", mode, ONCE[0], ONCE[1]]).ends("failed");
        assert_eq!(project.sh("ls node_modules"), "old\n");
        project.run(&server, &["Get dep", "--check=node -e 'require(\"dep\")'", mode]).ends("verified");
        assert_eq!(project.sh("ls node_modules"), "dep\n");
        project.divvy(&["undo"]).says("restored node_modules");
        assert_eq!(project.sh("ls node_modules"), "old\n");
    }
}

#[test]
fn side_effects_are_left_out_and_named_and_what_was_meant_is_delivered() {
    let files = [
        ("app.db", "\0mine"),
        ("logo.png", "\0old"),
        ("old.png", "\0"),
        ("run.log", "mine"),
        ("lib/a.py", "A = 1\n"),
        (".gitignore", "*.log\nlib/\n.env\n"),
        ("tool.sh", "echo | tee app.db run.log lib/a.py logo.png\n"),
    ];
    let project = Project::new(&files);
    project.sh("git init -q . && git add -f lib");
    let result = project
        .run(&running("sh tool.sh; cat app.db; rm old.png; echo A=1 >> .env"), &["Redraw logo.png"])
        .ends("unverified");
    assert_eq!(result["changed"], json!([".env", "lib/a.py", "logo.png", "old.png"]));
    assert_eq!(result["left_out"], json!(["app.db", "run.log"]));
    assert_eq!(project.read("app.db"), "\0mine");
}

#[test]
fn modes_folders_and_links_are_delivered_and_undone() {
    for mode in [MIRRORS[0], MIRRORS[1], "--in-place"] {
        let project = Project::new(&[("key", ""), ("uploads/junk", ""), ("private/a", ""), ("conf", "")]);
        project.sh("chmod 700 private; mkdir empty gone; ln -s $PWD/conf private/link");
        let listing = || {
            project.sh("find . -path ./.divvy -prune -o -print | sort | while read f; do echo $f $(ls -ld $f | cut -c1-10) $(readlink $f); done")
        };
        let (before, work) = (
            listing(),
            "chmod 600 key; rm uploads/junk; mv private moved; mkdir logs; rmdir gone; touch empty/new",
        );
        project.run(&running(work), &["Tidy", mode]).ends("unverified");
        let delivered = listing();
        project.divvy(&["undo"]).exits(0);
        assert_eq!(listing(), before, "{mode}");
        project.sh(work);
        assert_eq!(delivered, listing(), "{mode}");
    }
}

#[test]
fn undo_outlasts_git_clean_after_the_run() {
    let project = Project::new(&[("a", "old\n")]);
    project.sh("git init -q . && git add a");
    project.run(&obedient(), &["echo new > a"]).ends("unverified");
    project.sh("git clean -qfdx");
    assert!(!project.has(".divvy"));
    project.divvy(&["undo"]).says("restored a");
}

#[test]
fn in_place_a_hangup_takes_the_attempt_back_and_a_dead_runs_files_stay_saved() {
    for signal in ["HUP", "KILL"] {
        let project = Project::new(&[("a", "mine\n")]);
        let server = running("echo lost > a; sleep 0.3; touch ready; sleep 99");
        let mut child = project.start(&server, &["Go", "--in-place"]);
        wait_until(|| project.has("ready"));
        project.sh(&format!("kill -{signal} {}", child.id()));
        child.wait().unwrap();
        if signal == "KILL" {
            let dead = project.sh("ls .divvy/sessions");
            project.run(&obedient(), &["touch b", "--in-place"]).ends("unverified");
            project.divvy(&["prune", "--keep=1"]).exits(0);
            project.divvy(&["undo", "--session", dead.trim()]).exits(0);
        }
        assert_eq!(project.read("a"), "mine\n", "{signal}");
    }
}

#[test]
fn undo_keeps_a_private_mode_and_says_what_it_did() {
    let project = Project::new(&[("key", "secret"), ("a.py", "")]);
    project.sh("chmod 600 key");
    project.run(&obedient(), &["mv key moved; echo x > a.py"]).ends("unverified");
    let mode = |path: &str| fs::metadata(project.root.join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!(mode("moved"), 0o600);
    assert_eq!(project.divvy(&["undo"]).exits(0).out, "restored a.py\nrestored key\nremoved moved\n");
    assert_eq!(mode("key"), 0o600);
    assert_eq!(project.divvy(&["undo"]).exits(0).out, "There is nothing to take back.\n");
}

#[test]
fn a_session_outlasts_git_clean() {
    let project = Project::new(&[("a", "old\n")]);
    let tasks = json!([{"id": "a", "instructions": "echo new > a"}, {"id": "b", "instructions": "touch b", "depends_on": ["a"]}]);
    let (plan, datadir) = (project.plan(json!({"goal": "g", "tasks": tasks})), project.root.join(".divvy"));
    let server = ScriptedServer::start(move |request| {
        if task_of(request) == "touch b" && request.turns() == 0 {
            fs::remove_dir_all(&datadir).unwrap();
        }
        obey(request)
    });
    project.run(&server, &[&plan]).says("sessions were deleted").ends("unverified");
    project.divvy(&["undo"]).exits(0);
    assert_eq!((project.read("a"), project.has("b")), ("old\n".to_owned(), false));
}

#[test]
fn a_draft_writes_only_the_file_that_is_named() {
    for path in ["app/[id]/page.js", "app/(shop)/page.js", "app/my shop/page.js"] {
        let project = Project::new(&[("app/about/page.js", "exports.a = 1;\n"), (path, "exports.a = 1;\n")]);
        let server = ScriptedServer::replies([code("exports.a = 2;")]);
        let result =
            project.run(&server, &[&format!("Set a to 2 in {path}."), "--strategy=draft"]).ends("unverified");
        assert_eq!(result["changed"], json!([path]));
    }
}

#[test]
fn text_is_written_in_its_files_encoding_or_refused() {
    let project = Project::new(&[]);
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let gbk = b"a = '\xc4\xe3\xba\xc3'\nb = 1\n";
    fs::write(project.root.join("wide.txt"), utf16("one\r\n"))
        .and(fs::write(project.root.join("gbk.py"), gbk))
        .unwrap();
    let edit = |path, old, new| ("edit_file", json!({"path": path, "old_string": old, "new_string": new}));
    let read = ("read_file", json!({"paths": ["wide.txt", "gbk.py"]}));
    let server = calling(vec![read, edit("gbk.py", "b = 1", "b = '好'"), edit("wide.txt", "one", "一")]);
    project.run(&server, &["Edit them"]).ends("unverified");
    assert!(answers(&server)[0].contains("1|one") && answers(&server)[1].contains("gbk.py is not in UTF-8"));
    assert_eq!(fs::read(project.root.join("wide.txt")).unwrap(), utf16("一\r\n"));
    project
        .run(&running("echo \"c = '好'\" >> gbk.py"), &["Edit it", ONCE[0], ONCE[1]])
        .says("not in UTF-8")
        .ends("failed");
    assert_eq!(fs::read(project.root.join("gbk.py")).unwrap(), gbk);
}

#[test]
fn data_that_no_longer_parses_goes_back_to_the_model() {
    for (path, text) in [("a.json", "{}"), ("a.ipynb", "{}"), ("a.toml", "a = 1"), ("a.yaml", "a: 1")] {
        let project = Project::new(&[(path, text)]);
        project
            .run(&running(&format!("echo '\n[ [' >> {path}")), &["Edit it", ONCE[0], ONCE[1]])
            .says("is not valid")
            .ends("failed");
        assert_eq!(project.read(path), text);
    }
}

#[test]
fn only_the_command_that_changes_a_file_can_name_it() {
    let project = Project::new(&[
        ("db.json", "mine"),
        ("tests/dev.db", "\0"),
        ("data/app.db", "\0old"),
        ("data/app.db-wal", "\0rows"),
        ("logo.png", "\0old"),
        ("new.png", "\0new"),
        (".gitignore", "db.json\n"),
        ("suite.sh", "echo > db.json; rm tests/dev.db"),
        ("query.sh", "echo >> $1; rm $1-wal"),
    ]);
    let commands = ["cat db.json; ls tests", "sh suite.sh", "sh query.sh data/app.db", "mv new.png logo.png"];
    let server = calling(commands.map(|command| ("run_bash", json!({"command": command}))).into());
    let result = project.run(&server, &["Use the new picture"]).ends("unverified");
    assert_eq!(result["changed"], json!(["logo.png", "new.png"]));
    assert_eq!(project.sh("cat db.json; ls data tests"), "minedata:\napp.db\napp.db-wal\n\ntests:\ndev.db\n");
}

#[test]
fn neither_a_failed_install_nor_one_that_meets_the_users_edit_is_delivered() {
    for mode in MIRRORS {
        let project = Project::new(&[PACKAGE[0], PACKAGE[2], ("package.json", "{}")]);
        let failing = "rm -rf node_modules && npm install --offline ./missing.tgz";
        let server = calling(vec![
            ("run_bash", json!({"command": failing})),
            ("run_bash", json!({"command": "touch done"})),
        ]);
        project.run(&server, &["Go", "--check=test -f done -a -d node_modules/dep", mode]).ends("verified");
        assert_eq!(project.read(PACKAGE[0].0), PACKAGE[0].1);
        let file = project.root.join(PACKAGE[0].0);
        let server = ScriptedServer::start(move |request| match request.turns() {
            0 => bash("npm install --offline --no-audit"),
            _ => fs::write(&file, "mine").map(|()| finish()).unwrap(),
        });
        project
            .run(&server, &["Install", mode, ONCE[0], ONCE[1]])
            .says("node_modules was changed by someone else");
        assert_eq!(project.read(PACKAGE[0].0), "mine");
    }
}
