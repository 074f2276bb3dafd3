//! Any log and any diff is read without a panic.
#![no_main]

use divvy_diagnostics::*;

libfuzzer_sys::fuzz_target!(|log: &str| {
    let (causes, tests) = (root_causes(log), test_results(log).into_keys().collect::<Vec<_>>());
    assert!(causes.len() <= 25);
    fingerprint(causes.iter().map(String::as_str).chain(tests.iter().map(|test| test_function(test))));
    report_on(log, &tests);
    tests_run(log);
    let revision = Revision::new("a.py".into(), b"", log.as_bytes());
    tampering(&revision, log.len().is_multiple_of(2));
    review(&[revision], &[], |_| false);
});
