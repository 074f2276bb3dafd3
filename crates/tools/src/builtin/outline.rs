//! A file's declarations, without their bodies.

use async_trait::async_trait;
use divvy_llm_client::ToolSpec;
use divvy_syntax::{Language, Symbol, symbols_by_pattern};
use serde_json::Value;

use super::{spec, text};
use crate::{Situation, Tool, ToolContext, ToolError, ToolOutput};

pub(super) struct Outline;

pub(super) fn symbols(context: &ToolContext, path: &str, content: &[u8]) -> Vec<Symbol> {
    match Language::of(path) {
        Some(language) => context
            .services()
            .index
            .outline(language, content)
            .iter()
            .filter_map(|item| item.symbol(content))
            .collect(),
        None => symbols_by_pattern(&String::from_utf8_lossy(content)),
    }
}

#[async_trait]
impl Tool for Outline {
    fn spec(&self) -> ToolSpec {
        spec("outline", "List a file's declarations.", &[("path", "string")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn fits(&self, situation: &Situation<'_>) -> bool {
        situation.has_much_code()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let (path, content) = context.read(text(&arguments, "path"))?;
        let lines = symbols(context, &path, &content).into_iter().map(
            |Symbol { owner, signature, lines, .. }| {
                let indent = if owner.is_some() { "  " } else { "" };
                let end = if lines.len() > 1 { format!("-{}", lines.end - 1) } else { String::new() };
                format!("{path}:{}{end}: {indent}{signature}", lines.start)
            },
        );
        let none = "It declares nothing that divvy knows; use read_file.";
        Ok(ToolOutput::Text(context.listing(lines, none, "Use find_symbol, or read_file with start_line.")))
    }
}
