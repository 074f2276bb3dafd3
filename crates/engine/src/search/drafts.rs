//! The search that asks for whole functions or files, one question each.

use std::time::Duration;

use async_trait::async_trait;
use divvy_task_model::{FileChange, Method};

use crate::config::Technique;
use crate::context::briefing::brief;
use crate::error::Flow;
use crate::search::agreement::{QUICK_CHECKS, reserve};
use crate::search::drafting::{Drafted, Drafter, Written};
use crate::search::leaf::Leaf;
use crate::search::proposal::{Afterthought, Proposal, Search, Work};
use crate::search::spares::Spares;
use crate::search::targets::Targets;

pub(crate) struct Drafts<'a> {
    drafter: Drafter<'a>,
    written: Vec<Written>,
}

impl<'a> Drafts<'a> {
    pub(crate) fn new(leaf: &'a Leaf<'a>, spares: &'a Spares) -> Self {
        Self { drafter: Drafter { leaf, spares }, written: Vec::new() }
    }
}

#[async_trait]
impl Search for Drafts<'_> {
    async fn propose(&mut self) -> Flow<Proposal> {
        let Drafter { leaf, spares } = self.drafter;
        let briefing = || brief(leaf.checker, leaf.index, &leaf.files);
        let find_targets = || Targets::of(leaf, spares, &briefing().task);
        let Some(mut targets) = find_targets() else { return Ok(Proposal::Unfit) };
        leaf.begin(Method::Draft)?;
        if leaf.node.gain.is_some() {
            targets = find_targets().unwrap_or(targets);
        }
        self.written = match self.drafter.draft(briefing(), targets).await? {
            Drafted::Done(written) => written,
            Drafted::Failed(failure) => return Ok(Proposal::Failed(failure)),
        };
        let drafts: Vec<String> = self.written.iter().map(|written| written.target.to_string()).collect();
        Ok(Proposal::Change(Work {
            summary: format!("Wrote {}.", drafts.join(", ")),
            drafts,
            ..Work::default()
        }))
    }

    async fn observe(&mut self, changes: &[FileChange], checking: Duration) -> Flow<Afterthought> {
        let leaf = self.drafter.leaf;
        if !leaf.config.uses(Technique::Guards) {
            return Ok(Afterthought::None);
        }
        let [only] = &self.written[..] else { return Ok(Afterthought::None) };
        let own_time = leaf.time_left().unwrap_or(Duration::MAX);
        let limit = leaf.models.budget.slack(reserve(checking)).min(own_time / 2);
        let has_time = checking < QUICK_CHECKS && !limit.is_zero();
        if !has_time || leaf.copy.in_place || leaf.worker.is_large().await {
            return Ok(Afterthought::None);
        }
        let is_replaced = leaf.compare(&self.drafter, only, changes, limit).await?;
        Ok(if is_replaced { Afterthought::Replaced } else { Afterthought::None })
    }
}
