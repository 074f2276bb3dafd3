//! What the attempts of a run share.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use divvy_task_model::Method;

use crate::search::drafts::Drafts;
use crate::search::leaf::Leaf;
use crate::search::proposal::Search;
use crate::search::repair::Repair;
use crate::search::spares::Spares;
use crate::search::tools::Tools;
use crate::tool_use::worker::Workers;

pub(crate) struct Attempts {
    pub(super) workers: Arc<Workers>,
    pub(crate) spares: Spares,
    /// By leaf: the methods that have nothing to work on there.
    pub(super) unfit: Mutex<HashSet<(usize, Method)>>,
}

impl Attempts {
    pub(crate) fn new(workers: Arc<Workers>) -> Self {
        Self { workers, spares: Spares::default(), unfit: Mutex::default() }
    }

    pub(super) fn search<'a>(&'a self, method: Method, leaf: &'a Leaf<'a>) -> Box<dyn Search + 'a> {
        match method {
            Method::Repair => Box::new(Repair(leaf)),
            Method::Draft => Box::new(Drafts::new(leaf, &self.spares)),
            _ => Box::new(Tools(leaf)),
        }
    }
}
