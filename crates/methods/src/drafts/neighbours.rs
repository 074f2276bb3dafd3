//! What a draft is shown of the file around its function.

use divvy_agent::start_of;
use divvy_llm_client::estimate_tokens;
use divvy_syntax::{Item, Kind, Language};

/// Reading costs a local model as much as writing, so this is kept small whatever the window.
const TOKENS: u32 = 500;

/// Imports, types, and the signatures of the functions that work. Constructors show an object's fields.
/// Of a long file it is those that the function names, and then the nearest.
pub(super) fn neighbours(language: Language, source: &[u8], items: &[Item], target: Option<&Item>) -> String {
    let (owner, conventions) = (target.and_then(|target| target.owner.as_deref()), language.conventions());
    let is_beside = |item: &&Item| {
        Some(*item) != target
            && (item.owner.is_none() || item.owner.as_deref() == owner || conventions.has_free_methods)
    };
    let summary = |item: &Item| match item.kind {
        Kind::Import | Kind::Definition => Some(start_of(&item.text(source), TOKENS / 4).to_owned()),
        Kind::Function if item.unfinished || item.name == "main" => None,
        Kind::Function if item.name == conventions.constructor || Some(item.name.as_str()) == owner => {
            Some(item.text(source))
        }
        Kind::Function => Some(format!("{}{}", item.signature, conventions.elided_body)),
        Kind::Container if item.name != "tests" => Some(item.signature.clone()),
        _ => None,
    };
    let mut shown: Vec<(&Item, String)> =
        items.iter().filter(is_beside).filter_map(|item| Some((item, summary(item)?))).collect();
    if let Some(target) = target {
        shown.sort_by_key(|(item, _)| {
            (!target.uses.contains(&item.name), item.lines.start.abs_diff(target.lines.start))
        });
    }
    let mut left = TOKENS;
    shown.retain(|(_, text)| left.checked_sub(estimate_tokens(text) + 1).map(|rest| left = rest).is_some());
    shown.sort_by_key(|(item, _)| item.span.start);
    shown.into_iter().map(|(item, text)| item.indent(source) + &text + "\n").collect()
}
