/// The greatest common divisor. That of 0 and n is n.
pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The sum of the decimal digits.
pub fn digit_sum(n: u64) -> u64 {
    if n == 0 { 0 } else { n % 10 + digit_sum(n / 10) }
}

/// Whether n is a prime. 0 and 1 are not.
pub fn is_prime(n: u64) -> bool {
    n > 1 && (2..).take_while(|d| d * d <= n).all(|d| !n.is_multiple_of(d))
}

/// All primes below the limit, in order.
pub fn primes_below(limit: u64) -> Vec<u64> {
    (2..limit).filter(|&n| is_prime(n)).collect()
}
