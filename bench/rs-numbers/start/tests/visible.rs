use numbers::*;

#[test]
fn divisors() {
    assert_eq!(gcd(12, 18), 6);
}

#[test]
fn digits() {
    assert_eq!(digit_sum(409), 13);
}

#[test]
fn primes() {
    assert!(is_prime(13) && !is_prime(15));
}

#[test]
fn lists() {
    assert_eq!(primes_below(8), [2, 3, 5, 7]);
}
