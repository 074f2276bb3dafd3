//! What a person can tell a session, and what it can ask of them.

use serde::{Deserialize, Serialize};

use crate::Plan;

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Command {
    Pause,
    Interrupt,
    /// To an [`Event::Requested`](crate::Event::Requested).
    Answer {
        request: u64,
        answer: Answer,
    },
    /// A further task, after those that there are.
    Add {
        text: String,
    },
    /// Works on a task again, and then checks what depends on it.
    Redo {
        node: String,
    },
    /// The same, with words that each new attempt is told.
    Hint {
        node: String,
        text: String,
    },
    /// Leaves a task undone, and lets the others go on without it.
    Skip {
        node: String,
    },
    /// Ends the work on a task, which then has failed.
    Stop {
        node: String,
    },
}

impl Command {
    /// Whether it changes the tree. Such a command makes a finished session go on.
    pub fn is_amendment(&self) -> bool {
        matches!(self, Self::Add { .. }) || self.task().is_some()
    }

    /// The task that it is about.
    pub fn task(&self) -> Option<&str> {
        match self {
            Self::Redo { node } | Self::Hint { node, .. } | Self::Skip { node } | Self::Stop { node } => {
                Some(node.trim())
            }
            _ => None,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    Yes,
    /// Yes, and to the like of it for the rest of the session.
    Always,
    No,
    /// The answer to a question. To anything else: no, and why.
    Words(String),
    /// To a plan: this one in its place.
    Plan(Plan),
}

impl Answer {
    pub fn is_yes(&self) -> bool {
        matches!(self, Self::Yes | Self::Always)
    }

    /// `None` for a yes. Otherwise `what` has happened, with any reason that was given.
    pub fn refusal(&self, what: &str) -> Option<String> {
        (!self.is_yes()).then(|| self.words().map_or(what.to_owned(), |words| format!("{what}: {words}")))
    }

    pub fn words(&self) -> Option<&str> {
        match self {
            Self::Words(words) => Some(words.trim()).filter(|words| !words.is_empty()),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Topic {
    /// A shell command.
    #[default]
    Command,
    /// A call of a plug-in, as its name and arguments.
    PlugIn,
    /// A change to the files in direct chat, as a patch or in words.
    Write,
    /// The plan, which is the tree.
    Plan,
    /// A leaf's question.
    Question,
    /// A leaf's work that has passed, as a patch.
    Diff,
    /// Why a task is about to fail. Yes tries it again, and so do words, which are a hint.
    Stall,
    /// Changes to old tests, without which work does not pass, as a patch.
    TestEdits,
    /// A host that a command has tried to reach. Yes holds for the rest of the run.
    Host,
    /// The tasks into which a leaf is about to be cut, one a line.
    Split,
}

/// Something that waits for a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pending {
    pub node: String,
    #[serde(default)]
    pub topic: Topic,
    #[serde(alias = "command")]
    pub subject: String,
}

impl Pending {
    /// What [`Answer::Always`] covers: this very command, this plug-in, or every write.
    pub fn scope(&self) -> Option<String> {
        match self.topic {
            Topic::Command => Some(format!("the command `{}`", self.subject.trim())),
            Topic::PlugIn => Some(format!("calls of {}", self.subject.split(' ').next().unwrap_or_default())),
            Topic::Write => Some("changes to files".to_owned()),
            Topic::Plan
            | Topic::Question
            | Topic::Diff
            | Topic::Stall
            | Topic::TestEdits
            | Topic::Host
            | Topic::Split => None,
        }
    }
}
