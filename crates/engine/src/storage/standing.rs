//! How a session stands by its files as they are now. Its result tells only how they were when it ended.

use std::path::Path;

use divvy_task_model::{FileChange, Outcome, Status};
use divvy_workspace::version;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// A result's status; or `outdated` for a verdict on files that have changed since; or with no result,
    /// `running` or `stopped`.
    pub status: &'static str,
    /// Why, in words.
    pub verdict: String,
}

impl Standing {
    /// `undone` if the file is as it was before the change, `outdated` if it is neither that nor as the change left it.
    pub fn of_file(change: &FileChange, workspace: &Path) -> Option<&'static str> {
        match version(&workspace.join(&change.path)) {
            Ok(now) if now == change.after => None,
            Ok(now) if now == change.before => Some(Status::Undone.name()),
            _ => Some("outdated"),
        }
    }

    /// `changes` are the session's net changes. `is_live`: some process is running it.
    pub fn of(outcome: Option<&Outcome>, changes: &[FileChange], workspace: &Path, is_live: bool) -> Self {
        let Some(outcome) = outcome else {
            return Self { status: if is_live { "running" } else { "stopped" }, verdict: String::new() };
        };
        let now: Vec<_> =
            changes.iter().map(|change| (change, version(&workspace.join(&change.path)).ok())).collect();
        let is_back = !now.is_empty() && now.iter().all(|(change, now)| now.as_ref() == Some(&change.before));
        let edited = now.iter().filter(|(change, now)| now.as_ref() != Some(&change.after));
        let edited: Vec<&str> = edited.map(|(change, _)| change.path.as_str()).collect();
        let (status, verdict) = match outcome.status {
            Status::Undone => (Status::Undone.name(), outcome.verdict()),
            _ if is_back => (Status::Undone.name(), "its files are back as they were before it".to_owned()),
            status @ (Status::Verified | Status::Unverified) if !edited.is_empty() => (
                "outdated",
                format!("it was {}, but these have changed since: {}", status.name(), edited.join(", ")),
            ),
            status => (status.name(), outcome.verdict()),
        };
        Self { status, verdict }
    }
}
