//! The user's project: its copies, merging, work in place, and what may be done there.

pub(crate) mod confinement;
pub(crate) mod copies;
pub(crate) mod in_place;
pub(crate) mod merge;
pub(crate) mod protection;
pub(crate) mod root;
pub(crate) mod unsaved;
