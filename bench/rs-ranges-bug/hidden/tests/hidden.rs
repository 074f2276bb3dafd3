use ranges::*;

#[test]
fn joins() {
    assert_eq!(merge(vec![(4, 9), (1, 4), (5, 6)]), [(1, 9)]);
    assert_eq!(merge(vec![(1, 2), (3, 4)]), [(1, 2), (3, 4)]);
    assert_eq!(covered(vec![]), 0);
}
