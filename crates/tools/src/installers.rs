//! Commands that do nothing but install packages. Only they may write to a project's packages.

use divvy_syntax::Script;
use divvy_workspace::Family;

const MANAGERS: [(Family, &[&str]); 2] = [
    (Family::Node, &["npm", "pnpm", "yarn", "bun"]),
    (Family::Python, &["pip", "pip3", "uv", "poetry", "pdm"]),
];
const ACTIONS: &[&str] =
    &["install", "i", "ci", "add", "remove", "uninstall", "update", "up", "upgrade", "sync", "rebuild"];
/// They may stand beside an installer, since they write nothing.
const HARMLESS: &[&str] = &["cd", "tail", "head", "grep", "echo"];

/// The kind of packages, if the command does nothing but install those.
pub fn installed_by(command: &str) -> Option<Family> {
    let Script { commands, written, .. } = Script::parse(command);
    let family = commands.iter().find_map(|words| installs(words))?;
    let belongs = |words: &Vec<String>| {
        installs(words) == Some(family)
            || HARMLESS.contains(&words[0].as_str())
            || activates(words)
            || clears(words)
    };
    (commands.iter().all(belongs) && written.iter().all(|file| file == "/dev/null")).then_some(family)
}

fn installs(words: &[String]) -> Option<Family> {
    let is_launcher = |word: &&str| word.starts_with("python") || word.starts_with('-') || *word == "py";
    let mut names = words.iter().map(|word| word.rsplit('/').next().unwrap_or(word)).skip_while(is_launcher);
    let program = names.next()?;
    // The word after such a flag is its value.
    let is_value = |word: &str| {
        words.windows(2).any(|pair| {
            ["--filter", "-F", "-C", "--prefix", "--dir"].contains(&&*pair[0]) && pair[1].ends_with(word)
        })
    };
    let action = names.find(|word| !word.starts_with('-') && *word != "pip" && !is_value(word));
    let (family, _) = MANAGERS.into_iter().find(|(_, programs)| programs.contains(&program))?;
    action.map_or(program == "yarn", |action| ACTIONS.contains(&action)).then_some(family)
}

/// An install often starts afresh.
fn clears(words: &[String]) -> bool {
    let is_installers = |word: &String| {
        word.starts_with('-') || ["node_modules", "package-lock.json"].contains(&word.trim_end_matches('/'))
    };
    words[0] == "rm" && words[1..].iter().all(is_installers)
}

fn activates(words: &[String]) -> bool {
    matches!(words, [program, script] if ["source", "."].contains(&program.as_str()) && script.ends_with("/activate"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_installer_beside_other_work_is_none() {
        for (command, expected) in [
            ("npm install left-pad 2>&1 | tail -3", true),
            ("cd web && pnpm add -D vitest", true),
            (".venv/bin/python -m pip install six", true),
            ("uv pip install six", true),
            (". .venv/bin/activate && pip install six", true),
            (". ./other.sh && npm i", false),
            ("rm -rf node_modules && pnpm --filter ./web add six", true),
            ("npm test", false),
            ("rm -rf node_modules/* && npm install", false),
            ("npm i; echo x > node_modules/a/index.js", false),
        ] {
            assert_eq!(installed_by(command).is_some(), expected, "{command}");
        }
    }
}
