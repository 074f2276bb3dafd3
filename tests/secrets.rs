//! Secrets reach no model, journal or tracked file. All of them here are fakes.

use divvy_testkit::{Answer, ScriptedServer, write_files};
use serde_json::json;

use crate::harness::*;

const DOTENV: (&str, &str) = (".env", "DB_PASSWORD=FAKE_file_1\nPORT=1\n");

fn with_token(project: &Project, server: &ScriptedServer, arguments: &[&str]) -> Ran {
    let mut command = project
        .command(&[&["--json", "--model=m", "--base-url", &server.url()], arguments, &ONCE[..]].concat());
    command
        .env("GITHUB_TOKEN", "FAKE_variable_1")
        .env("NPM_TOKEN", "FAKE_registry_1")
        .output()
        .unwrap()
        .into()
}

#[test]
fn commands_can_use_the_projects_secrets_and_nobody_is_told_them() {
    for mode in MIRRORS {
        let key = format!("ghp_{}", "FAKE1".repeat(8));
        let project = Project::new(&[DOTENV, (".gitignore", ".env\n"), ("old.txt", &key)]);
        write_files(&project.home, &[(".npmrc", "//npm.example/:_authToken=FAKE_npmrc_1\n")]);
        let server = running(
            "cat .env old.txt; (env; cat ~/.npmrc /proc/$PPID/cmdline) 2>&1 | grep -ac FAK[E]_ > count",
        );
        let ran = with_token(
            &project,
            &server,
            &[
                "See .env",
                "-vv",
                "--api-key=FAKE_own_key_1",
                "--check=grep FAKE_file_1 .env && ls count",
                mode,
            ],
        );
        ran.ends("verified");
        let told: String = server.requests().iter().map(|request| request.body.to_string()).collect();
        assert!(
            told.contains("DB_PASSWORD=__SECRET_DB_PASSWORD_1__")
                && !told.contains("FAKE")
                && !(ran.out + &ran.err).contains("FAKE"),
            "{told}"
        );
        assert_eq!(project.read("count").trim(), "0");
        assert_eq!(
            project.sh("grep -rl FAKE_ .divvy ~/.cache || true; ls -ld .divvy/sessions | cut -c1-10"),
            "drwx------\n"
        );
    }
}

#[test]
fn a_variable_is_passed_by_name_and_an_install_gets_only_its_registrys() {
    let project = Project::new(&[(
        "package.json",
        r#"{"scripts": {"preinstall": "env | grep -o ^[A-Z]*_TOKEN > seen"}}"#,
    )]);
    with_token(&project, &running("npm install --offline --no-audit"), &["Install"]);
    assert_eq!(project.read("seen"), "NPM_TOKEN\n");
    let server = running("echo ${GITHUB_TOKEN:?} > /dev/null && echo $GITHUB_TOKEN && touch done");
    with_token(&project, &server, &["Go"]).says("--pass-env GITHUB_TOKEN").ends("failed");
    with_token(&project, &server, &["Go", "--pass-env=GITHUB_TOKEN"]).ends("unverified");
    assert!(answers(&server).iter().any(|said| said.contains("__SECRET_GITHUB_TOKEN_1__")));
}

#[test]
fn a_mask_never_replaces_its_value_and_a_secret_is_copied_to_no_tracked_file() {
    let project = Project::new(&[DOTENV, (".gitignore", ".env\n")]);
    let read = ("read_file", json!({"path": ".env"}));
    let rewrite =
        ("write_file", json!({"path": ".env", "content": "DB_PASSWORD=__SECRET_DB_PASSWORD_1__\nPORT=2\n"}));
    with_token(&project, &calling(vec![read, rewrite]), &["Use port 2"]).ends("unverified");
    assert_eq!(project.read(".env"), DOTENV.1.replace("PORT=1", "PORT=2"));
    for (command, words) in [
        ("cp .env conf.txt", "adds a secret"),
        ("echo __SECRET_DB_PASSWORD_1__ > conf.txt", "adds a secret"),
        ("echo A=__SECRET_GITHUB_TOKEN_1__ >> .env", "only stands for a secret"),
    ] {
        with_token(&project, &running(command), &["Go"]).says(words).ends("failed");
    }
    let sending = ScriptedServer::replies([
        Answer::call("web_fetch", json!({"url": "http://127.0.0.1:1/__SECRET_DB_PASSWORD_1__"})),
        give_up(),
    ]);
    with_token(&project, &sending, &["Go", "--web"]).says("would send a secret");
}

#[test]
fn an_apps_own_dotenv_stops_no_run_and_its_tests_can_read_it() {
    let utf16: Vec<u8> = "\u{feff}A=1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "OPENAI_API_KEY=<your key here>\n",
        "OPENAI_MODEL_LABEL=GPT 4o mini\n",
        "OPENAI_API_KEY=FAKE_apps_key_1\n",
    ];
    for content in texts.map(str::as_bytes).into_iter().chain([&b"# Schl\xfcssel\nA=1\n"[..], &utf16]) {
        let project = Project::new(&[]);
        std::fs::write(project.root.join(".env"), content).unwrap();
        project.run(&obedient(), &["touch a", "--check=test -s .env -a -e a"]).ends("verified");
    }
}

#[test]
fn a_reply_over_the_limit_is_not_acted_on_though_it_comes_whole() {
    let content: String =
        (0..400_000_u64).map(|number| format!("{:x} ", number.wrapping_mul(0x9e37_79b9_7f4a))).collect();
    let call = json!({"name": "write_file", "arguments": {"path": "big", "content": content}}).to_string();
    let whole = Answer::raw([format!(
        "data: {}\n\n",
        json!({"choices": [{"delta": {"content": call}, "finish_reason": "stop"}]})
    )]);
    let (project, server) =
        (Project::new(&[]), ScriptedServer::replies([whole, write("small", "a"), finish()]));
    project.run(&server, &["Go", ONCE[1]]).ends("unverified");
    assert!(!project.has("big"));
}

#[test]
fn gits_settings_in_variables_are_passed_or_kept_as_a_whole() {
    for (name, expected) in [("user.name", "fake-1234\n"), ("http.extraHeader", "")] {
        let (project, server) = (
            Project::new(&[]),
            running(&format!("git --version && git config {name} > seen; test $? -lt 2 && touch ran")),
        );
        let mut command = project.command(&["run", "Go", "--base-url", &server.url(), "--model=m"]);
        command.envs([
            ("GIT_CONFIG_COUNT", "1"),
            ("GIT_CONFIG_KEY_0", name),
            ("GIT_CONFIG_VALUE_0", "fake-1234"),
        ]);
        command.output().unwrap();
        assert_eq!((&*project.read("seen"), project.has("ran")), (expected, true));
    }
}
