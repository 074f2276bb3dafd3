//! A call of a known tool, with arguments that fit.

use std::sync::Arc;

use serde_json::Value;

use crate::context::{Writes, shortened};
use crate::near_paths::{hint, real_path};
use crate::{Tool, ToolContext, ToolError, ToolOutput, patch};

/// Room for a tool's own note on how to get the rest.
const NOTE: usize = 300;
/// The arguments that name something which should be there.
const EXISTING: [&str; 3] = ["path", "from", "cwd"];

pub struct Call {
    pub name: String,
    pub arguments: Value,
    pub is_plug_in: bool,
    pub(crate) tool: Arc<dyn Tool>,
}

impl Call {
    pub fn is_read_only(&self) -> bool {
        self.tool.is_read_only()
    }

    /// Whether it is a file tool that can [say what it would write](Self::rehearse).
    pub fn is_edit(&self) -> bool {
        ["write_file", "edit_file", "apply_patch"].contains(&self.name.as_str())
    }

    /// An argument, or nothing if it was not given.
    pub fn text(&self, name: &str) -> &str {
        self.arguments[name].as_str().unwrap_or_default()
    }

    /// The shell command that it would run.
    pub fn command(&self) -> Option<&str> {
        self.arguments["command"].as_str().filter(|_| self.name == "run_bash")
    }

    fn patch(&self) -> Option<&str> {
        self.arguments["input"].as_str().filter(|_| self.name == "apply_patch")
    }

    /// The files that it names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let listed = self.arguments["paths"].as_array().into_iter().flatten();
        let single = ["path", "from", "to"].map(|name| &self.arguments[name]);
        let patched = self.patch().into_iter().flat_map(patch::paths);
        single.into_iter().chain(listed).filter_map(Value::as_str).chain(patched)
    }

    /// With each path as the file that it means is spelled. It comes before any rule is asked about those paths.
    pub fn located(mut self, context: &ToolContext) -> Self {
        if self.is_plug_in || self.name == "skill" {
            return self;
        }
        if let Some(text) = self.patch() {
            let folder = std::path::Path::new(self.arguments["cwd"].as_str().unwrap_or_default());
            let input =
                patch::with_paths(text, |path| real_path(context, &folder.join(path).to_string_lossy()));
            self.arguments = serde_json::json!({"input": input});
        }
        let Some(fields) = self.arguments.as_object_mut() else { return self };
        let named = fields.iter_mut().flat_map(|(name, value)| match name.as_str() {
            "paths" => value.as_array_mut().into_iter().flatten().collect(),
            name => Vec::from_iter(EXISTING.contains(&name).then_some(value)),
        });
        for value in named {
            if let Value::String(path) = value {
                *path = real_path(context, path);
            }
        }
        self
    }

    /// What it is about, in a few words.
    pub fn subject(&self) -> String {
        let text =
            ["command", "pattern", "url", "path", "from", "name", "query", "selector", "question", "task"]
                .iter()
                .find_map(|key| self.arguments[key].as_str());
        let text = text.or(self.paths().next()).unwrap_or_default();
        text.lines().next().unwrap_or_default().chars().take(120).collect()
    }

    /// The files that an [edit](Self::is_edit) would change, each with its new content, or with none if it would go.
    pub async fn rehearse(&self, context: &ToolContext) -> Result<Writes, ToolError> {
        context.swap_rehearsal(Some(Vec::new()));
        let output = self.run(context).await;
        let writes = context.swap_rehearsal(None);
        output.map(|_| writes.unwrap_or_default())
    }

    pub async fn run(&self, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let capped = |text: &str| shortened(text, context.limit() + NOTE, "Ask for less at a time.");
        match self.tool.call(self.arguments.clone(), context).await {
            Ok(ToolOutput::Text(text)) => Ok(ToolOutput::Text(capped(&text))),
            Err(ToolError(text)) => Err(ToolError(capped(&text) + &self.hint(context).unwrap_or_default())),
            other => other,
        }
    }

    /// The real name of a file that it has missed.
    fn hint(&self, context: &ToolContext) -> Option<String> {
        let is_missed = |path: &&str| !context.files().exists(path) && self.arguments["to"] != *path;
        let path = self.paths().chain(self.arguments["cwd"].as_str()).find(is_missed)?;
        Some(format!("; did you mean {}?", hint(context.files(), path).filter(|_| !self.is_plug_in)?))
    }
}
