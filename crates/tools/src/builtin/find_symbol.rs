//! Where a name is defined, or used.

use async_trait::async_trait;
use bstr::ByteSlice;
use divvy_llm_client::ToolSpec;
use divvy_syntax::{Language, lines_with};
use serde_json::Value;

use super::outline::symbols;
use super::{spec, text};
use crate::tool::refuse;
use crate::{Situation, Tool, ToolContext, ToolError, ToolOutput};

const MAX_LINE: usize = 200;

pub(super) struct FindSymbol;

#[async_trait]
impl Tool for FindSymbol {
    fn spec(&self) -> ToolSpec {
        spec("find_symbol", "Find a definition, or uses.", &[("name", "string"), ("references?", "boolean")])
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn fits(&self, situation: &Situation<'_>) -> bool {
        situation.has_much_code()
    }

    async fn call(&self, arguments: Value, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let given = text(&arguments, "name").trim().trim_end_matches("()").replace("::", ".");
        let (owner, name) = given.rsplit_once('.').unwrap_or(("", &given));
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "_$".contains(letter)) {
            return refuse(
                "`name` must be one name, such as `parse` or `Reader.parse`; for other text use search_files",
            );
        }
        let wants_uses = arguments["references"] == true;
        let mut sources = context.services().index.sources(context.files());
        sources.retain(|source| source.holds(name));
        sources.sort_by_key(|source| !source.may_define(name));
        let found = sources.iter().flat_map(|source| {
            let content = context.files().read(&source.path).unwrap_or_default();
            let places = if wants_uses {
                uses(&source.path, &content, name)
            } else {
                definitions(context, &source.path, &content, owner, name)
            };
            places.into_iter().map(|(line, text)| format!("{}:{line}: {text}", source.path))
        });
        let none = format!(
            "`{given}` is not {} in the project; search_files finds any text.",
            if wants_uses { "used" } else { "defined" }
        );
        Ok(ToolOutput::Text(context.listing(found, &none, "Use search_files with a glob.")))
    }
}

/// What comes before the name may be its class or its module.
fn definitions(
    context: &ToolContext,
    path: &str,
    content: &[u8],
    owner: &str,
    name: &str,
) -> Vec<(usize, String)> {
    let owner = owner.rsplit('.').next().unwrap_or_default();
    let named = symbols(context, path, content).into_iter().filter(|symbol| {
        symbol.name == name && (path.contains(owner) || symbol.owner.as_deref() == Some(owner))
    });
    let shown = named.map(|symbol| {
        let place = symbol.owner.map(|owner| format!(" (in {owner})")).unwrap_or_default();
        (symbol.lines.start, symbol.signature + &place)
    });
    shown.collect()
}

fn uses(path: &str, content: &[u8], name: &str) -> Vec<(usize, String)> {
    let lines: Vec<&[u8]> = content.lines().collect();
    let shown = lines_with(name, Language::of(path), content)
        .into_iter()
        .filter_map(|number| Some((number, lines.get(number - 1)?.trim().chars().take(MAX_LINE).collect())));
    shown.collect()
}
