/// The greatest common divisor. That of 0 and n is n.
pub fn gcd(a: u64, b: u64) -> u64 {
    todo!()
}

/// The sum of the decimal digits.
pub fn digit_sum(n: u64) -> u64 {
    todo!()
}

/// Whether n is a prime. 0 and 1 are not.
pub fn is_prime(n: u64) -> bool {
    todo!()
}

/// All primes below the limit, in order.
pub fn primes_below(limit: u64) -> Vec<u64> {
    todo!()
}
