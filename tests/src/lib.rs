//! End-to-end tests and benchmarks of the divvy binary.
