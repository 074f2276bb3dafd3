use brackets::*;

#[test]
fn order() {
    assert!(is_balanced("") && is_balanced("{é}[()]"));
    assert!(!is_balanced("([)]") && !is_balanced(")(") && !is_balanced("(("));
}
