//! The rules on output captured from Python 3.11, pytest 9, cargo 1.95, Go 1.19, Node 20 and 24, tsc 5 and gcc 12.
#![allow(clippy::unwrap_used)]

use std::fmt::Write;
use std::fs;

use divvy_diagnostics::*;

fn capture(name: &str) -> String {
    fs::read_to_string(format!("{}/tests/captures/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn results_and_causes_of_every_capture() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/captures")).unwrap();
    let mut names: Vec<_> = folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    let mut seen = String::new();
    for name in names {
        let log = capture(&name);
        assert_eq!(test_results(&log), test_results(&log.replace('\n', "\r\n")), "{name} with CRLF");
        writeln!(seen, "# {name}").unwrap();
        for (test, status) in test_results(&log) {
            writeln!(seen, "{status:?} {test} [{}]", test_function(&test)).unwrap();
        }
        root_causes(&log).iter().for_each(|cause| writeln!(seen, "! {cause}").unwrap());
    }
    insta::assert_snapshot!(seen);
}

#[test]
fn a_report_holds_one_tests_failure_and_not_the_others() {
    let cases = [
        ("unittest.log", "test_calc.Calc.test_half", "NameError", "-1"),
        ("pytest.log", "test_calc.py::Calc::test_half", "NameError", "-1"),
        ("cargo-test.log", "calc::tests::adds", "left: -1", "not yet"),
        ("go-test.log", "calc::TestAdd/small", "want 5", "panic"),
        ("node-tap.log", "calc > halves", "zero is not", "-1 !=="),
        ("node-spec.log", "calc > halves", "zero is not", "-1 !=="),
    ];
    for (name, test, own, other) in cases {
        let report = report_on(&capture(name), &[test.to_owned()]);
        assert!(report.contains(own) && !report.contains(other), "{name}:\n{report}");
    }
}

#[test]
fn the_report_on_a_node_test_gives_the_same_values_as_the_whole_log() {
    for name in ["node-diff-20.log", "node-diff-skipped.log", "node-diff-spec.log", "node-diff-tap.log"] {
        let log = capture(name);
        let failed: Vec<_> = test_results(&log).into_keys().collect();
        assert_eq!(root_causes(&report_on(&log, &failed)), root_causes(&log), "{name}");
    }
}

#[test]
fn causes_are_distinct_and_few_and_never_missing() {
    let many: String = (0..200).map(|number| format!("a.go:{}: wrong\n", number / 2)).collect();
    let causes = root_causes(&many);
    assert_eq!((causes.len(), &*causes[1]), (25, "a.go:1: wrong"));
    assert_eq!(root_causes("starting\nsh: foo: not found\n"), ["sh: foo: not found"]);
    assert_eq!(root_causes("one\n\ntwo\n"), ["one", "two"]);
}

#[test]
fn fingerprints_ignore_what_is_volatile() {
    let first = fingerprint(["a.py:3: KeyError at 0x7f3a in '/tmp/x1/a' after 0.12s", "test_one"]);
    assert_eq!(first, fingerprint(["test_one", "a.py:14: KeyError at 0x9b in '/tmp/y/a' after 13.5s"]));
    assert_ne!(first, fingerprint(["a.py:3: TypeError at 0x7f3a in '/tmp/x1/a' after 0.12s", "test_one"]));
    assert_ne!(fingerprint(["test_1"]), fingerprint(["test_2"]));
}
