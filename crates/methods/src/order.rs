//! The list of the methods, and the order in which they are tried. The model's size gives the first guess, and then results decide.

use std::collections::HashSet;

use divvy_task_model::{FailureKind, Method, Node};
use parking_lot::Mutex;

use crate::attempt::{Attempt, Flow};
use crate::drafts::Drafts;
use crate::proposal::{Proposal, Search};
use crate::repair::Repair;
use crate::technique::{Strategy, Technique};
use crate::tools::Tools;

/// The methods of one run.
pub struct Methods {
    searches: Vec<(Method, Box<dyn Search>)>,
    /// By task: the methods that have nothing to work on there.
    unfit: Mutex<HashSet<(String, Method)>>,
}

impl Methods {
    pub fn new(without: &[Technique]) -> Self {
        let mut searches: Vec<(Method, Box<dyn Search>)> = vec![
            (Method::Repair, Box::new(Repair)),
            (Method::Draft, Box::<Drafts>::default()),
            (Method::Tools, Box::new(Tools)),
        ];
        searches.retain(|(method, _)| *method != Method::Repair || !without.contains(&Technique::Repair));
        Self { searches, unfit: Mutex::default() }
    }

    /// For this leaf, the preferred first.
    pub fn order(&self, node: &Node, strategy: Strategy, is_blind_first: bool) -> Vec<Method> {
        let is_unfit = |method| self.unfit.lock().contains(&(node.task.id.clone(), method));
        let is_too_large = node.failures.iter().any(|failure| failure.kind == FailureKind::TooLarge);
        let is_wanted = |&method: &Method| match (strategy, method.habits().is_blind) {
            (Strategy::Tools, true) => false,
            // One who asks for drafts gets tools only where nothing can be drafted.
            (Strategy::Draft, false) => is_unfit(Method::Draft) || is_too_large,
            _ => !is_unfit(method),
        };
        let mut order: Vec<Method> =
            self.searches.iter().map(|(method, _)| *method).filter(is_wanted).collect();
        order.sort_by_key(|method| method.habits().is_blind != is_blind_first);
        order
    }

    pub async fn propose(&self, method: Method, attempt: &Attempt<'_>) -> Flow<Proposal> {
        let proposal = match self.searches.iter().find(|(own, _)| *own == method) {
            Some((_, search)) => search.propose(attempt).await?,
            None => Proposal::Unfit,
        };
        if matches!(proposal, Proposal::Unfit) {
            self.unfit.lock().insert((attempt.task.node().task.id.clone(), method));
        }
        Ok(proposal)
    }

    /// Whether the task's last attempt has left replies that are not tried yet. It says so once.
    pub fn has_spares(&self, task: &str) -> bool {
        self.searches.iter().any(|(_, search)| search.has_spares(task))
    }

    /// What was found for one task, or for all, no longer holds: a person has spoken, or the goal is another.
    pub fn forget(&self, task: Option<&str>) {
        self.unfit.lock().retain(|(own, _)| task.is_some_and(|task| task != own));
        self.searches.iter().for_each(|(_, search)| search.drop_spares(task));
    }
}

#[cfg(test)]
mod tests {
    use divvy_task_model::Method::{Draft, Repair, Tools};

    use super::*;

    #[test]
    fn the_strategy_and_the_model_give_the_order() {
        let node = &Node::default();
        let all = Methods::new(&[]);
        assert_eq!(all.order(node, Strategy::Auto, true), [Repair, Draft, Tools]);
        assert_eq!(all.order(node, Strategy::Auto, false), [Tools, Repair, Draft]);
        assert_eq!(all.order(node, Strategy::Tools, false), [Tools]);
        assert_eq!(all.order(node, Strategy::Draft, true), [Repair, Draft]);
        all.unfit.lock().insert((node.task.id.clone(), Draft));
        assert_eq!(all.order(node, Strategy::Draft, true), [Repair, Tools]);
        all.forget(None);
        assert_eq!(all.order(node, Strategy::Draft, true), [Repair, Draft]);
        assert_eq!(Methods::new(&[Technique::Repair]).order(node, Strategy::Auto, true), [Draft, Tools]);
    }
}
