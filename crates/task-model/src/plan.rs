//! Plans and contracts, as the planner makes them and as people write them.

use serde::{Deserialize, Deserializer, Serialize};

/// The id of the node that holds the goal. Its index is 0.
pub const ROOT: &str = "root";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Plan {
    pub goal: String,
    /// Commands that accept the whole goal.
    #[serde(default, deserialize_with = "one_or_many")]
    pub checks: Vec<String>,
    /// With none, divvy plans the goal itself.
    #[serde(default)]
    pub tasks: Vec<Task>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Task {
    pub id: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub title: String,
    pub instructions: String,
    /// What tasks that depend on this one may rely on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub interface: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    pub constraints: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    pub inputs: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    pub outputs: Vec<String>,
    /// The functions in `outputs` to work on: each unfinished one is written, and the others are suspects.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    pub functions: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    pub checks: Vec<String>,
    /// For a task with no checks: the tests, among those of the checks above it, that it must make pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    pub tests: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    pub depends_on: Vec<String>,
    /// It comes after its siblings, and a failure of its parent's checks goes back to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub integrates: bool,
    /// The planner is to cut it further before any work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub large: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<Task>,
}

impl Plan {
    pub const MAX_BYTES: usize = 8 << 20;

    pub fn new(goal: impl Into<String>) -> Self {
        Self { goal: goal.into(), ..Self::default() }
    }
}

impl Task {
    pub fn new(id: impl Into<String>, instructions: impl Into<String>) -> Self {
        Self { id: id.into(), instructions: instructions.into(), ..Self::default() }
    }

    /// The title, else the start of the instructions.
    pub fn label(&self) -> String {
        const WIDTH: usize = 72;
        let text = if self.title.is_empty() { &self.instructions } else { &self.title };
        let line = text.trim().lines().next().unwrap_or_default();
        match line.char_indices().nth(WIDTH) {
            Some((end, _)) => format!("{}…", line[..end].trim_end()),
            None => line.to_owned(),
        }
    }
}

/// Every task, parents before their children.
pub(crate) fn flatten(tasks: &[Task]) -> Vec<&Task> {
    tasks.iter().flat_map(|task| std::iter::once(task).chain(flatten(&task.tasks))).collect()
}

/// People and models write a list of one as a bare string.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Spelling {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Option::deserialize(deserializer)? {
        Some(Spelling::One(one)) => vec![one],
        Some(Spelling::Many(many)) => many,
        None => Vec::new(),
    })
}
