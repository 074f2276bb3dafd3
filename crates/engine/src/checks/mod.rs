//! Which checks decide a node, what they showed before the work, and what they show after it.

pub(crate) mod baseline;
pub(crate) mod checker;
pub(crate) mod contract;
pub(crate) mod group;
pub(crate) mod judge;
pub(crate) mod late_baseline;
pub(crate) mod nearest;
pub(crate) mod old_failures;
pub(crate) mod passes;
pub(crate) mod required;
pub(crate) mod test_side;
