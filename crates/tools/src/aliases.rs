//! The spellings that models bring from other agents.

use heck::ToSnakeCase;

/// A tool, and its other names.
pub(crate) const TOOLS: &[(&str, &str)] = &[
    ("list_dir", "ls list_files list_directory list_folder list tree print_tree directory_tree"),
    ("find_files", "glob find find_file file_search find_by_name"),
    ("search_files", "grep search grep_search search_code search_file_content rg ripgrep"),
    ("read_file", "read cat view view_file open open_file read_files read_many_files get_file"),
    ("write_file", "write create create_file write_to_file save_file new_file"),
    (
        "edit_file",
        "edit str_replace str_replace_editor str_replace_based_edit_tool text_editor file_editor replace replace_lines replace_in_file search_replace multi_edit update_file replace_string_in_file",
    ),
    ("apply_patch", "applypatch patch apply_diff"),
    ("delete_path", "delete delete_file remove remove_file rm"),
    ("move_path", "move move_file rename rename_file mv"),
    (
        "run_bash",
        "bash shell sh run exec execute run_command execute_command execute_bash run_shell_command run_terminal_cmd terminal exec_command shell_command local_shell",
    ),
    ("read_output", "bash_output get_output command_output"),
    ("stop_command", "kill_shell kill_bash stop_process"),
    ("outline", "file_outline list_symbols list_code_definition_names"),
    ("find_symbol", "find_definition go_to_definition"),
    ("web_search", "search_web websearch google_web_search"),
    ("web_fetch", "fetch fetch_url webfetch read_url"),
    ("download_file", "download"),
    ("skill", "load_skill use_skill activate_skill"),
    ("finish", "done submit complete attempt_completion final_answer task_complete"),
    ("give_up", "giveup abort"),
];

/// An argument, and its other names. They apply to a tool that has the argument and not the other name.
pub(crate) const ARGUMENTS: &[(&str, &str)] = &[
    (
        "path",
        "file_path filepath file filename file_name target_file absolute_path dir directory folder dir_path",
    ),
    ("paths", "files file_paths"),
    ("old_string", "old_str old old_text search find"),
    ("new_string", "new_str new new_text replace replacement"),
    ("replace_all", "all allow_multiple"),
    ("input", "patch diff patch_text content"),
    ("content", "contents text file_text code new_content body data"),
    ("start_line", "start line_start from_line offset line"),
    ("end_line", "end line_end to_line"),
    ("pattern", "query regex glob name text search"),
    ("glob", "include file_pattern files"),
    ("command", "cmd script code"),
    ("timeout_sec", "timeout timeout_seconds timeout_s timeout_secs"),
    ("cwd", "workdir working_directory working_dir work_dir directory dir dir_path path"),
    ("background", "run_in_background is_background"),
    ("id", "bash_id shell_id task_id command_id"),
    ("depth", "max_depth level"),
    ("max_results", "limit head_limit"),
    ("ignore_case", "_i case_insensitive"),
    ("context", "_c context_lines"),
    ("from", "source src old_path path"),
    ("to", "destination dest dst target new_path"),
    ("summary", "message result answer text"),
    ("reason", "message text"),
    ("name", "symbol skill"),
    ("query", "sql q expression"),
    ("url", "uri link"),
    ("body", "data json"),
];

/// `functions.writeFile` and `Write-File` are both `write_file`.
pub(crate) fn plain(name: &str) -> String {
    name.trim().rsplit(['.', ':']).next().unwrap_or_default().to_snake_case()
}

/// The names for which `alias` may stand.
pub(crate) fn meanings<'a>(table: &'a [(&str, &str)], alias: &'a str) -> impl Iterator<Item = &'a str> {
    table
        .iter()
        .filter(move |(_, aliases)| aliases.split(' ').any(|known| known == alias))
        .map(|(name, _)| *name)
}
