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
pub(crate) mod row;
mod run_bash;
mod search_files;
mod skill;
mod sqlite_query;
mod web_fetch;
mod web_search;
mod write_file;

use serde_json::Value;

use crate::error::blocking;

pub(crate) fn all() -> impl Iterator<Item = row::Builtin> {
    let tools = [
        list_dir::TOOL,
        find_files::TOOL,
        search_files::TOOL,
        read_file::TOOL,
        write_file::TOOL,
        edit_file::TOOL,
        delete_path::TOOL,
        move_path::TOOL,
        run_bash::TOOL,
        background::READ_OUTPUT,
        background::STOP_COMMAND,
        review_diff::TOOL,
        finish::TOOL,
        give_up::TOOL,
        // These come and go with the task, so they stand after what every prompt has.
        apply_patch::TOOL,
        outline::TOOL,
        find_symbol::TOOL,
        skill::TOOL,
        web_search::TOOL,
        web_fetch::TOOL,
        download_file::TOOL,
        http_request::TOOL,
        json_query::TOOL,
        sqlite_query::TOOL,
        git_status::TOOL,
        git_diff::TOOL,
        git_log::TOOL,
    ];
    tools.into_iter().chain(browser::ALL)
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
