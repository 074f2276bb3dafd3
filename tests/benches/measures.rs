//! One function for each figure.

use std::fs;
use std::process::Child;
use std::time::Instant;

use divvy_llm_client::{Message, Request};
use divvy_local_model::{LoadOptions, LocalModel};
use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

pub(crate) fn all(tokenizer: Option<String>) {
    tokenizer.inspect(|model| prompts(model));
    start_up();
    large_workspace();
    [100, 1000].into_iter().for_each(leaves);
    floods();
    sandbox();
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The most memory that it has had, in MiB. It is then killed.
fn peak_of(mut child: Child) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
}

/// The fixed text is the system message and any tool schemas. The whole is the first request on a one-function task.
fn prompts(model: &str) {
    let options = LoadOptions::new(
        concat!(env!("CARGO_TARGET_TMPDIR"), "/models").into(),
        &std::env::home_dir().unwrap(),
        &std::env::vars().collect(),
    );
    let model = LocalModel::load(model, &options, &mut |_| {}).unwrap();
    let count = |text: &str| {
        model.count(&Request { messages: vec![Message::system(text)], ..Request::default() }).unwrap()
    };
    for flag in ["--strategy=draft", "--action-format=text", "--action-format=json", "--action-format=native"]
    {
        let server = ScriptedServer::replies([Answer::status(401, "")]);
        Project::new(&[STUB, TEST]).run(&server, &["Implement add", flag]);
        let first = &server.requests()[0];
        let tools = first.body.get("tools").map(ToString::to_string).unwrap_or_default();
        let fixed = first.body["messages"][0]["content"].as_str().unwrap().to_owned() + &tools;
        println!(
            "prompt, {flag}: {} tokens fixed, {} whole",
            count(&fixed) - count(""),
            count(&(first.text() + &tools)) - count("")
        );
    }
}

/// Of divvy's own threads when the first request arrives, and of its whole run. Checks are other processes.
fn start_up() {
    for flag in ["--strategy=draft", "--strategy=tools"] {
        let runs = (0..9).map(|_| {
            let (project, server) = (Project::new(&[STUB, TEST]), ScriptedServer::replies([Answer::hang()]));
            let child = project.start(&server, &["Implement add", flag]);
            wait_until(|| !server.requests().is_empty());
            let field =
                |text: String, at: usize| text.split_whitespace().nth(at).unwrap().parse::<f64>().unwrap();
            let threads = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
            let living: f64 = threads
                .flat_map(|thread| fs::read_to_string(thread.path().join("schedstat")))
                .map(|text| field(text, 0) / 1e6)
                .sum();
            // This counts threads that have ended too, but only in ticks of 10 ms.
            let stat = fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
            let ticked = 10.0 * (field(stat.clone(), 13) + field(stat, 14));
            (living.max(ticked), peak_of(child))
        });
        let (times, peaks) = runs.unzip();
        println!("to the first request, {flag}: {:.0} ms of CPU, {:.1} MiB", median(times), median(peaks));
    }
}

/// From one attempt's end to the next one's, with a command and a check that take no time.
fn large_workspace() {
    let project = Project::new(&[]);
    for number in 0..50_000 {
        divvy_testkit::write_files(
            &project.root,
            &[(&format!("package{}/module{number}.py", number / 100), RIGHT)],
        );
    }
    let started = Instant::now();
    let ran =
        project.run(&obedient(), &["echo $$ > new", "--check=false", "--max-stall=0", "--max-retries=7"]);
    let ends: Vec<f64> =
        ran.events("attempt_failed").iter().map(|event| event["time"].as_f64().unwrap() / 1e3).collect();
    let later: Vec<f64> = ends.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let first = started.elapsed().as_secs_f64() - later.iter().sum::<f64>();
    println!(
        "50,000 files: {first:.1} s to the first attempt's end, then {:.2} s an attempt at most",
        later.into_iter().fold(0.0, f64::max)
    );
}

/// A chain of leaves that all write one file, so that the workspace does not grow.
fn leaves(count: usize) {
    let project = Project::new(&[]);
    let task = |number: usize| {
        let after: Vec<_> = number.checked_sub(1).map(|before| format!("t{before}")).into_iter().collect();
        json!({"id": format!("t{number}"), "instructions": format!("echo {number} >> a"), "checks": [format!("grep -x {number} a")], "depends_on": after})
    };
    let plan = project.plan(json!({"goal": "g", "tasks": (0..count).map(task).collect::<Vec<_>>()}));
    let started = Instant::now();
    project.run(&obedient(), &[&plan]).ends("verified");
    let running = started.elapsed().as_secs_f64();
    let resumes = (0..5).map(|_| {
        let started = Instant::now();
        project.divvy(&["resume", "--json"]).ends("verified");
        started.elapsed().as_secs_f64() * 1e3
    });
    println!("{count} leaves: run in {running:.1} s, resumed in {:.0} ms", median(resumes.collect()));
}

/// Memory by the time of the request after the flood. The reply never repeats itself, so only its size stops it.
fn floods() {
    let piece = |_| {
        let text: String = std::iter::repeat_with(fastrand::alphanumeric).take(1000).collect();
        format!("data: {}\n\n", json!({"choices": [{"delta": {"content": text}}]}))
    };
    let reply = Answer::raw((0..200_000).map(piece));
    for (name, flood) in
        [("a reply of 200 MB", reply), ("1 GB from a command", bash("yes | head -c 1000000000"))]
    {
        let (project, server) =
            (Project::new(&[STUB, TEST]), ScriptedServer::replies([flood, Answer::hang()]));
        let mut child = project.start(&server, &["Implement add"]);
        let mut events = child.stdout.take().unwrap();
        std::thread::spawn(move || std::io::copy(&mut events, &mut std::io::sink()));
        wait_until(|| server.requests().len() == 2);
        println!("{name}: {:.1} MiB", peak_of(child));
    }
}

/// From a reply's end to its command's. The first of an attempt also builds the sandbox, and is shown apart.
fn sandbox() {
    for flag in ["--no-sandbox", "--no-sandbox=off", "--no-network"] {
        let server = ScriptedServer::start(|request| match request.turns() {
            turn @ 0..10 => bash(&format!("echo {turn}")),
            _ => finish(),
        });
        let arguments = ["Go", "--check=false", "--max-stall=0", "--max-retries=14", "--yolo", flag];
        let ran = Project::new(&[STUB]).run(&server, &arguments);
        let times = ran.events("model_called").into_iter().zip(ran.events("tool_called"));
        let spans = times.filter(|(_, tool)| tool["tool"] == "run_bash").map(|(model, tool)| {
            (tool["subject"] == "echo 0", tool["time"].as_f64().unwrap() - model["time"].as_f64().unwrap())
        });
        let (first, later): (Vec<_>, Vec<_>) = spans.partition(|(is_first, _)| *is_first);
        let mean =
            |spans: Vec<(bool, f64)>| spans.iter().map(|span| span.1).sum::<f64>() / spans.len() as f64;
        println!("a command, {flag}: {:.1} ms, the first of an attempt {:.1} ms", mean(later), mean(first));
    }
}
