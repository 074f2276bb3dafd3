//! The programs that a command may start, behind whatever starts them.

use divvy_syntax::Script;

/// Programs that run some of their arguments. Which ones depends on their flags, so each is tried.
const WRAPPERS: &str = "sudo doas su env nohup time timeout nice ionice setsid stdbuf command builtin exec xargs find watch busybox chroot flock strace";
/// Programs that run an argument as a script.
const SHELLS: &str = "sh bash dash zsh ksh fish su watch flock cmd powershell pwsh";
const MAX_NESTING: usize = 4;
/// Of a wrapper's arguments, so many are tried as the program.
const MAX_LEAD: usize = 24;

pub(super) struct Invocations {
    pub(super) script: Script,
    /// Each starts with a program's bare name, in lower case.
    pub(super) all: Vec<Vec<String>>,
    /// Scripts that it hands to another shell.
    pub(super) nested: Vec<Script>,
}

impl Invocations {
    pub(super) fn of(command: &str) -> Self {
        let script = Script::parse(command);
        let mut found = Self { script: script.clone(), all: Vec::new(), nested: Vec::new() };
        found.read(&script, 0);
        found
    }

    fn read(&mut self, script: &Script, depth: usize) {
        let is_in = |list: &str, word: &str| list.split(' ').any(|name| name == program(word));
        for words in &script.commands {
            let starts = if is_in(WRAPPERS, &words[0]) { words.len().min(MAX_LEAD) } else { 1 };
            self.all
                .extend((0..starts).map(|start| [&[program(&words[start])], &words[start + 1..]].concat()));
            let inner = match (0..starts).find(|&at| is_in(SHELLS, &words[at])) {
                _ if words[0] == "eval" => vec![words[1..].join(" ")],
                Some(at) => words[at + 1..].to_vec(),
                None => Vec::new(),
            };
            for inner in inner.iter().filter(|_| depth < MAX_NESTING).map(|text| Script::parse(text)) {
                self.read(&inner, depth + 1);
                self.nested.push(inner);
            }
        }
    }
}

fn program(word: &str) -> String {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word).to_lowercase();
    name.trim_end_matches(".exe").trim_end_matches(".com").to_owned()
}
