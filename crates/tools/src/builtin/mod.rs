//! The tools that every leaf has, one file each.

mod delete_path;
mod edit_file;
mod find_files;
mod finish;
mod give_up;
mod list_dir;
mod move_path;
mod read_file;
mod review_diff;
mod run_bash;
mod search_files;
mod write_file;

use std::sync::Arc;

use divvy_llm_client::ToolSpec;
use serde_json::Value;

use crate::{Tool, arguments};

pub(crate) fn all() -> Vec<Arc<dyn Tool>> {
    vec![
        Arc::new(list_dir::ListDir),
        Arc::new(find_files::FindFiles),
        Arc::new(search_files::SearchFiles),
        Arc::new(read_file::ReadFile),
        Arc::new(write_file::WriteFile),
        Arc::new(edit_file::EditFile),
        Arc::new(delete_path::DeletePath),
        Arc::new(move_path::MovePath),
        Arc::new(run_bash::RunBash),
        Arc::new(review_diff::ReviewDiff),
        Arc::new(finish::Finish),
        Arc::new(give_up::GiveUp),
    ]
}

fn spec(name: &str, description: &str, arguments: &[(&str, &str)]) -> ToolSpec {
    ToolSpec { name: name.into(), description: description.into(), parameters: arguments::schema(arguments) }
}

/// Empty where an optional one was not given.
fn text<'a>(arguments: &'a Value, name: &str) -> &'a str {
    arguments[name].as_str().unwrap_or_default()
}

fn number(arguments: &Value, name: &str) -> Option<usize> {
    let value = &arguments[name];
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number >= 0.0).then_some(number.ceil() as usize)
}
