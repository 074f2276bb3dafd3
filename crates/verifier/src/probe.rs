//! Running a Python function beyond its tests: on its docstring's examples, and against other versions of itself.

use std::io;
use std::time::Duration;

use divvy_syntax::Language;
use divvy_workspace::Processes;
use serde::Deserialize;
use serde_json::{Value, json};

const SCRIPT: &str = include_str!("probe.py");
const LIMIT: Duration = Duration::from_secs(15);

/// A function at the top level of a Python file. A probe gives up on one that writes, connects or starts a program.
pub struct Probe<'a> {
    pub processes: &'a Processes,
    pub path: &'a str,
    pub function: &'a str,
    /// Their calls of the function are where varied inputs start from.
    pub tests: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Comparison {
    /// The version that agrees most with the others. Of equals, the first.
    pub best: usize,
    /// A call to which another version gives another answer, with both answers.
    pub difference: Option<String>,
}

impl Probe<'_> {
    /// Whether it can run a function of this file.
    pub fn reads(path: &str) -> bool {
        Language::of(path) == Some(Language::Python)
    }

    /// The first example in the docstring that this version of the file gets wrong.
    pub async fn failed_example(&self, version: &[u8]) -> io::Result<Option<String>> {
        Ok(self.ask("examples", &[version]).await?.as_str().map(str::to_owned))
    }

    /// `None` if the function cannot be tried on other inputs.
    pub async fn compare(&self, versions: &[&[u8]]) -> io::Result<Option<Comparison>> {
        let comparison = serde_json::from_value::<Comparison>(self.ask("compare", versions).await?).ok();
        Ok(comparison.filter(|comparison| comparison.best < versions.len()))
    }

    async fn ask(&self, question: &str, versions: &[&[u8]]) -> io::Result<Value> {
        let folder = crate::scratch::scratch_folder(self.processes)?;
        let versions: Vec<_> = versions.iter().map(|version| String::from_utf8_lossy(version)).collect();
        let job = json!({"question": question, "path": self.path, "function": self.function, "tests": self.tests, "versions": versions});
        let script = folder.path().join("divvy_probe.py");
        std::fs::write(&script, SCRIPT)?;
        std::fs::write(folder.path().join("job.json"), job.to_string())?;
        let python = self.processes.shell().python();
        let script = script.to_string_lossy();
        self.processes
            .run(&format!("{python} {}", shlex::try_quote(&script).map_err(io::Error::other)?), LIMIT)
            .await?;
        Ok(serde_json::from_slice(&std::fs::read(folder.path().join("answer.json")).unwrap_or_default())
            .unwrap_or_default())
    }
}
