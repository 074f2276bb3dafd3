//! Toolchains, their default checks, and running a check for per-test results.

mod adapt;
mod check;
mod check_folder;
mod counts;
mod coverage;
mod probe;
mod projects;
mod results;
mod runners;
mod scratch;
mod selection;
mod style;
mod toolchain;
mod trace;
mod trials;
mod warm;

pub use check::{Checked, cannot_run, complaints, run_check};
pub use counts::{Counts, Coverage, Runs, Spot};
pub use coverage::line_counts;
pub use probe::{Comparison, Probe};
pub use projects::{Projects, checks_behind, has_lost_project};
pub use runners::{changes_runner_settings, is_loaded_by_runner, tested_language};
pub use selection::{narrowed, narrowed_in, of_files, of_files_with, selecting, without_tests_of};
pub use style::{formatted, linters};
pub use toolchain::{Toolchain, detect, is_test_path};
pub use trace::{is_worth_tracing, trace};
pub use trials::{Trial, Trials};
