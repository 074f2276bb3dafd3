//! Toolchains, their default checks, and running a check for per-test results.

mod check;
mod runner;
mod toolchain;

pub use check::{Checked, cannot_run, run_check};
pub use toolchain::{Toolchain, default_checks, detect, is_test_path};
