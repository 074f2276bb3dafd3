//! What ordinary projects and machines have: git in its many forms, rules for each package, and odd keys.

use divvy_testkit::write_files;
use serde_json::json;

use crate::harness::*;

const GIT: &str = "git config --global user.name Ada; git config --global user.email a@b; git config --global protocol.file.allow always; \
    git init -q .; git add .; git commit -qm first";

#[test]
fn a_check_may_ask_git_for_the_version_and_cannot_change_the_repository() {
    let project = Project::new(&[("a.py", "")]);
    project.sh(&format!("{GIT}; git tag -am one v1.0"));
    let check = "--check=git describe --dirty | grep -x v1.0-dirty && git tag theirs";
    project.run(&obedient(), &["echo x = 1 > a.py", check]).ends("verified");
    assert_eq!(project.sh("git tag"), "v1.0\n");
}

#[test]
fn commits_reach_submodules_and_sparse_checkouts() {
    let project = Project::new(&[("in/a", ""), ("out/b", "")]);
    project.sh(&format!(
        "mkdir ~/lib; (cd ~/lib; touch c; {GIT}); {GIT}; git submodule add -q ~/lib lib; git commit -qm lib"
    ));
    project.sh("git sparse-checkout set --sparse-index --skip-checks in lib");
    let server =
        calling(vec![("run_bash", json!({"command": "echo 1 | tee in/a lib/c"})), ("git_status", json!({}))]);
    project.run(&server, &["Change both", "--git-commit", "--split=never"]).ends("unverified");
    assert!(
        answers(&server)[1].contains(" M in/a\n M lib/c") && !answers(&server)[1].contains("out/b"),
        "{:?}",
        answers(&server)
    );
    let log =
        "git show --format=%an --name-only; git -C lib show --format=%s --name-only; git status --short";
    assert_eq!(project.sh(log), "Ada\n\nin/a\nlib\nChange both\n\nc\n");
}

#[test]
fn a_commit_is_signed_where_the_user_signs() {
    let project = Project::new(&[("a", "")]);
    let signer =
        "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo 'the signature'\n";
    write_files(&project.home, &[("sign", signer)]);
    project.sh(&format!(
        "{GIT}; chmod +x ~/sign; git config commit.gpgsign true; git config gpg.program ~/sign"
    ));
    project.run(&obedient(), &["echo 1 > a", "--git-commit"]).ends("unverified");
    assert!(project.sh("git cat-file commit HEAD").contains("gpgsig the signature"));
}

#[test]
fn a_packages_own_rules_are_read_where_it_is_named_or_entered() {
    let rules = [("AGENTS.md", "Be kind."), ("web/AGENTS.md", "Use tabs."), ("api/AGENTS.md", "Use spaces.")];
    let project = Project::new(&[&rules[..], &[("web/a.txt", "a"), ("api/b.txt", "b")]].concat());
    let server = calling(vec![("read_file", json!({"paths": ["web/a.txt", "api/b.txt"]}))]);
    project.run(&server, &["Look at web/a.txt", ONCE[0], ONCE[1]]);
    let [first, told] = [server.requests()[0].text(), answers(&server)[0].clone()];
    assert!(
        first.contains("Be kind.") && first.contains("Use tabs.") && !first.contains("Use spaces."),
        "{first}"
    );
    assert!(told.contains("Use spaces.") && !told.contains("Use tabs."), "{told}");
}

#[test]
fn a_short_key_takes_no_other_variable_along() {
    for key in ["lm-studio", "my-laptop"] {
        let (project, server) = (Project::new(&[]), running("echo \"$MODELS $HEADER\" | tr a-z A-Z > seen"));
        let mut command = project.command(&["Write it", "--base-url", &server.url()]);
        command
            .env("OPENAI_API_KEY", key)
            .env("MODELS", format!("/opt/{key}/bin"))
            .env("HEADER", "Bearer my-laptop");
        Ran::from(command.output().unwrap()).exits(4);
        let expected = if key == "lm-studio" {
            "/OPT/LM-STUDIO/BIN BEARER MY-LAPTOP\n"
        } else {
            "/OPT/MY-LAPTOP/BIN \n"
        };
        assert_eq!(project.read("seen"), expected);
    }
}
