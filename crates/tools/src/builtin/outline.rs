//! A file's declarations, without their bodies.

use divvy_syntax::{Language, Symbol, symbols_by_pattern};
use serde_json::Value;

use super::row::{Builtin, answer};
use super::text;
use crate::{ToolContext, ToolError};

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

pub(super) const TOOL: Builtin = Builtin {
    name: "outline",
    description: "List a file's declarations.",
    arguments: "path",
    is_read_only: true,
    fits: |situation| situation.has_much_code(),
    ..Builtin::new(|arguments, context| answer(outline(arguments, context)))
};

async fn outline(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
    let (path, content) = context.read(text(&arguments, "path"))?;
    let lines =
        symbols(context, &path, &content).into_iter().map(|Symbol { owner, signature, lines, .. }| {
            let indent = if owner.is_some() { "  " } else { "" };
            let end = if lines.len() > 1 { format!("-{}", lines.end - 1) } else { String::new() };
            format!("{path}:{}{end}: {indent}{signature}", lines.start)
        });
    let none = "It declares nothing that divvy knows; use read_file.";
    Ok(context.listing(lines, none, "Use find_symbol, or read_file with start_line."))
}
