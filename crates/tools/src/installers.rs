//! Commands that do nothing but install packages. Only they may write to a project's packages.

use divvy_syntax::Script;

const MANAGERS: &[&str] = &["npm", "pnpm", "yarn", "bun", "pip", "pip3", "uv", "poetry", "pdm"];
const ACTIONS: &[&str] = &["install", "i", "ci", "add", "remove", "uninstall", "update", "upgrade", "sync"];
/// They may stand beside an installer, since they write nothing.
const HARMLESS: &[&str] = &["cd", "tail", "head", "grep", "echo"];

pub fn only_installs(command: &str) -> bool {
    let Script { commands, written, .. } = Script::parse(command);
    let installs = |words: &Vec<String>| {
        let is_launcher = |word: &&str| word.starts_with("python") || word.starts_with('-') || *word == "py";
        let mut words =
            words.iter().map(|word| word.rsplit('/').next().unwrap_or(word)).skip_while(is_launcher);
        words.next().is_some_and(|program| {
            let action = words.find(|word| !word.starts_with('-') && *word != "pip");
            MANAGERS.contains(&program)
                && action.map_or(program == "yarn", |action| ACTIONS.contains(&action))
        })
    };
    commands.iter().any(installs)
        && commands
            .iter()
            .all(|words| installs(words) || HARMLESS.contains(&words[0].as_str()) || activates(words))
        && written.iter().all(|file| file == "/dev/null")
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
            ("npm test", false),
            ("rm -rf node_modules/* && npm install", false),
            ("npm i; echo x > node_modules/a/index.js", false),
        ] {
            assert_eq!(only_installs(command), expected, "{command}");
        }
    }
}
