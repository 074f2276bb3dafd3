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
    for flag in ["--isolate"].into_iter().chain(has_mounts.then_some("--in-place")) {
        for command in
            [edit, "rm -rf node_modules/*"].into_iter().chain((flag == "--isolate").then_some(&*replace))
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
fn an_installer_may_still_write_to_the_packages() {
    let project = Project::new(&[("package.json", "{}"), ("node_modules/.keep", "")]);
    divvy_testkit::write_files(
        &project.home,
        &[("dep/package.json", r#"{"name": "dep", "version": "1.0.0"}"#), ("dep/index.js", "")],
    );
    project.sh("cd ~/dep; npm pack --silent");
    let install = format!("npm install --offline --no-audit {}/dep/dep-1.0.0.tgz", project.home.display());
    project.run(&running(&install), &["Get dep", "--check=node -e 'require(\"dep\")'"]).ends("verified");
    assert!(project.has("node_modules/dep/index.js"));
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
