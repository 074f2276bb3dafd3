//! How the web page copes with a large session, and how fast and how surely events reach it.
#![allow(clippy::unwrap_used, dead_code)]

#[path = "../harness.rs"]
mod harness;
#[path = "../served.rs"]
mod served;

use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use harness::{Project, obedient};
use served::Served;

const ID: &str = "20260101-000000-000";
const LEAVES: usize = 499;
const EVENTS: u64 = 50_000;
const STREAMS: usize = 50;
const LIVE_EVENTS: u64 = 50;

/// The time from the start of loading until the tree and every event are there.
const OPENING: &str = "new Promise(done => { const look = () => {
    if (document.querySelector('.node')) document.getElementById('tab-Events').click();
    document.getElementById('count')?.textContent == '50000 events' ? done(performance.now()) : setTimeout(look, 10) }; look() })";
const SCROLLING: &str = "(async () => { const frame = () => new Promise(requestAnimationFrame), gaps = [];
    await frame(); let last = await frame();
    for (let step = 0; step < 200; step++) { document.querySelector('.rows').scrollTop += 120; const now = await frame(); gaps.push(now - last); last = now }
    gaps.sort((a, b) => a - b); return `${gaps[100].toFixed(1)} ms a frame, ${gaps[190].toFixed(1)} at the 95th percentile` })()";

struct Journal(std::fs::File, u64);

impl Journal {
    fn add(&mut self, mut event: Value) {
        self.1 += 1;
        (event["seq"], event["time"]) = (self.1.into(), now().into());
        self.0.write_all(format!("{event}\n").as_bytes()).unwrap();
    }
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

fn large_session(project: &Project) -> Journal {
    let folder = project.root.join(".divvy/sessions").join(ID);
    std::fs::create_dir_all(&folder).unwrap();
    let mut journal = Journal(std::fs::File::create(folder.join("journal.jsonl")).unwrap(), 0);
    let tasks: Vec<Value> =
        (0..LEAVES).map(|leaf| json!({"id": format!("f{leaf}"), "instructions": "Implement it."})).collect();
    journal.add(
        json!({"event": "started", "format": 1, "session": ID, "goal": "Much", "checks": [], "settings": {}}),
    );
    journal.add(json!({"event": "planned", "node": "root", "author": "user", "tasks": tasks, "checks": []}));
    let attempts = (0..).flat_map(|number| {
        let (node, why) = (format!("f{}", number % LEAVES), "test_it.py:9: AssertionError: 3 != 4");
        let result = json!({"command": "pytest", "passed": false, "exit_code": 1, "tests": {"test_it": "failed"}, "causes": [why], "log": why.repeat(10)});
        let failure = json!({"kind": "checks", "summary": why, "detail": why.repeat(10), "fingerprint": "f", "candidate": null, "millis": 9});
        [
            json!({"event": "attempt_started", "node": node, "attempt": number / LEAVES + 1, "method": "draft", "model": "m"}),
            json!({"event": "model_called", "node": node, "model": "m", "tokens": {"input": 200, "output": 50}, "cost_usd": null, "millis": 9, "transcript": ""}),
            json!({"event": "drafted", "node": node, "target": node, "question": "plain"}),
            json!({"event": "checked", "node": node, "results": [result]}),
            json!({"event": "attempt_failed", "node": node, "failure": failure}),
        ]
    });
    attempts.take(EVENTS as usize - 2).for_each(|event| journal.add(event));
    journal
}

fn main() {
    let (project, server) = (Project::new(&[]), obedient());
    let (mut journal, served) = (large_session(&project), Served::start(&project, &server, &[]));
    let page = served.page(ID);
    page.shows("main", "");
    println!("opens in {} ms", page.value(OPENING));
    println!("the log scrolls at {}", page.value(SCROLLING));
    println!("the tree scrolls at {}", page.click("#tab-Tree").value(SCROLLING));
    page.click("#tab-Events").value(
        "window.seen = []; new MutationObserver(() => seen.push(Date.now())).observe(count, {characterData: true, subtree: true})",
    );
    let mut delays: Vec<u64> = (0..LIVE_EVENTS as usize)
        .map(|at| {
            let sent = now();
            journal.add(json!({"event": "warning", "text": "Live"}));
            std::thread::sleep(Duration::from_millis(307));
            page.value(&format!("seen[{at}]")).as_f64().map_or(u64::MAX, |seen| seen as u64 - sent)
        })
        .collect();
    delays.sort_unstable();
    println!(
        "an event reaches the page in {} ms, and {} at most",
        delays[delays.len() / 2],
        delays[delays.len() - 1]
    );
    let last = journal.1 + 1_000;
    let whole = std::thread::scope(|scope| {
        let read = |_| {
            let events = served.events(&format!("/sessions/{ID}"), "");
            scope.spawn(move || {
                events.take(last as usize).map(|event| event["seq"].as_u64().unwrap()).eq(1..=last)
            })
        };
        let readers: Vec<_> = (0..STREAMS).map(read).collect();
        (journal.1..last).for_each(|_| journal.add(json!({"event": "warning", "text": "Live"})));
        readers.into_iter().map(|reader| reader.join().unwrap()).filter(|is_whole| *is_whole).count()
    });
    println!("{whole} of {STREAMS} streams got all {last} events, in order");
    let size = project.sh(concat!("cat '", env!("CARGO_MANIFEST_DIR"), "'/../serve/dist/* | gzip | wc -c"));
    println!("the page has {} bytes gzipped", size.trim());
}
