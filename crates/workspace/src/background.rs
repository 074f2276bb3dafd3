//! A command that runs on while other work is done.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::capture::Capture;
use crate::group::Group;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// For so long.
    Running(Duration),
    /// With no exit code if it was killed.
    Ended(Option<i32>),
}

pub(crate) struct Background {
    /// `None` once it is stopped.
    group: Option<Group>,
    exit_code: Option<i32>,
    unread: Arc<Mutex<Capture>>,
    started: Instant,
}

impl Background {
    pub(crate) fn new(group: Group, unread: Arc<Mutex<Capture>>) -> Self {
        Self { group: Some(group), exit_code: None, unread, started: Instant::now() }
    }

    /// Whether it, or anything that it has started, still runs.
    pub(crate) fn lives(&mut self) -> bool {
        let Some(group) = &mut self.group else { return false };
        let Ok(Some(status)) = group.child.inner_mut().try_wait() else { return true };
        self.exit_code = status.code();
        group.lives()
    }

    pub(crate) fn look(&mut self) -> (Activity, String) {
        let activity = if self.lives() {
            Activity::Running(self.started.elapsed())
        } else {
            Activity::Ended(self.exit_code)
        };
        (activity, std::mem::take(&mut *self.unread.lock()).text())
    }

    pub(crate) fn stop(&mut self) {
        self.lives();
        self.group = None;
    }
}
