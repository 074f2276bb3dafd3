//! Written plans, planning by the model, splits and integration.

use divvy_testkit::{Answer, ChatRequest, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;

pub(crate) fn touching(id: &str) -> Value {
    json!({"id": id, "instructions": format!("echo {id} > {id}"), "outputs": [id], "checks": [format!("grep {id} {id}")]})
}

fn is_planning(request: &ChatRequest) -> bool {
    request.text().ends_with("Write the plan.")
}

fn planning(plan: Value) -> ScriptedServer {
    ScriptedServer::start(
        move |request| if is_planning(request) { Answer::text(plan.to_string()) } else { obey(request) },
    )
}

#[test]
fn a_plan_file_ends_in_a_service_that_is_started_called_and_stopped() {
    let service = "import http.server as h, os, page\nclass H(h.BaseHTTPRequestHandler):\n def do_GET(s):\n  s.send_response(200); s.end_headers(); s.wfile.write(page.text())\ns = h.HTTPServer(('127.0.0.1', 0), H)\nopen('port', 'w').write(str(s.server_port))\ns.serve_forever()\n";
    let call = "python3 -c \"import urllib.request as u; print(u.urlopen('http://127.0.0.1:$(cat port)').read())\" | grep hello";
    let project = Project::new(&[]);
    let pid = project.home.join("pid");
    let start = format!(
        "test -e serve.py || exit 1; python3 serve.py & echo $! > {}; until test -s port; do sleep 0.05; done",
        pid.display()
    );
    let plan = project.plan(json!({"goal": "A service", "checks": [start, call], "tasks": [
        {"id": "serve", "instructions": "serve", "integrates": true, "outputs": ["serve.py"], "checks": ["grep page serve.py"]},
        {"id": "page", "instructions": "page", "interface": "def text() -> bytes", "outputs": ["page.py"]},
    ]}));
    let server = ScriptedServer::start(move |request| match (task_of(request).as_str(), request.turns()) {
        ("page", 0) => write("page.py", "def text(): return b'hello'\n"),
        (_, 0) if request.text().contains("An earlier attempt failed") => write("serve.py", service),
        (_, 0) => write("serve.py", &service.replace("page.text()", "b'page'")),
        _ => finish(),
    });
    let ran = project.run(&server, &[&plan, &format!("--writable={}", project.home.display())]);
    assert_eq!(ran.ends("verified")["changed"], json!(["page.py", "serve.py"]));
    assert_eq!(ran.events("reopened")[0]["node"], "serve");
    assert!(server.requests()[2].text().contains("Did it. (changed page.py)\ndef text() -> bytes"));
    wait_until(|| {
        project.sh(&format!("ps -o stat= -p $(cat {}) | grep -v Z || true", pid.display())).is_empty()
    });
}

#[test]
fn a_failing_root_check_with_no_integrator_fails_and_keeps_the_work() {
    let project = Project::new(&[]);
    let plan = project.plan(json!({"goal": "g", "checks": ["grep b a"], "tasks": [touching("a")]}));
    assert_eq!(project.run(&obedient(), &[&plan]).says("integrates").ends("failed")["changed"], json!(["a"]));
}

#[test]
fn a_failed_leaf_holds_back_only_what_depends_on_it() {
    let project = Project::new(&[]);
    let (bad, after) = (
        json!({"id": "bad", "instructions": "true", "checks": ["false"]}),
        json!({"id": "after", "instructions": "touch after", "depends_on": "bad"}),
    );
    let plan = project.plan(json!({"goal": "g", "tasks": [bad, after, touching("a")]}));
    assert_eq!(project.run(&obedient(), &[&plan, "--split=never"]).ends("failed")["changed"], json!(["a"]));
}

#[test]
fn the_model_plans_an_empty_project_and_large_tasks_are_cut_again() {
    let server = ScriptedServer::start(|request| {
        match (is_planning(request), task_of(request).as_str()) {
        (true, "big") => Answer::text(json!({"tasks": [touching("a"), touching("b")]}).to_string()),
        (true, _) => Answer::text(json!({"tasks": [{"id": "big", "instructions": "big", "large": true}, touching("c")], "checks": ["cat a b c | grep -c . | grep 3"]}).to_string()),
        _ => obey(request),
    }
    });
    let ran =
        Project::new(&[("CLAUDE.md", "Be terse.")]).run(&server, &["Three files", "--planner-model=planner"]);
    assert_eq!(ran.ends("verified")["evidence"], "model");
    assert!(
        ran.events("attempt_started")
            .iter()
            .map(|event| event["node"].as_str().unwrap())
            .eq(["big.a", "big.b", "c"])
    );
    let first = &server.requests()[0];
    assert!(
        first.model() == "planner"
            && first.body["response_format"]["type"] == "json_schema"
            && first.text().contains("Be terse.")
    );
}

#[test]
fn without_a_valid_plan_the_goal_is_one_leaf() {
    let server = planning(json!({"tasks": [{"id": "a", "instructions": "x", "outputs": ["/etc/x"]}]}));
    Project::new(&[]).run(&server, &["touch a", "--check=test -e a"]).says("no usable plan").ends("verified");
    assert!(server.requests()[1].text().contains("outside the workspace"));
}

#[test]
fn a_stalled_leaf_is_split_if_depth_allows() {
    let server = planning(json!({"tasks": [touching("a"), touching("b")]}));
    let run = |flag| {
        Project::new(&[("x.py", "")])
            .run(&server, &["echo $$ > wrong", "--check=cat a b", "--strategy=tools", flag])
    };
    let ran = run("--max-depth=1");
    assert_eq!(
        (&ran.ends("verified")["changed"], ran.events("attempt_failed").len()),
        (&json!(["a", "b"]), 3)
    );
    run("--max-depth=0").says("--max-stall").ends("failed");
}

#[test]
fn plan_prints_warns_writes_and_is_resumed() {
    let project = Project::new(&[]);
    let weak = json!({"id": "b", "instructions": "echo b >> a", "outputs": ["./a"], "checks": ["ls"]});
    let server = planning(json!({"tasks": [touching("a"), weak]}));
    let ran =
        project.divvy(&["-plan", "A script", "-base-url", &server.url(), "-out", "../out.json", "-strict"]);
    ran.exits(1).says("placeholder check").says("same output").says("no root check").says("check `grep a a`");
    assert!(!project.has("a"));
    project.divvy(&["plan", "--plan-file=../out.json"]).exits(0).says("same output");
    project.run(&server, &["resume"]).says("same output").ends("verified");
}

#[test]
fn a_bad_plan_file_is_refused_with_its_fault() {
    let project = Project::new(&[]);
    let cases = [
        (json!({"goal": "g", "tasks": [{"id": "a", "instructions": "x", "depends_on": ["a"]}]}), "cycle"),
        (
            json!({"goal": "g", "tasks": [{"id": "a", "instructions": "x", "output": []}]}),
            "unknown field `output`",
        ),
    ];
    for (plan, fault) in cases {
        project.divvy(&["run", &project.plan(plan)]).exits(2).says("plan.json").says(fault);
    }
    assert!(!project.has(".divvy"));
}
