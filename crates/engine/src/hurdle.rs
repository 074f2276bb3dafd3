//! How work fares at each of its hurdles.

pub(crate) use divvy_methods::failure;
use divvy_task_model::Failure;

#[must_use]
pub(crate) enum Hurdle {
    Passed,
    Failed(Failure),
}

impl Hurdle {
    pub(crate) fn has_passed(&self) -> bool {
        matches!(self, Self::Passed)
    }
}
