//! The built-in tools, one file each.

mod apply_patch;
mod background;
mod browser;
#[cfg(feature = "browser")]
mod browser_actions;
mod delete_path;
mod download_file;
mod edit_file;
mod find_files;
mod find_symbol;
mod finish;
mod git_diff;
mod git_log;
mod git_status;
mod give_up;
mod http_request;
mod json_query;
mod list_dir;
mod move_path;
mod outline;
mod read_file;
mod review_diff;
mod run_bash;
mod search_files;
mod skill;
mod sqlite_query;
mod web_fetch;
mod web_search;
mod write_file;

use std::sync::Arc;

use divvy_llm_client::ToolSpec;
use serde_json::Value;

use crate::error::blocking;
use crate::{Tool, arguments};

pub(crate) fn all() -> Vec<Arc<dyn Tool>> {
    let tools: Vec<Arc<dyn Tool>> = vec![
        Arc::new(list_dir::ListDir),
        Arc::new(find_files::FindFiles),
        Arc::new(search_files::SearchFiles),
        Arc::new(read_file::ReadFile),
        Arc::new(write_file::WriteFile),
        Arc::new(edit_file::EditFile),
        Arc::new(delete_path::DeletePath),
        Arc::new(move_path::MovePath),
        Arc::new(run_bash::RunBash),
        Arc::new(background::ReadOutput),
        Arc::new(background::StopCommand),
        Arc::new(review_diff::ReviewDiff),
        Arc::new(finish::Finish),
        Arc::new(give_up::GiveUp),
        // These come and go with the task, so they stand after what every prompt has.
        Arc::new(apply_patch::ApplyPatch),
        Arc::new(outline::Outline),
        Arc::new(find_symbol::FindSymbol),
        Arc::new(skill::LoadSkill),
        Arc::new(web_search::WebSearch),
        Arc::new(web_fetch::WebFetch),
        Arc::new(download_file::DownloadFile),
        Arc::new(http_request::HttpRequest),
        Arc::new(json_query::JsonQuery),
        Arc::new(sqlite_query::SqliteQuery),
        Arc::new(git_status::GitStatus),
        Arc::new(git_diff::GitDiff),
        Arc::new(git_log::GitLog),
    ];
    tools.into_iter().chain(browser::ALL.map(|tool| Arc::new(tool) as _)).collect()
}

pub(crate) fn spec(name: &str, description: &str, arguments: &[(&str, &str)]) -> ToolSpec {
    ToolSpec { name: name.into(), description: description.into(), parameters: arguments::schema(arguments) }
}

/// Empty where an optional one was not given.
pub(crate) fn text<'a>(arguments: &'a Value, name: &str) -> &'a str {
    arguments[name].as_str().unwrap_or_default()
}

fn number(arguments: &Value, name: &str) -> Option<usize> {
    let value = &arguments[name];
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number >= 0.0).then_some(number.ceil() as usize)
}
