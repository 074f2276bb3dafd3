//! What planning needs.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use crate::checks::checker::Checker;
use crate::config::Config;
use crate::models::meter::Meter;
use crate::models::roles::Models;
use crate::person::Person;
use crate::storage::log::Log;
use crate::workdir::root::Workdir;

pub(crate) struct Planner {
    pub(super) config: Arc<Config>,
    pub(super) log: Arc<Log>,
    pub(super) workdir: Arc<Workdir>,
    pub(super) checker: Arc<Checker>,
    pub(super) models: Arc<Models>,
    pub(super) person: Arc<Person>,
    /// The checks that may run.
    pub(super) vetted: Mutex<HashSet<String>>,
}

impl Planner {
    pub(crate) fn new(checker: Arc<Checker>, models: Arc<Models>, person: Arc<Person>) -> Self {
        let (config, log, workdir) = (checker.config.clone(), checker.log.clone(), checker.workdir.clone());
        Self { config, log, workdir, checker, models, person, vetted: Mutex::default() }
    }

    pub(super) fn model_for(&self, index: usize) -> Meter<'_> {
        self.models.metered(self.log.id(index), &*self.models.roles.planner)
    }
}
