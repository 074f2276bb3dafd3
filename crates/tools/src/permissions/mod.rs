//! The user's rules on what a model may call.

mod forbidden;
mod invocations;

use globset::{Glob, GlobBuilder, GlobSet};
use itertools::Itertools;

pub use forbidden::forbidden;
use invocations::Invocations;

use crate::Toolbox;

const BASH: &str = "run_bash";
/// A rule on one of these holds for all.
const WRITERS: &[&str] = &["write_file", "edit_file", "apply_patch", "delete_path", "move_path"];
const READER: &str = "read_file";

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Permission {
    Allowed,
    /// With the reason, in words for the model.
    Denied(String),
    /// No rule speaks of it.
    Open,
}

/// `allow TOOL(PATTERN)` or `deny TOOL(PATTERN)`. Without a pattern, it covers every call.
#[derive(Debug, Clone)]
pub struct Rule {
    text: String,
    allows: bool,
    tool: String,
    pattern: String,
    globs: Vec<Glob>,
    matcher: GlobSet,
}

impl Rule {
    /// The error says what is wrong with it.
    pub fn parse(text: &str, toolbox: &Toolbox) -> Result<Self, String> {
        let text = text.trim();
        let (verb, call) = text.split_once(char::is_whitespace).ok_or("it names no tool")?;
        let allows = match verb.to_lowercase().as_str() {
            "allow" => true,
            "deny" => false,
            _ => return Err("it must start with allow or deny".into()),
        };
        let (name, pattern) = match call.split_once('(') {
            Some((name, rest)) => (name, rest.strip_suffix(')').ok_or("it does not end with `)`")?.trim()),
            None => (call, "*"),
        };
        // Servers are not started yet, so their tools are taken on trust.
        let of_server = name.trim().starts_with("mcp__").then(|| name.trim().trim_end_matches("__*"));
        let tool = of_server
            .or(toolbox.real_name(name.trim()))
            .ok_or(format!("there is no tool `{}`", name.trim()))?;
        let tool = if WRITERS.contains(&tool) { WRITERS[0] } else { tool }.to_owned();
        let pattern = spelled(pattern, &tool, verb)?;
        if pattern.is_empty() {
            return Err("its pattern is empty".into());
        }
        let globs = if tool == BASH { command_globs(&pattern, allows) } else { path_globs(&pattern, allows) };
        let globs = globs.map_err(|error| error.to_string())?;
        let matcher = GlobSet::new(&globs).map_err(|error| error.to_string())?;
        Ok(Self { text: text.to_owned(), allows, tool, pattern, globs, matcher })
    }

    pub fn allows(&self) -> bool {
        self.allows
    }
}

/// A pattern as other agents spell it, in ours. One that would match nothing is refused.
fn spelled(pattern: &str, tool: &str, verb: &str) -> Result<String, String> {
    let unquoted = ['"', '\''].into_iter().find_map(|quote| {
        pattern.strip_prefix(quote)?.strip_suffix(quote).filter(|own| !own.contains(quote))
    });
    let (pattern, rule) = (unquoted.unwrap_or(pattern), |pattern: &str| {
        format!("`{verb} {tool}({})`", pattern.trim().trim_matches(['"', '\'']))
    });
    let named = ["command=", "command:", "path=", "path:", "url="]
        .into_iter()
        .find_map(|name| pattern.strip_prefix(name));
    match (named, pattern.strip_prefix("domain:")) {
        (Some(value), _) => Err(format!("a pattern has no name before it; write {}", rule(value))),
        (_, Some(host)) => Err(format!(
            "a pattern is held against the whole address; write {}",
            rule(&format!("*://{host}*"))
        )),
        _ if pattern.contains(", ") || (tool != BASH && pattern.contains(',') && !pattern.contains('{')) => {
            Err(format!("a rule has one pattern; write {}", pattern.split(',').map(rule).join(" and ")))
        }
        _ if tool == BASH => {
            let start = pattern.strip_suffix(":*").map(|start| format!("{start} *"));
            Ok(start.as_deref().unwrap_or(pattern).split_whitespace().join(" "))
        }
        _ if pattern.starts_with("~/") || pattern.starts_with("//") => {
            Err("file tools never leave the workspace, so give a path inside it".into())
        }
        _ => Ok(pattern.replace('\\', "/")),
    }
}

/// Only `*` is special, and `git *` covers `git` alone too. What is denied is so with any further arguments.
fn command_globs(pattern: &str, allows: bool) -> Result<Vec<Glob>, globset::Error> {
    let longer = format!("{pattern} *");
    let glob = |pattern: &str| {
        GlobBuilder::new(&pattern.split('*').map(globset::escape).join("*")).backslash_escape(false).build()
    };
    [pattern]
        .into_iter()
        .chain(pattern.strip_suffix(" *"))
        .chain((!allows).then_some(&*longer))
        .map(glob)
        .collect()
}

/// `*` crosses folders, and a folder holds all that is under it. What is denied is so in any case, and a bare name at any depth.
fn path_globs(pattern: &str, allows: bool) -> Result<Vec<Glob>, globset::Error> {
    let pattern = pattern.trim_start_matches("./").trim_matches('/');
    let anywhere = if allows || pattern.contains('/') { "" } else { "**/" };
    ["", "/**"]
        .into_iter()
        .map(|inside| {
            GlobBuilder::new(&format!("{anywhere}{pattern}{inside}")).case_insensitive(!allows).build()
        })
        .collect()
}

#[derive(Debug, Clone, Default)]
pub struct Permissions {
    rules: Vec<Rule>,
    /// The user's home folder, which no command may remove.
    home: String,
}

impl Permissions {
    pub fn new(rules: Vec<Rule>, home: &str) -> Self {
        Self { rules, home: home.to_owned() }
    }

    fn rules<'a>(&'a self, tool: &'a str, allows: bool) -> impl Iterator<Item = &'a Rule> {
        let tool = if WRITERS.contains(&tool) { WRITERS[0] } else { tool };
        let covers = move |rule: &Rule| {
            tool.strip_prefix(&rule.tool).is_some_and(|rest| rest.is_empty() || rest.starts_with("__"))
        };
        self.rules.iter().filter(move |rule| rule.allows == allows && covers(rule))
    }

    /// A denial holds wherever in the script the program stands. Leave needs every part of a plain script.
    pub fn of_command(&self, command: &str) -> Permission {
        if let Some(why) = forbidden(command, &self.home) {
            return Permission::Denied(why);
        }
        let invocations = Invocations::of(command);
        let whole = command.split_whitespace().join(" ");
        let spelled = invocations.all.iter().map(|words| words.join(" "));
        let written: Vec<String> = invocations.script.commands.iter().map(|words| words.join(" ")).collect();
        let seen: Vec<String> = spelled.chain(written.clone()).chain([whole.clone()]).collect();
        if let Some(rule) =
            self.rules(BASH, false).find(|rule| seen.iter().any(|text| rule.matcher.is_match(text)))
        {
            return denied(rule);
        }
        let is_allowed = |part: &String| self.rules(BASH, true).any(|rule| rule.matcher.is_match(part));
        let is_named = self.rules(BASH, true).any(|rule| {
            rule.pattern == "*" || (rule.pattern == command.trim() && !rule.pattern.contains('*'))
        });
        let is_covered = invocations.script.is_plain && !written.is_empty() && written.iter().all(is_allowed);
        if is_named || is_covered { Permission::Allowed } else { Permission::Open }
    }

    /// For any other tool. `paths` are those that the call names, in their one spelling.
    pub fn of_paths(&self, tool: &str, paths: &[String]) -> Permission {
        let covers = |rule: &Rule, path: &String| rule.matcher.is_match(path);
        let denial = self
            .rules(tool, false)
            .find(|rule| rule.pattern == "*" || paths.iter().any(|path| covers(rule, path)));
        let is_allowed = |path: &String| self.rules(tool, true).any(|rule| covers(rule, path));
        match denial {
            Some(rule) => denied(rule),
            None if self.rules(tool, true).any(|rule| rule.pattern == "*") => Permission::Allowed,
            None if !paths.is_empty() && paths.iter().all(is_allowed) => Permission::Allowed,
            None => Permission::Open,
        }
    }

    /// The files that no tool and no prompt may show.
    pub fn unreadable(&self) -> GlobSet {
        GlobSet::new(self.rules(READER, false).flat_map(|rule| &rule.globs)).unwrap_or_default()
    }
}

fn denied(rule: &Rule) -> Permission {
    Permission::Denied(format!("the user's rule `{}` forbids it", rule.text))
}
