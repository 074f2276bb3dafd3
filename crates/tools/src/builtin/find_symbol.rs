//! Where a name is defined, or used.

use bstr::ByteSlice;
use divvy_syntax::{Language, Symbol, lines_with};
use divvy_workspace::is_foreign;
use serde_json::Value;

use super::outline::symbols;
use super::row::{Builtin, answer};
use super::text;
use crate::error::refuse;
use crate::replace::numbered_line;
use crate::{ToolContext, ToolError};

const MAX_LINE: usize = 200;
/// So many definitions are shown whole.
const BODIES: usize = 2;

pub(super) const TOOL: Builtin = Builtin {
    name: "find_symbol",
    description: "Show a definition, or find uses.",
    arguments: "name references?:boolean",
    is_read_only: true,
    fits: |situation| situation.has_much_code(),
    ..Builtin::new(|arguments, context| answer(find_symbol(arguments, context)))
};

async fn find_symbol(arguments: Value, context: &ToolContext) -> Result<String, ToolError> {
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
    sources.sort_by_key(|source| (is_foreign(&source.path, &[]), !source.may_define(name)));
    let mut bodies = 0..BODIES;
    let found = sources.iter().flat_map(|source| {
        let (path, content) = (&source.path, context.files().read(&source.path).unwrap_or_default());
        if wants_uses {
            return uses(path, &content, name)
                .into_iter()
                .map(|(line, text)| format!("{path}:{line}: {text}"))
                .collect();
        }
        let shown = definitions(context, path, &content, owner, name).into_iter().map(|symbol| {
            let place = symbol.owner.as_ref().map(|owner| format!(" (in {owner})")).unwrap_or_default();
            let has_room = symbol.lines.len() + symbol.above > 1 && bodies.next().is_some();
            let body = if has_room { body(context, path, &content, &symbol) } else { String::new() };
            format!("{path}:{}: {}{place}{body}", symbol.lines.start, symbol.signature)
        });
        shown.collect::<Vec<_>>()
    });
    let none = format!(
        "`{given}` is not {} in the project; search_files finds any text.",
        if wants_uses { "used" } else { "defined" }
    );
    Ok(context.listing(found, &none, "Use search_files with a glob."))
}

/// What comes before the name may be its class or its module.
fn definitions(context: &ToolContext, path: &str, content: &[u8], owner: &str, name: &str) -> Vec<Symbol> {
    let owner = owner.rsplit('.').next().unwrap_or_default();
    let named = symbols(context, path, content).into_iter().filter(|symbol| {
        symbol.name == name && (path.contains(owner) || symbol.owner.as_deref() == Some(owner))
    });
    named.collect()
}

/// Its numbered lines, as far as there is room. The model may then edit them.
fn body(context: &ToolContext, path: &str, content: &[u8], Symbol { lines, above, .. }: &Symbol) -> String {
    let mut text = "\n".to_owned();
    for (at, line) in content.lines().enumerate().take(lines.end - 1).skip(lines.start - 1 - above) {
        let shown = numbered_line(at, line);
        if text.len() + shown.len() > context.limit() / (BODIES + 1) {
            text += &format!("[Read on with start_line {}.]", at + 1);
            break;
        }
        text += &shown;
    }
    context.note_read(path, content, 0..0);
    text.trim_end().to_owned()
}

fn uses(path: &str, content: &[u8], name: &str) -> Vec<(usize, String)> {
    let lines: Vec<&[u8]> = content.lines().collect();
    let shown = lines_with(name, Language::of(path), content)
        .into_iter()
        .filter_map(|number| Some((number, lines.get(number - 1)?.trim().chars().take(MAX_LINE).collect())));
    shown.collect()
}
