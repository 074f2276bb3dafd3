//! Toolchains, their default checks, and running a check for per-test results.

mod adapt;
mod check;
mod coverage;
mod probe;
mod projects;
mod results;
mod runners;
mod selection;
mod suggestions;
mod toolchain;
mod trace;
mod trials;
mod warm;

pub use check::{Checked, cannot_run, run_check, timed_out};
pub use coverage::{Coverage, Runs};
pub use probe::{Comparison, Probe};
pub use projects::{checks_touching, default_checks};
pub use runners::{changes_runner_settings, is_loaded_by_runner, tested_language};
pub use selection::{narrowed, narrowed_in, selecting};
pub use suggestions::apply_suggestions;
pub use toolchain::{Toolchain, detect, is_test_path};
pub use trace::{Spot, scratch_folder, trace};
pub use trials::{Trial, Trials};
