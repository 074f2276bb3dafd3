//! Finding the runners that a command calls, also through a script of `package.json`.
//!
//! A check may be PowerShell's, so it is cut at the separators that all shells share, and not by bash's grammar.

use std::path::Path;

use super::{RUNNERS, Runner, unittest};
use crate::check_folder::CheckFolder;

const SEPARATORS: [char; 3] = ['&', ';', '\n'];
/// What may stand before a runner's name.
const LAUNCHERS: &[&str] =
    &["py", "-m", "run", "exec", "env", "time", "npx", "pnpm", "yarn", "nyc", "c8", "uvx", "cross-env"];
const PACKAGE_MANAGERS: &[&str] = &["npm", "pnpm", "yarn"];

pub(crate) struct Call<'a> {
    pub(crate) runner: &'static Runner,
    /// All after the runner's name, with the space before it.
    pub(crate) arguments: &'a str,
    /// Where the arguments start in the command.
    start: usize,
    /// npm keeps for itself all that comes before a `--`.
    needs_dashes: bool,
}

/// In order. With no `root`, scripts are not looked into.
pub(crate) fn calls<'a>(command: &'a str, root: Option<&Path>) -> Vec<Call<'a>> {
    let (folder, rest) = CheckFolder::of(command);
    let (mask, mut found, mut offset) = (unquoted(rest), Vec::new(), command.len() - rest.len());
    let root = root.map(|root| folder.under(root));
    let mut root = root.as_deref();
    for whole in mask.split_inclusive(SEPARATORS) {
        let part = without_ending(whole);
        let call = direct(part).or_else(|| by_script(part, root?)).or_else(|| by_test_file(part, root?));
        found.extend(call.map(|call| {
            let start = offset + call.start;
            Call { arguments: &command[start..start + call.arguments.len()], start, ..call }
        }));
        offset += whole.len();
        // The scripts of another folder are not those of the root.
        root = root.filter(|_| !part.trim_start_matches([' ', '(']).starts_with("cd "));
    }
    found
}

/// The command with other arguments for each call. `None` if one has none.
pub(crate) fn rewritten(
    command: &str,
    calls: &[Call<'_>],
    mut arguments: impl FnMut(&Call<'_>) -> Option<String>,
) -> Option<String> {
    let (mut text, mut from) = (String::new(), 0);
    for call in calls {
        text.extend([
            &command[from..call.start],
            if call.needs_dashes { " --" } else { "" },
            &arguments(call)?,
        ]);
        from = call.start + call.arguments.len();
    }
    Some(text + &command[from..])
}

/// The command with an `_` for each byte that means nothing to the shell: in quotes, after a backslash, or in `2>&1`.
pub(crate) fn unquoted(command: &str) -> String {
    let (mut mask, mut quote, mut is_escaped) = (String::new(), None, false);
    for letter in command.replace("2>&1", "2__1").chars() {
        let is_text = is_escaped || quote.is_some();
        match letter {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = quote != Some('\''),
            '\'' | '"' if quote.is_none() => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            _ => {}
        }
        mask.extend(std::iter::repeat_n(
            if is_text { '_' } else { letter },
            if is_text { letter.len_utf8() } else { 1 },
        ));
    }
    mask
}

/// Arguments end at a separator, a comment, and the bracket that closes a subshell.
fn without_ending(part: &str) -> &str {
    let code = part.split(" #").next().unwrap_or(part);
    code.trim_end_matches(|letter: char| {
        SEPARATORS.contains(&letter) || letter.is_whitespace() || letter == ')'
    })
}

fn direct(part: &str) -> Option<Call<'_>> {
    let mut names = RUNNERS.iter().flat_map(|runner| runner.names.iter().map(move |name| (runner, *name)));
    names.find_map(|(runner, name)| {
        let (before, arguments) = part.split_once(name)?;
        let (launchers, folder) = before.rsplit_once(' ').unwrap_or(("", before));
        let is_launcher = |word: &str| {
            let program = word.rsplit('/').next().unwrap_or(word);
            word.contains('=') || LAUNCHERS.contains(&program) || program.starts_with("python")
        };
        let is_called = (folder.is_empty() || folder.ends_with('/'))
            && launchers.split_whitespace().last().is_none_or(is_launcher)
            && (arguments.is_empty() || arguments.starts_with(' '));
        is_called.then_some(Call { runner, arguments, start: before.len() + name.len(), needs_dashes: false })
    })
}

/// `npm test`, `yarn run unit` and the like, where the script ends with a runner's call.
fn by_script<'a>(part: &'a str, root: &Path) -> Option<Call<'a>> {
    let mut words = part.split(' ').filter(|word| !word.is_empty() && !word.contains('='));
    let manager = words.next().filter(|word| PACKAGE_MANAGERS.contains(word))?;
    let name = words.find(|word| *word != "run")?;
    let manifest = package_json(root);
    let script = manifest["scripts"][name].as_str().filter(|script| !script.contains(['|', '>', '$']))?;
    let runner = direct(without_ending(unquoted(script).rsplit(SEPARATORS).next()?))?.runner;
    let mut start = part.find(&format!(" {name}"))? + 1 + name.len();
    let has_dashes = part[start..].starts_with(" -- ");
    let needs_dashes = manager == "npm" && !has_dashes;
    start += if has_dashes { " --".len() } else { 0 };
    // npm's own flags would become the runner's.
    (runner.runs_in_scripts && (!needs_dashes || start == part.len())).then_some(Call {
        runner,
        arguments: &part[start..],
        start,
        needs_dashes,
    })
}

/// Null where there is none that can be read.
pub(crate) fn package_json(folder: &Path) -> serde_json::Value {
    let text = std::fs::read_to_string(folder.join("package.json")).unwrap_or_default();
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn by_test_file<'a>(part: &'a str, root: &Path) -> Option<Call<'a>> {
    let start = part.find(" -k ").unwrap_or(part.len());
    let call = Call { runner: &unittest::UNITTEST, arguments: &part[start..], start, needs_dashes: false };
    unittest::is_script(part, root).then_some(call)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_of_each_call_are_found_and_nothing_else() {
        let root = tempfile::tempdir().unwrap();
        let scripts = r#"{"scripts": {"test": "tsc && jest --ci", "late": "jest && tsc"}}"#;
        std::fs::write(root.path().join("package.json"), scripts).unwrap();
        for (command, expected) in [
            (
                "cd a && A=1 python3 -m pytest -k 'x; y' 2>&1; ls",
                "cd a && A=1 python3 -m pytest[ -k 'x; y' 2>&1]; ls",
            ),
            ("uv run pytest && ./mvnw test # all", "uv run pytest[] && ./mvnw[ test] # all"),
            ("jest -t 'a #1 é' && echo 'a; jest'", "jest[ -t 'a #1 é'] && echo 'a; jest'"),
            ("(cd a && go test ./...)", "(cd a && go test[ ./...])"),
            (
                "pip install pytest && cat pytest.ini && ls a/jest",
                "pip install pytest && cat pytest.ini && ls a/jest",
            ),
            ("npm test && yarn test -t a", "npm test --[] && yarn test[ -t a]"),
            ("npm run test -- -t a", "npm run test --[ -t a]"),
            (
                "npm run late; npm test --silent; cd a; npm test",
                "npm run late; npm test --silent; cd a; npm test",
            ),
        ] {
            let found = calls(command, Some(root.path()));
            let marked = rewritten(command, &found, |call| Some(format!("[{}]", call.arguments)));
            assert_eq!(marked.unwrap(), expected);
        }
    }
}
