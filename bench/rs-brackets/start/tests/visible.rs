use brackets::*;

#[test]
fn pairs() {
    assert!(is_balanced("f(a[0])"));
    assert!(!is_balanced("(]"));
}
