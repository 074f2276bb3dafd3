//! How often the tests are run, and what is never taken from an earlier run.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::harness::*;

const BUG: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
const NEAR: (&str, &str) =
    ("test_calc.py", "from calc import add\n\ndef test_add():\n    assert add(2, 3) == 5\n");

/// With a test that has nothing to do with `calc`, and so many cases of another.
struct Suite(Project);

impl Suite {
    fn new(cases: usize, more: &[(&str, &str)]) -> Self {
        let project = Project::new(&[&[BUG, NEAR, ("pytest.ini", "[pytest]\n")], more].concat());
        std::fs::create_dir(project.home.join("tally")).unwrap();
        let far = format!(
            "import pytest\n\ndef test_far():\n    open({:?}, 'a').write('.')\n\n\
             @pytest.mark.parametrize('n', range({cases}))\ndef test_many(n):\n    assert n >= 0\n",
            project.home.join("tally/runs")
        );
        divvy_testkit::write_files(&project.root, &[("test_far.py", &far)]);
        Self(project)
    }

    /// Also gives how often the far test has run.
    fn fix(&self, server: &ScriptedServer) -> (Ran, usize) {
        let tally = self.0.home.join("tally");
        let writable = format!("--writable={}", tally.display());
        let ran = self
            .0
            .run(server, &[&["Fix add() in calc.py", "--strategy=tools", &writable], &ONCE[..]].concat());
        (ran, std::fs::read(tally.join("runs")).unwrap().len())
    }
}

fn edits(bodies: &[&str]) -> Vec<Answer> {
    bodies.iter().map(|body| write("calc.py", &format!("def add(a, b):\n    {body}\n"))).collect()
}

#[test]
fn a_large_suite_runs_before_the_work_and_once_after_it() {
    let server =
        ScriptedServer::replies(edits(&["return a * b", "return a + b"]).into_iter().chain([finish()]));
    let old = ("test_old.py", "def test_old():\n    assert False\n");
    let (ran, runs) = Suite::new(1000, &[old]).fix(&server);
    ran.ends("verified");
    let told = answers(&server);
    assert!(
        told[0].contains("test_add") && told[1].contains("Nothing broke in the tests nearest"),
        "{told:?}"
    );
    assert_eq!(runs, 2);
}

#[test]
fn a_broken_test_that_no_name_leads_to_is_found_at_the_end_and_rerun_alone() {
    let hidden = "import calc\n\ndef test_hidden():\n    assert vars(calc)['a' + 'dd'](1, 1) == 0\n";
    let server = ScriptedServer::replies(edits(&["return a + b"]).into_iter().chain([finish(), give_up()]));
    let (ran, runs) = Suite::new(1000, &[("test_other.py", hidden)]).fix(&server);
    ran.ends("failed");
    assert!(answers(&server)[1].contains("test_hidden") && runs == 2, "{runs} {:?}", answers(&server));
}

#[test]
fn a_line_that_only_a_far_test_runs_is_no_doubt_and_one_that_none_runs_is() {
    let code = |zero: &str, sum: &str| {
        format!("def add(a, b):\n    if a == 0:\n        return {zero}\n    return {sum}\n")
    };
    let hidden = "import calc\n\ndef test_hidden():\n    assert vars(calc)['a' + 'dd'](0, 1) == 1\n";
    let near = format!("{}\ndef test_nothing():\n    assert add(1, 0) == 1\n", NEAR.1);
    for (other, status) in [(hidden, "verified"), ("", "unverified")] {
        let suite =
            Suite::new(1000, &[("calc.py", &code("b", "a - b")), (NEAR.0, &near), ("test_other.py", other)]);
        let server = ScriptedServer::replies([write("calc.py", &code("+b", "a + b")), finish(), finish()]);
        suite.fix(&server).0.ends(status);
    }
}

#[test]
fn a_pass_that_rests_on_a_file_which_is_not_delivered_is_not_reused() {
    let reads = "def add(a, b):\n    return a + b if open('made.log').read() else 0\n";
    let command = Answer::call("run_bash", json!({"command": "python3 make.py"}));
    let files = [(".gitignore", "*.log\n"), ("make.py", "open('made.log', 'w').write('x')\n")];
    let server = ScriptedServer::start(move |request| match request.turns() {
        0 => command.clone(),
        1 => write("calc.py", reads),
        _ => finish(),
    });
    let (ran, _) = Suite::new(1, &files).fix(&server);
    assert_ne!(ran.code, Some(0), "{}", ran.out);
    ran.says("made.log");
}

#[test]
fn a_local_server_reads_the_start_of_the_prompt_during_the_baseline_and_no_other_does() {
    for is_local in [true, false] {
        let project = Project::new(&[BUG]);
        let signal = project.home.join("signal");
        std::fs::create_dir(&signal).unwrap();
        let asked = signal.join("asked");
        let check = format!(
            "for _ in $(seq {}); do test -e {asked:?} || sleep 0.1; done; false",
            if is_local { 600 } else { 20 }
        );
        let server = ScriptedServer::start(move |_| std::fs::write(&asked, "").map(|()| give_up()).unwrap());
        if is_local {
            server.route("/props", json!({"default_generation_settings": {"n_ctx": 8192}}));
        }
        let flags = [format!("--check={check}"), format!("--writable={}", signal.display())];
        project
            .run(&server, &[&["Go", "--strategy=tools", &flags[0], &flags[1]], &ONCE[..]].concat())
            .ends("failed");
        let mut requests = server.requests();
        requests.retain(|request| request.body["messages"][0]["role"] == "system");
        assert_eq!(requests[0].body["max_tokens"] == 1, is_local, "{}", requests[0].body);
        assert!(
            !is_local
                || ["/messages/0", "/tools"]
                    .iter()
                    .all(|part| requests[0].body.pointer(part) == requests[1].body.pointer(part))
        );
    }
}
