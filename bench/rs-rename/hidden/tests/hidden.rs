use shop::*;

#[test]
fn renamed() {
    let mut nails = stock::Article { name: "nails".into(), count: 9 };
    let stock::Receipt(sold) = stock::sell(&mut nails, 2);
    assert_eq!((sold, report::line(&nails).as_str()), (2, "Rec nails: 7"));
}
