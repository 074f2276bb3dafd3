use globs::*;

#[test]
fn stars() {
    assert!(matches("src/*.rs", "src/lib.rs"));
    assert!(!matches("*.rs", "src/lib.rs"));
    assert!(matches("**/*.rs", "a/b/c.rs"));
}

#[test]
fn sets() {
    assert!(matches("[a-c]?", "bz"));
}
