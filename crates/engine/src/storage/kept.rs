//! Showing and applying a change that was kept aside.

use std::path::Path;

use divvy_task_model::{Event, FileChange, KeptAttempt, State};
use divvy_workspace::{apply, conflicts, revert, version};
use itertools::Itertools;

use super::recorder::Recorder;
use super::sessions::Sessions;
use crate::error::EngineError;

impl Sessions {
    /// The change of an attempt that was kept aside, as a patch.
    pub fn diff_of_attempt(&self, id: &str, attempt: u32) -> Result<String, EngineError> {
        let (mut changes, store) = (find(&self.state(id)?, Some(attempt))?.changes.clone(), self.store(id));
        // Where the user changed a file during the attempt, its old content is gone.
        changes.iter_mut().for_each(|change| _ = change.before.take_if(|old| store.open(&old.hash).is_err()));
        self.patch(id, &changes)
    }

    /// Puts all of that change into `workspace`, or none of it. Without an `attempt`, it takes the best.
    /// [`Self::undo`] takes it back.
    pub fn apply(
        &self,
        id: &str,
        attempt: Option<u32>,
        workspace: &Path,
    ) -> Result<KeptAttempt, EngineError> {
        let workspace = dunce::canonicalize(workspace)?;
        let _locks = self.lock_workspace(&workspace, None)?;
        let mut recorder = Recorder::open(&self.folder(&self.find_own(id)?))?;
        let (mut kept, store) = (find(&recorder.state, attempt)?.clone(), self.store(id));
        let attempt = kept.attempt;
        let refusal = |paths: Vec<String>| {
            EngineError::new(
                format!(
                    "nothing was applied, since these have changed since attempt {attempt}: {}",
                    paths.join(", ")
                ),
                format!("take those changes back first, or merge `divvy diff --attempt {attempt}` by hand"),
            )
        };
        if let paths @ [_, ..] = &conflicts(&workspace, &kept.changes)?[..] {
            return Err(refusal(paths.to_vec()));
        }
        // What is so already is not this step's to take back.
        let is_due =
            |change: &FileChange| version(&workspace.join(&change.path)).is_ok_and(|now| now != change.after);
        kept.changes.retain(is_due);
        if kept.changes.is_empty() {
            return Err(EngineError::new(
                format!("the files already are as attempt {attempt} left them"),
                "`divvy undo` takes that back",
            ));
        }
        recorder.record(Event::Applied { attempt, changes: kept.changes.clone() })?;
        let skipped = apply(&workspace, &kept.changes, &store)?;
        if !skipped.is_empty() {
            revert(&workspace, &kept.changes, &store)?;
            return Err(refusal(skipped));
        }
        Ok(kept)
    }
}

fn find(state: &State, attempt: Option<u32>) -> Result<&KeptAttempt, EngineError> {
    let found =
        attempt.map_or(state.best_kept(), |attempt| state.kept.iter().rfind(|kept| kept.attempt == attempt));
    found.ok_or_else(|| {
        let numbers = state.kept.iter().map(|kept| kept.attempt).join(", ");
        let cause = match attempt {
            _ if numbers.is_empty() => format!("session {} has kept no change aside", state.session),
            Some(attempt) => format!("no change of attempt {attempt} was kept aside"),
            None => "later attempts have passed, and their work is delivered".to_owned(),
        };
        let mend = match numbers.as_str() {
            "" => {
                "`divvy diff` shows what it has delivered, and `divvy sessions` lists the others".to_owned()
            }
            numbers => format!("name one of these attempts: {numbers}"),
        };
        EngineError::new(cause, mend)
    })
}
