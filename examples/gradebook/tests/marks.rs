use gradebook::*;

#[test]
fn scores_add_up() {
    assert_eq!(total(&[70, 80, 95]), 245);
    assert_eq!(total(&[]), 0);
}

#[test]
fn the_average_keeps_its_fraction() {
    assert_eq!(average(&[70, 75]), 72.5);
    assert_eq!(average(&[0, 10, 95]), 35.0);
    assert_eq!(average(&[]), 0.0);
}

#[test]
fn each_band_has_its_letter() {
    assert_eq!(letter(100), 'A');
    assert_eq!(letter(90), 'A');
    assert_eq!(letter(89), 'B');
    assert_eq!(letter(70), 'C');
    assert_eq!(letter(69), 'F');
    assert_eq!(letter(0), 'F');
}

#[test]
fn the_pass_mark_itself_passes() {
    assert_eq!(count_passes(&[49, 50, 51], 50), 2);
}
