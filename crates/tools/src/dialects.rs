//! Calls of other agents' tools that take more than another name to become ours.

use divvy_syntax::Script;
use serde_json::{Map, Value, json};

use crate::error::{ToolError, refuse};
use crate::patch;

const SHELLS: &[&str] = &["bash", "sh", "zsh"];
const PATCHERS: &[&str] = &["apply_patch", "applypatch"];
/// What may hold the command, before its name is settled.
const COMMANDS: &[&str] = &["command", "cmd"];

type Fields = Map<String, Value>;

/// `tool` is ours, as found by the call's name. Gives the one that is really meant, and its arguments.
pub(crate) fn translated(tool: &str, arguments: Value) -> Result<(&str, Value), ToolError> {
    let Value::Object(mut fields) = arguments else { return Ok((tool, arguments)) };
    let tool = match tool {
        "edit_file" => editor(&mut fields)?,
        "run_bash" => {
            COMMANDS.iter().for_each(|key| fields.get_mut(*key).into_iter().for_each(join_words));
            tool
        }
        _ => tool,
    };
    if let Some(range) = fields.shift_remove("view_range").filter(|range| !range.is_null()) {
        let range = range.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(range);
        fields.extend([("start_line".into(), range[0].clone()), ("end_line".into(), range[1].clone())]);
    }
    Ok((tool, Value::Object(fields)))
}

/// `str_replace_editor` is four tools in one.
fn editor(fields: &mut Fields) -> Result<&'static str, ToolError> {
    let command = fields.shift_remove("command").unwrap_or_default();
    Ok(match command.as_str().map(str::trim) {
        None | Some("str_replace") => {
            // It deletes the old text where it is given no new one.
            if command.is_string()
                && fields.contains_key("old_str")
                && fields.get("new_str").is_none_or(Value::is_null)
            {
                fields.insert("new_str".into(), "".into());
            }
            "edit_file"
        }
        Some("view") => "read_file",
        Some("create") => "write_file",
        Some("insert") => {
            let line = fields.shift_remove("insert_line").unwrap_or_default();
            let Some(after) = line.as_u64().or_else(|| line.as_str()?.trim().parse().ok()) else {
                return refuse("`insert` needs `insert_line`, the line after which the text goes");
            };
            let text = fields.shift_remove("insert_text");
            fields.extend(text.map(|text| ("content".into(), text)));
            fields.extend([
                ("start_line".into(), json!(after.saturating_add(1))),
                ("end_line".into(), json!(after)),
            ]);
            "edit_file"
        }
        Some(other) => {
            return refuse(format!("there is no command `{other}`; use view, create, str_replace or insert"));
        }
    })
}

/// A command that is given as a list of words becomes one line. Markup has the list only as its text.
fn join_words(command: &mut Value) {
    let list = command
        .as_str()
        .map_or_else(|| serde_json::from_value(command.clone()), serde_json::from_str::<Vec<String>>);
    let Ok(words) = list else { return };
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let is_shell = |program: &str| SHELLS.contains(&program.rsplit('/').next().unwrap_or(program));
    *command = match words[..] {
        // A login shell would set a path of its own.
        [shell, "-c" | "-lc", script] if is_shell(shell) => script.into(),
        [patcher, patch] if PATCHERS.contains(&patcher) => {
            format!("{patcher} <<'PATCH'\n{patch}\nPATCH").into()
        }
        [line] => line.into(),
        _ => shlex::try_join(words).map_or(Value::Null, Value::from),
    };
}

/// The arguments for `apply_patch`, if this command only calls that. No machine has such a program.
pub(crate) fn patch_in_command(arguments: &Value) -> Result<Option<Value>, ToolError> {
    let command = arguments["command"].as_str().unwrap_or_default();
    let Some(span) = patch::span(command) else { return Ok(None) };
    let around = [&command[..span.start], "text", &command[span.end..]].concat();
    let commands = Script::parse(&around).commands;
    let is_patcher = |words: &[String]| PATCHERS.contains(&words[0].as_str());
    let folder = match &commands[..] {
        all if !all.iter().any(|words| is_patcher(words)) => return Ok(None),
        [_] => "",
        [first, _] if first.len() == 2 && first[0] == "cd" => &first[1],
        _ => return refuse("nothing was run. Call apply_patch by itself, and run the rest in another call"),
    };
    // In quotes the shell would have taken its escapes out, and in a here-document it has none.
    let quoted = shlex::split(command).filter(|_| !command[..span.start].contains("<<"));
    let input = quoted.and_then(|words| words.into_iter().find(|word| patch::span(word).is_some()));
    let cwd = std::path::Path::new(arguments["cwd"].as_str().unwrap_or_default()).join(folder);
    Ok(Some(
        json!({"input": input.unwrap_or_else(|| command[span].to_owned()), "cwd": cwd.to_string_lossy()}),
    ))
}
