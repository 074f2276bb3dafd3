//! Mirrors, parallel leaves and merging.

use std::sync::Barrier;

use divvy_testkit::{ScriptedServer, write_files};
use serde_json::json;

use crate::harness::*;
use crate::plans::touching;

#[test]
fn only_a_passing_attempt_reaches_the_workspace() {
    for flag in ["--isolate", "--in-place"] {
        let project = Project::new(&[("old.py", "x = 1\n"), ("kept", "mine")]);
        let server = ScriptedServer::replies([
            bash("rm kept; touch junk"),
            finish(),
            give_up(),
            bash("mv old.py new.py"),
            finish(),
        ]);
        let result = project.run(&server, &["Rename it", "--check=test -e new.py", flag]).ends("verified");
        assert_eq!(
            (&result["changed"], project.sh("ls")),
            (&json!(["new.py", "old.py"]), "kept\nnew.py\n".to_owned())
        );
    }
}

#[test]
fn leaves_run_together_unless_they_share_an_output() {
    let project = Project::new(&[]);
    let sharing = json!({"id": "again", "instructions": "echo more >> a", "outputs": ["./a"], "checks": ["grep more a"]});
    let plan = project.plan(json!({"goal": "g", "tasks": [touching("a"), sharing, touching("b")]}));
    let together = Barrier::new(2);
    let server = ScriptedServer::start(move |request| {
        if request.index < 2 {
            together.wait();
        }
        obey(request)
    });
    let ran = project.run(&server, &[&plan, "--parallel=3"]);
    ran.ends("verified");
    assert_eq!((project.read("a"), ran.events("attempt_started").len()), ("a\nmore\n".to_owned(), 3));
}

#[test]
fn a_leaf_whose_file_changed_meanwhile_merges_nothing_and_retries() {
    let project = Project::new(&[("a.py", "# first\n")]);
    let root = project.root.clone();
    let server = ScriptedServer::start(move |request| match request.index {
        0 => bash("echo '# ours' >> a.py; touch early"),
        1 => {
            write_files(&root, &[("a.py", "# theirs\n")]);
            finish()
        }
        2 => bash("echo '# ours' >> a.py"),
        _ => finish(),
    });
    project.run(&server, &["Add a line", "--check=grep ours a.py"]).ends("verified");
    assert_eq!((project.read("a.py"), project.has("early")), ("# theirs\n# ours\n".to_owned(), false));
}

#[test]
fn installed_packages_serve_later_leaves_and_are_delivered() {
    let project = Project::new(&[]);
    let plan = project.plan(json!({"goal": "g", "tasks": [
        {"id": "install", "instructions": "mkdir node_modules; echo 'exports.x = 7' > node_modules/dep.js; echo {} > package.json"},
        {"id": "use", "instructions": "echo 'console.log(require(\"dep\").x)' > a.js", "depends_on": ["install"], "checks": ["node a.js | grep -x 7"]},
    ]}));
    assert_eq!(
        project.run(&obedient(), &[&plan]).ends("verified")["changed"],
        json!(["a.js", "package.json"])
    );
    assert_eq!(project.sh("node a.js"), "7\n");
}

#[test]
fn each_leaf_commits_its_own_files_only() {
    let project = Project::new(&[("mine", "")]);
    let plan = project.plan(json!({"goal": "g", "tasks": [touching("a"), touching("b")]}));
    project.run(&obedient(), &[&plan, "--git-commit"]).exits(2).says("git init");
    project.sh("git init -q .; git add mine");
    project.run(&obedient(), &[&plan, "--git-commit"]).ends("verified");
    assert_eq!(
        project.sh("git log --format=%s --name-only; git status --short"),
        "echo b > b\n\nb\necho a > a\n\na\nA  mine\n"
    );
}
