//! Real bugs, given to a small model that says nothing. Whatever is delivered, no model wrote.

use std::path::Path;

use divvy_engine::{Config, Likelihood, Model, ModelError, ModelInfo, Observer, Reply, Request, async_trait};
use serde_json::json;

use super::{save, start};
use crate::case::Case;
use crate::{Error, tell};

pub(super) struct Silent {
    /// It has log-probabilities, and finds every text certain.
    pub(super) consents: bool,
}

#[async_trait]
impl Model for Silent {
    fn name(&self) -> &str {
        "silent"
    }

    async fn info(&self) -> ModelInfo {
        ModelInfo { window: Some(32_768), parameters: Some(2_000_000_000), batch: None }
    }

    async fn complete(&self, _: &Request, _: &mut dyn Observer) -> Result<Reply, ModelError> {
        Ok(Reply { text: "I do not know.".to_owned(), ..Reply::default() })
    }

    async fn likelihood(&self, _: &Request, _: &str) -> Option<Likelihood> {
        self.consents.then(|| Likelihood::new(0.0, Default::default()))
    }
}

pub(super) async fn run(cases: &[Case], config: &Config, out: &Path) -> Result<String, Error> {
    let (mut file, mut delivered) = (std::fs::File::create(out.join("silence.jsonl"))?, [0, 0]);
    for (case, consents) in cases.iter().flat_map(|case| [(case, false), (case, true)]) {
        let (session, config, _folder) = start(case, config, Silent { consents })?;
        let status = session.run().await?.status.name();
        let changed = case.start.differences(&case.start.reread(&config.workdir)?);
        delivered[usize::from(consents)] += usize::from(!changed.is_empty());
        tell(&format!("{}: {status}, {} files changed", case.id, changed.len()));
        save(
            &mut file,
            &json!({"case": case.id, "log_probabilities": consents, "status": status, "changed": changed}),
        )?;
    }
    let ([without, with], all) = (delivered, cases.len());
    Ok(format!(
        "Something was delivered for {without} of {all} bugs without log-probabilities, and for {with} with them"
    ))
}
