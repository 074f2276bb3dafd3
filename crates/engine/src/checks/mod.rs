//! Which checks decide a node, what they showed before the work, and what they show after it.

mod baseline;
mod concern;
mod duties;
mod judge;
mod timing;
mod vetting;

pub(crate) use baseline::{is_worth_tracing, take_baseline};
pub(crate) use concern::{concerning, is_about_tests, names_function};
pub(crate) use duties::{Duty, duties, final_duties};
pub(crate) use judge::{Judge, failure};
pub(crate) use vetting::reconsider;
