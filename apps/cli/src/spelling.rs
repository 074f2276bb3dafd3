//! Turns `divvy GOAL` and Go-style flags into the one spelling that the grammar knows.

use std::ffi::OsString;

use crate::{Error, grammar};

/// Go-style mode flags, which stand for the command of the same name.
const MODES: &[&str] = &["plan", "resume", "status", "report", "sessions", "prune", "serve"];
const OWN_FLAGS: &[&str] = &["--help", "-h", "--version", "-V"];

/// Puts the command first, and gives each long flag two dashes and its value after `=`.
/// With no goal, a person gets a chat.
pub(crate) fn translate(arguments: Vec<OsString>, is_attended: bool) -> Result<Vec<String>, Error> {
    let texts: Result<Vec<String>, _> = arguments.into_iter().skip(1).map(OsString::into_string).collect();
    let texts = texts.map_err(|argument| {
        Error::new(format!("the argument {argument:?} is not UTF-8"), "retype it, or rename the file")
    })?;
    let grammar = grammar::command();
    let own_flag = |name: &str| {
        let mut all = grammar.get_subcommands().flat_map(|command| command.get_arguments());
        let own = all.find(|arg| arg.get_long() == Some(name)).map(|arg| arg.get_action().takes_values());
        own.or(["help", "version"].contains(&name).then_some(false))
    };
    let (mut command, mut rest, mut words) = (None, Vec::new(), Vec::new());
    let mut texts = texts.into_iter().peekable();
    while let Some(text) = texts.next() {
        let flag = text.trim_start_matches('-');
        let name = flag.split('=').next().unwrap_or_default();
        let takes_value =
            divvy_settings::takes_value(name, texts.peek().map(String::as_str)).or_else(|| own_flag(name));
        match takes_value {
            _ if text == "--" => words.extend(texts.by_ref()),
            _ if flag == text
                && command.is_none()
                && words.is_empty()
                && (text == "help" || grammar.find_subcommand(&text).is_some()) =>
            {
                command = Some(text)
            }
            _ if flag == text || name.contains(char::is_whitespace) => words.push(text),
            _ if MODES.contains(&flag) && command.is_none() => command = Some(flag.to_owned()),
            _ if flag == "interactive" && command.is_none() => command = Some("chat".to_owned()),
            Some(true) if name == flag => {
                rest.push(texts.next().map_or(format!("--{flag}"), |value| format!("--{flag}={value}")))
            }
            None if text.len() <= 3 => rest.push(text),
            _ => rest.push(format!("--{flag}")),
        }
    }
    let is_about_divvy = words.is_empty() && rest.iter().all(|flag| OWN_FLAGS.contains(&flag.as_str()));
    let command = match (command, &words[..]) {
        _ if rest.iter().any(|flag| flag == "--version") => {
            return Ok(vec!["divvy".into(), "--version".into()]);
        }
        (None, [word]) if is_misspelt(word, &grammar) => Some(words.remove(0)),
        (None, [])
            if is_attended
                && !rest
                    .iter()
                    .any(|flag| OWN_FLAGS.contains(&flag.as_str()) || flag.starts_with("--plan-file")) =>
        {
            Some("chat".to_owned())
        }
        (None, _) if !is_about_divvy => Some("run".to_owned()),
        (command, _) => command,
    };
    let separator = (!words.is_empty() && command.as_deref() != Some("help")).then(|| "--".to_owned());
    Ok(["divvy".to_owned()].into_iter().chain(command).chain(rest).chain(separator).chain(words).collect())
}

/// One word that is nearly a command is a typing slip, and must not set a model to work.
fn is_misspelt(word: &str, grammar: &clap::Command) -> bool {
    grammar.get_subcommands().any(|command| {
        word.len() > 3 && strsim::damerau_levenshtein(command.get_name(), &word.to_lowercase()) <= 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_becomes_the_usual_one() {
        let cases = [
            ("fix|it", "run|--|fix|it"),
            ("-workdir|a|-max-steps=3|-v|fix it", "run|--workdir=a|--max-steps=3|-v|--|fix it"),
            ("-plan|-out|f|status", "plan|--out=f|--|status"),
            ("--workdir|plan|status|-json", "status|--workdir=plan|--json"),
            ("-isolate|off|--check|-plan|x y", "run|--isolate=off|--check=-plan|--|x y"),
            ("--plan-file|p", "run|--plan-file=p"),
            ("-prune|-keep|2|-dry-run", "prune|--keep=2|--dry-run"),
            ("-help", "--help"),
            ("-interactive|hi", "chat|--|hi"),
            ("--direct", "chat|--direct"),
            ("-guided|fix it", "run|--guided|--|fix it"),
            ("stauts", "stauts"),
        ];
        for (typed, usual) in cases {
            let arguments = ["divvy"].into_iter().chain(typed.split('|')).map(OsString::from).collect();
            assert_eq!(translate(arguments, true).unwrap()[1..].join("|"), usual);
        }
    }
}
