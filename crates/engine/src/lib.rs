//! The divvy engine: a goal in, verified code out.
