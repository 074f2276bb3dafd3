//! The models of a run, and how they are asked.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use divvy_agent::Sampling;
use divvy_llm_client::{Model, ModelError};
use divvy_methods::{Interruption, Strategy, is_small};

use crate::config::Config;
use crate::error::{EngineError, Stop};
use crate::models::budget::Budget;
use crate::models::meter::Meter;
use crate::models::replay::Replays;
use crate::storage::log::Log;

/// A first try takes the likeliest answer, and later ones must differ from it.
const TEMPERATURES: (f64, f64) = (0.2, 0.7);

#[derive(Clone)]
pub(crate) struct Roles {
    pub(crate) main: Arc<dyn Model>,
    pub(crate) planner: Arc<dyn Model>,
    pub(crate) strong: Option<Arc<dyn Model>>,
    pub(crate) cheap: Option<Arc<dyn Model>>,
}

impl Roles {
    pub(crate) fn cheap(&self) -> &dyn Model {
        &**self.cheap.as_ref().unwrap_or(&self.main)
    }
}

pub(crate) struct Models {
    config: Arc<Config>,
    log: Arc<Log>,
    pub(crate) roles: Roles,
    pub(crate) budget: Budget,
    replays: Replays,
    /// The model's calls could not be read, or the last leaf to pass did so without tools.
    does_better_without_tools: AtomicBool,
}

impl Models {
    pub(crate) fn new(config: Arc<Config>, log: Arc<Log>, roles: Roles) -> Self {
        let (budget, replays) = (Budget::new(config.clone(), log.clone()), log.read(Replays::of));
        Self { config, log, roles, budget, replays, does_better_without_tools: false.into() }
    }

    /// The model, with its calls put down to this node.
    pub(crate) fn metered<'a>(&'a self, node: String, model: &'a dyn Model) -> Meter<'a> {
        let Self { config, log, budget, replays, .. } = self;
        Meter { log, budget, replays, prices: &config.prices, node, model }
    }

    pub(crate) fn note_whether_tools_work(&self, they_work: bool) {
        self.does_better_without_tools.store(!they_work, Ordering::Relaxed);
    }

    pub(crate) async fn prefers_drafts(&self, model: &dyn Model) -> bool {
        match self.config.strategy {
            // Only the tool loop shows images.
            _ if !self.log.images().is_empty() => false,
            Strategy::Draft => true,
            Strategy::Tools => false,
            _ => {
                is_small(model).await == Some(true) || self.does_better_without_tools.load(Ordering::Relaxed)
            }
        }
    }

    /// For a node's attempt, counted from 0. No two of a session share a seed.
    pub(crate) fn sampling(&self, index: usize, attempt: u32) -> Sampling {
        let usual = if attempt == 0 { TEMPERATURES.0 } else { TEMPERATURES.1 };
        let offset = (index as u64) * 4096 + u64::from(attempt) * 16;
        // Some servers keep a seed in 31 bits.
        let seed = self.config.seed.map(|seed| seed.wrapping_mul(1_000_003).wrapping_add(offset) % (1 << 31));
        Sampling { temperature: self.config.temperature.or(Some(usual)), seed }
    }

    pub(crate) fn interrupted_by(&self, why: Interruption) -> Stop {
        match why {
            Interruption::Halted => Stop::Halted,
            Interruption::Model(error) => self.stopped_by(error),
            Interruption::Io(error) => error.into(),
            Interruption::Fatal { cause, mend } => EngineError::new(cause, mend).into(),
        }
    }

    pub(crate) fn stopped_by(&self, error: ModelError) -> Stop {
        let fatal = |cause: String, mend: &str| Stop::Fatal(EngineError::new(cause, mend));
        match error {
            ModelError::Unavailable(cause) => self.log.control.pause(cause),
            ModelError::Refused { cause, mend } => fatal(cause, &mend),
            ModelError::NoImages => {
                fatal(error.to_string(), "leave the image out, or name a --model that sees")
            }
            other => fatal(other.to_string(), "try another --model or --action-format"),
        }
    }
}
