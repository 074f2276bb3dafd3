use ranges::*;

#[test]
fn apart() {
    assert_eq!(covered(vec![(5, 6), (1, 2)]), 4);
}

#[test]
fn nested() {
    assert_eq!(covered(vec![(1, 10), (2, 3)]), 10);
}
