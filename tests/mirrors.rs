//! A mirror serves projects that know their own path, and its git knows the user's work.

use crate::harness::*;

const BUG: &str = "def add(a, b):\n    return a - b\n";

#[test]
fn an_editable_package_in_a_subfolder_is_tested_as_the_mirror_has_it() {
    for mode in MIRRORS {
        let project = Project::new(&[("lib/pyproject.toml", ""), ("lib/src/calc.py", BUG), TEST]);
        project.sh("python3 -m venv --without-pip .venv && cd .venv/lib/*/site-packages && echo $OLDPWD/lib/src > calc.pth");
        let run = |sign: &str| {
            let server = running(&format!("echo 'def add(a, b): return a {sign} b' > lib/src/calc.py"));
            project.run(&server, &["Fix add", "--check=python3 -m unittest", mode, ONCE[0], ONCE[1]])
        };
        assert!(run("+").events("wrote").is_empty());
        assert!(project.read("lib/src/calc.py").contains('+'), "{mode}");
        run("*").ends("failed");
    }
}

#[test]
fn packages_that_link_to_the_workspace_lead_to_the_mirror() {
    for mode in MIRRORS {
        let project = Project::new(&[("dep/index.js", "exports.x = 1"), ("package.json", "{}")]);
        project.sh("mkdir node_modules; ln -s ../dep node_modules/dep");
        let check = "--check=node -p 'require(\"dep\").x' | grep -x 7";
        project.run(&obedient(), &["echo 'exports.x = 7' > dep/index.js", check, mode]).ends("verified");
    }
}

#[test]
fn a_member_of_a_larger_project_needs_a_namespace_or_the_users_word() {
    let project = Project::new(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = ['own']\nresolver = '2'\n[workspace.package]\nedition = '2021'\n",
        ),
        ("own/Cargo.toml", "[package]\nname = 'own'\nedition.workspace = true\n"),
        ("own/src/lib.rs", "pub const A: u8 = 1;\n"),
        ("own/tests/a.rs", "#[test]\nfn two() { assert_eq!(own::A, 2); }\n"),
    ]);
    let run =
        |mode| project.run(&obedient(), &["echo 'pub const A: u8 = 2;' > src/lib.rs", "--workdir=own", mode]);
    run(MIRRORS[1]).exits(2).says("part of the project in").says("--in-place");
    if has_namespaces() {
        run(MIRRORS[0]).ends("verified");
        assert_eq!(project.sh("ls"), "Cargo.toml\nown\n");
    }
}

#[test]
fn a_failed_attempt_spares_a_large_ignored_folder() {
    for mode in MIRRORS {
        let project = Project::new(&[("data/labels", "mine"), (".gitignore", "data\n")]);
        std::fs::File::create(project.root.join("data/big")).unwrap().set_len(300 << 20).unwrap();
        let server = running("cat data/labels; rm -rf data/*");
        project.run(&server, &["Clean", mode, ONCE[0], ONCE[1]]).says("sandbox").ends("failed");
        assert!(answers(&server)[0].contains("mine") && project.read("data/labels") == "mine");
    }
}

#[test]
fn git_takes_back_the_models_work_and_never_the_users() {
    for (mode, folder) in [(MIRRORS[0], "."), (MIRRORS[1], "."), (MIRRORS[0], "sub")] {
        let project = Project::new(&[("a", "old\n"), ("sub/a", "old\n")]);
        project.sh("git init -q . && git add . && git -c user.name=t -c user.email=t@t commit -qm first");
        project.sh(&format!("cd {folder}; echo mine > a; echo mine > draft"));
        let undoing = "git -c user.name=t -c user.email=t@t stash && git checkout -- . && git reset --hard && git clean -fd";
        let server =
            running(&format!("echo bad | tee a junk; {undoing} && git log --format=%s | tail -1 > new"));
        let result = project.run(&server, &["Go", mode, "--workdir", folder]).ends("unverified");
        assert_eq!(result["changed"], serde_json::json!(["new"]));
        assert_eq!(project.sh(&format!("cd {folder}; cat a draft new")), "mine\nmine\nfirst\n");
    }
}

#[test]
fn leaving_or_reverting_the_latest_commit_keeps_what_is_not_committed() {
    let commit = "git add . && git -c user.name=t -c user.email=t@t commit -qm it";
    for command in
        ["git revert --no-commit HEAD", "git checkout -q good", "git checkout -q good; git clean -fd"]
    {
        let project = Project::new(&[("code", "good\n"), ("notes", "old\n")]);
        project.sh(&format!("git init -q . && {commit} && git branch good && echo bad > code && {commit}"));
        project.sh("echo mine | tee notes draft; mkdir uploads");
        let server = running(command);
        assert_eq!(
            project.run(&server, &["Go back", "--split=never"]).ends("unverified")["changed"],
            serde_json::json!(["code"])
        );
        assert!(answers(&server)[0].contains("put them back: draft, notes"), "{command}");
        assert_eq!(project.sh("cat code notes draft; ls -d uploads"), "good\nmine\nmine\nuploads\n");
    }
}

#[test]
fn a_large_ignored_folder_is_not_moved_by_halves() {
    for mode in MIRRORS {
        let project = Project::new(&[("data/labels", "mine"), (".gitignore", "data\n")]);
        std::fs::File::create(project.root.join("data/big")).unwrap().set_len(300 << 20).unwrap();
        let server = running("mv data sets");
        project.run(&server, &["Rename it", "--check=test -d sets", mode, ONCE[0], ONCE[1]]).ends("failed");
        assert!(answers(&server)[0].contains("divvy") && !project.has("sets"));
    }
}

#[test]
fn a_project_below_the_root_can_be_renamed() {
    let project = Project::new(&[("web/package.json", "{}"), ("web/a.js", "1\n"), ("main.py", "A = 1\n")]);
    project.run(&running("mv web client"), &["Rename web", ONCE[0], ONCE[1]]).ends("unverified");
    assert!(project.has("client/a.js") && !project.has("web"));
}
