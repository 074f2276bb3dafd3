use numbers::*;

#[test]
fn edges() {
    assert_eq!((gcd(0, 5), gcd(5, 0), gcd(17, 4)), (5, 5, 1));
    assert_eq!((digit_sum(0), digit_sum(99_999)), (0, 45));
    assert!(is_prime(2) && !is_prime(1) && !is_prime(0) && !is_prime(49));
    assert_eq!(primes_below(11), [2, 3, 5, 7]);
    assert!(primes_below(0).is_empty());
}
