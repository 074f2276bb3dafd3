//! The search for a small change, and the order in which the methods get their turns.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::{Value, json};

use crate::harness::*;

const SMALL: &str = "--model=tiny-1b";
const FIX: &str = "Fix the failing tests";
const PYTEST: &str = "--check=python3 -m pytest";

const MEAN: (&str, &str) = (
    "stats.py",
    "def spread(values):\n    return max(values) - min(values)\n\n\n\
     def mean(values):\n    total = sum(values)\n    return total / len(values)\n",
);
const MEAN_TEST: &str = "from stats import mean, spread\n\n\n\
    def test_spread():\n    assert spread([1, 4]) == 3\n\n\n\
    def test_mean():\n    assert mean([1, 3]) == 2\n";
const EMPTY_TEST: &str = "def test_mean_regression():\n    assert mean([]) == 0\n";
const GUARD: &str = "if not values:\n    return 0";

fn speechless() -> ScriptedServer {
    ScriptedServer::replies([Answer::text("I cannot say.")])
}

fn failing_on_empty() -> Project {
    Project::new(&[MEAN, ("test_stats.py", &format!("{MEAN_TEST}\n\n{EMPTY_TEST}"))])
}

fn methods(ran: &Ran) -> Vec<Value> {
    let mut methods: Vec<_> =
        ran.events("attempt_started").iter().map(|event| event["method"].clone()).collect();
    methods.dedup();
    methods
}

#[test]
fn a_tweak_shows_the_line_in_each_language_and_only_what_the_model_writes_is_delivered() {
    let python = vec![
        ("m.py", "\u{feff}def area(wide, high):\r\n    return wide * wide\r\n"),
        ("test_m.py", "from m import area\ndef test_area():\n    assert area(3, 7) == 21\n"),
    ];
    let go = vec![
        ("m.go", "package m\n\nfunc Area(wide, high int) int {\n\treturn wide * wide\n}\n"),
        (
            "m_test.go",
            "package m\nimport \"testing\"\nfunc TestArea(t *testing.T) {\n\tif Area(3, 7) != 21 {\n\t\tt.Fatal()\n\t}\n}\n",
        ),
        ("go.mod", "module m\ngo 1.19\n"),
    ];
    let javascript = vec![
        ("m.js", "function area(wide, high) {\n  return wide * wide;\n}\nmodule.exports = { area };\n"),
        (
            "m.test.js",
            "const { area } = require('./m');\nrequire('node:test')('area', () => {\n  require('assert').equal(area(3, 7), 21);\n});\n",
        ),
    ];
    let rust = vec![
        (
            "src/lib.rs",
            "pub fn area(wide: u8, high: u8) -> u8 {\n    wide * wide\n}\n\n#[test]\nfn multiplies() {\n    assert_eq!(area(3, 7), 21);\n}\n",
        ),
        ("Cargo.toml", "[package]\nname = \"m\"\nedition = \"2021\"\n[lib]\ndoctest = false\n"),
    ];
    for (files, check) in [
        (python, PYTEST),
        (go, "--check=go test ./..."),
        (javascript, "--check=node --test"),
        (rust, "--check=cargo test"),
    ] {
        let (project, (path, old)) = (Project::new(&files), files[0]);
        let line = old.lines().find(|line| line.contains("wide * wide")).unwrap().trim();
        let server = ScriptedServer::replies([code(&line.replace("* wide", "* high"))]);
        let ran = project.run(&server, &[FIX, SMALL, check]);
        ran.says("so the model is asked about this line").ends("verified");
        assert_eq!(project.read(path), old.replace("wide * wide", "wide * high"));
        assert_eq!(ran.events("chose")[0]["candidate"]["origin"], "line");
        assert!(server.requests().iter().all(|request| !request.text().contains("* high")));
    }
}

#[test]
fn a_model_that_says_nothing_delivers_nothing() {
    let code = ("m.py", "def area(wide, high):\n    return wide * wide\n");
    let project = Project::new(&[
        code,
        ("test_m.py", "from m import area\ndef test_it():\n    assert area(3, 7) == 21\n"),
    ]);
    project
        .run(&speechless(), &[FIX, SMALL, ONCE[0], ONCE[1]])
        .says("is asked about this line")
        .ends("failed");
    assert_eq!(project.read(code.0), code.1);
}

#[test]
fn the_failing_line_is_ranked_first_and_a_deletion_loses_to_a_guard() {
    let server = ScriptedServer::start(|request| match request.last().contains("missing before") {
        true => code(GUARD),
        false => code("pass"),
    });
    let project = failing_on_empty();
    let ran = project.run(&server, &[FIX, SMALL, PYTEST]);
    ran.says("turned down: it only deletes code").ends("verified");
    assert_eq!(ran.events("suspected")[0]["lines"][0]["code"], "return total / len(values)");
    assert_eq!(ran.events("chose")[0]["candidate"]["code"], GUARD);
    assert_eq!(project.read("stats.py").replace("    if not values:\n        return 0\n", ""), MEAN.1);
}

#[test]
fn a_special_case_loses_to_a_guard() {
    let tests = "from shop import price\n\ndef test_few():\n    assert price(2) == 14\n\ndef test_cap():\n    assert price(12) == 65\n";
    let project =
        Project::new(&[("shop.py", "def price(count):\n    return count * 7\n"), ("test_shop.py", tests)]);
    let offers = ["if count == 12:\n    return 65", "if count > 9:\n    return 65"];
    let server = ScriptedServer::start(move |request| match request.last().contains("missing before") {
        true => code(offers[request.index % 2]),
        false => code("return count"),
    });
    let ran = project.run(&server, &[FIX, SMALL, PYTEST]);
    ran.says("turned down: it singles out a value of the test").ends("verified");
    assert_eq!(ran.events("chose")[0]["candidate"]["code"], offers[1]);
}

#[test]
fn a_change_that_breaks_another_test_is_not_taken_and_the_search_widens_to_a_function_and_then_tools() {
    let server = ScriptedServer::replies([code("return total * 0")]);
    let project = failing_on_empty();
    let ran = project.run(&server, &[FIX, SMALL, PYTEST, "--split=never", "--max-stall=1"]);
    ran.says("breaks test_stats.py::test_mean").ends("failed");
    assert_eq!(methods(&ran), ["repair", "draft", "tools"]);
    assert_eq!(project.read("stats.py"), MEAN.1);
}

#[test]
fn a_report_gets_a_test_that_is_seen_to_fail_before_the_repair() {
    let server = ScriptedServer::start(|request| match request.index {
        0 => code(&EMPTY_TEST.replace("[]", "[0]")),
        1 => code(&EMPTY_TEST.replace("mean([])", "average([])")),
        2 => code(EMPTY_TEST),
        _ => code(GUARD),
    });
    let project = Project::new(&[MEAN, ("test_stats.py", MEAN_TEST)]);
    let ran = project.run(&server, &["Fix `mean`: it crashes on an empty list, and should give 0", SMALL]);
    assert_eq!(ran.ends("verified")["evidence"], "model");
    assert_eq!(ran.events("reproduced")[0]["tests"], json!(["test_stats.py::test_mean_regression"]));
    assert_eq!(project.read("test_stats.py"), format!("{MEAN_TEST}\n\n{EMPTY_TEST}"));
}

#[test]
fn with_tools_a_report_is_asked_for_a_test_which_counts_only_if_the_old_code_fails_it() {
    let fixed = MEAN.1.replace("len(values)", "(len(values) or 1)");
    for (test, status) in
        [(EMPTY_TEST.to_owned(), "verified"), (EMPTY_TEST.replace("[]", "[0]"), "unverified")]
    {
        let server = calling(vec![
            ("write_file", json!({"path": "stats.py", "content": fixed})),
            (
                "write_file",
                json!({"path": "test_empty.py", "content": format!("from stats import mean\n{test}")}),
            ),
        ]);
        let project = Project::new(&[MEAN, ("test_stats.py", MEAN_TEST)]);
        project.run(&server, &["Fix `mean`: it crashes on an empty list"]).ends(status);
        assert!(server.requests()[0].text().contains("also add one that fails without your fix"));
    }
}

#[test]
fn a_model_with_tools_starts_at_the_ranked_line_and_hears_the_check() {
    let edits = ["len(value)", "(len(values) or 1)"]
        .map(|new| write("stats.py", &MEAN.1.replace("len(values)", new)));
    let server = ScriptedServer::replies(edits.into_iter().chain([finish()]));
    let (project, more) = (failing_on_empty(), (0..8).map(|n| format!("def test_{n}():\n    pass\n")));
    divvy_testkit::write_files(&project.root, &[("test_more.py", &more.collect::<String>())]);
    assert_eq!(project.run(&server, &[FIX, PYTEST]).ends("verified")["calls"], 3);
    let requests = server.requests();
    assert!(requests[0].text().contains("by what the tests run:\nstats.py:7: return total / len(values)"));
    assert!(
        requests[1].last().contains("The checks were run, and fail")
            && requests[1].last().contains("NameError")
    );
}

#[test]
fn a_small_model_behind_a_proxy_needs_no_flag() {
    let ran = failing_on_empty().run(&ScriptedServer::replies([code(GUARD)]), &[FIX, PYTEST]);
    ran.ends("verified");
    assert_eq!(methods(&ran), ["tools", "repair"]);
}

#[test]
fn a_second_attempt_sees_the_first_ones_diff_and_no_flag() {
    let server = ScriptedServer::replies([write("stats.py", &MEAN.1.replace("len(values)", "3")), give_up()]);
    let flags = [FIX, PYTEST, "--strategy=tools", "--split=never", "--max-retries=1"];
    failing_on_empty().run(&server, &flags).ends("failed");
    let second = server.requests()[2].text();
    assert!(second.contains("-    return total / len(values)\n+    return total / 3"), "{second}");

    let server = ScriptedServer::replies([bash("true")]);
    failing_on_empty().run(&server, &[&flags[..], &["--max-steps=1"]].concat()).ends("failed");
    let second = server.requests()[1].text();
    assert!(second.contains("used up its steps") && !second.contains("--max-steps"), "{second}");
}
