use globs::*;

#[test]
fn segments() {
    assert!(matches("a/**/b", "a/b"));
    assert!(matches("a/**", "a"));
    assert!(!matches("a**b", "a/b"));
    assert!(!matches("a?b", "a/b"));
    assert!(!matches("a[!x]b", "a/b"));
}

#[test]
fn characters() {
    assert!(matches("?", "é"));
    assert!(matches("[!a-c][x-]", "d-"));
    assert!(!matches("[!a-cx]", "x"));
    assert!(matches(r"\*\[", "*["));
    assert!(!matches(r"\*", "a"));
}

#[test]
fn time() {
    assert!(!matches(&("*a".repeat(40) + "b"), &"a".repeat(90)));
}
