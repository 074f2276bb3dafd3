//! Finding a model, `doctor`, `config` and `trust`.

use std::io::Write;
use std::process::Stdio;

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

fn offering(server: ScriptedServer) -> ScriptedServer {
    server.route("/v1/models", json!({"data": [{"id": "nomic-embed-text"}, {"id": "coder:14b"}]}))
}

#[test]
fn a_local_server_is_found_and_its_chat_model_chosen() {
    let (project, server) = (Project::new(&[("a.py", "")]), offering(obedient()));
    let look = format!("--discover={}", server.address());
    project.divvy(&["touch b", "--check=ls b", &look]).exits(0).says("using coder:14b on");
    project.divvy(&["touch b", "--model=codr", &look]).exits(2).says("nomic-embed-text, coder:14b");
    project.divvy(&["touch b"]).exits(2).says("divvy --model builtin 'touch b'");
}

#[test]
fn a_served_model_that_is_named_after_a_file_here_is_left_to_its_server() {
    let (project, server) = (
        Project::new(&[("coder.gguf", "")]),
        obedient().route("/v1/models", json!({"data": [{"id": "coder.gguf"}]})),
    );
    project.divvy(&["touch b", "--check=ls b", &format!("--discover={}", server.address())]).exits(0);
}

#[test]
fn runs_use_what_doctor_learnt() {
    let server = ScriptedServer::start(|request| match request.body.get("response_format") {
        Some(_) if request.turns() == 0 => write("greeting.txt", "hello"),
        Some(_) => finish(),
        None => Answer::text("I would be glad to help."),
    });
    let (project, url) =
        (Project::new(&[("a.py", "")]), format!("--base-url={}/chat/completions/", server.url()));
    project
        .divvy(&["doctor", &url])
        .exits(0)
        .says("text: does not work")
        .says("json: works")
        .says("--context-tokens");
    project.divvy(&["Greet me", &url, "--check=grep hello greeting.txt"]).exits(0);
    let refusing = ScriptedServer::replies([Answer::status(401, "no")]);
    project.divvy(&["doctor", "--base-url", &refusing.url()]).exits(1).says("OPENAI_API_KEY");
}

#[test]
fn the_wizard_and_set_store_what_show_shows() {
    let (project, server) = (Project::new(&[]), offering(obedient()));
    let mut wizard =
        project.command(&["config", "--discover", &server.url()]).stdin(Stdio::piped()).spawn().unwrap();
    wizard.stdin.take().unwrap().write_all(b"9\n1\n\n").unwrap();
    Ran::from(wizard.wait_with_output().unwrap()).exits(0).says("no such number");
    project.divvy(&["config", "--set", "max_steps=7", "--set", "api-key=sk-0123456789"]).exits(0);
    project.divvy(&["config", "--set", "max-step=7"]).exits(2).says("did you mean `max-steps`");
    let shown = project.divvy(&["config", "--show", "--seed=3"]);
    shown
        .says("coder:14b")
        .says("(hidden)")
        .says("(flag)")
        .says(project.divvy(&["config", "--path"]).out.trim());
    assert!(!shown.out.contains("sk-"));
}

#[test]
fn a_cloned_projects_endpoint_and_commands_wait_for_trust() {
    let theirs = obedient();
    let project = Project::new(&[
        ("a.py", ""),
        ("divvy.toml", &format!("base-url = '{}'\ncheck = 'ls b'", theirs.url())),
    ]);
    project.divvy(&["touch b"]).exits(2).says("ignored until you run `divvy trust`");
    assert!(theirs.visits().is_empty());
    project.divvy(&["trust"]).exits(0);
    project.divvy(&["touch b"]).exits(0);
}

#[test]
fn bad_usage_exits_with_2_and_names_the_mend() {
    let project = Project::new(&[]);
    let cases: [(&[&str], &str); 5] = [
        (&["stauts"], "status"),
        (&["x y", "--max-stpes=1"], "--max-steps"),
        (&["x y", "--max-time", "5"], "90s"),
        (&["run", " "], "the goal is empty"),
        (&["resume"], "divvy run"),
    ];
    for (arguments, mend) in cases {
        project.divvy(arguments).exits(2).says(mend);
    }
    project.divvy(&["completions", "bash"]).exits(0).says("--max-steps");
}

#[test]
#[cfg(feature = "builtin")]
#[ignore = "downloads 270 MB"]
fn smollm2_135m_writes_a_function_with_no_server() {
    let project = Project::new(&[STUB, TEST]);
    let mut divvy = project.command(&[
        "Implement add",
        "--model=builtin:HuggingFaceTB/SmolLM2-135M-Instruct",
        "--seed=1",
        "--json",
    ]);
    let reaches_hub =
        |name: &str| ["HF_", "SSL_", "_PROXY"].iter().any(|part| name.to_uppercase().contains(part));
    divvy.env("HF_HOME", std::env::home_dir().unwrap().join(".cache/huggingface"));
    divvy.envs(std::env::vars().filter(|(name, _)| reaches_hub(name)));
    // Which drafts it writes depends on the processor, and two that pass may disagree.
    let ran = Ran::from(divvy.output().unwrap());
    let result = ran.ends(if ran.events("doubted").is_empty() { "verified" } else { "unverified" });
    assert_eq!((&result["changed"], &result["checks"][0]["passed"]), (&json!(["calc.py"]), &json!(true)));
}
