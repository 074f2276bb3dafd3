//! Every setting, one row each. Flags, variables, file keys and help all come from here.

use Group::*;
use Kind::*;
use Untrusted::*;

use crate::SettingsError;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Place,
    Model,
    Method,
    Limits,
    Reach,
    Output,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Switch,
    /// With the name of its value in the help.
    Text(&'static str),
    Secret,
    /// May be given more than once.
    List(&'static str),
    Choice(&'static [&'static str]),
    /// With its least value.
    Count(u64),
    Number,
    Time,
    Json,
    Prices,
}

/// What a workspace's files may do with a setting before `divvy trust`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Untrusted {
    Ignored,
    Lowers,
    Adds,
    Enables,
}

#[derive(Debug)]
pub(crate) struct Key {
    pub(crate) group: Group,
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    /// Empty for none.
    pub(crate) default: &'static str,
    pub(crate) untrusted: Untrusted,
    pub(crate) help: &'static str,
}

const fn key(
    group: Group,
    name: &'static str,
    kind: Kind,
    default: &'static str,
    untrusted: Untrusted,
    help: &'static str,
) -> Key {
    Key { group, name, kind, default, untrusted, help }
}

#[rustfmt::skip]
pub(crate) static KEYS: &[Key] = &[
    key(Place, "workdir", Text("DIR"), ".", Ignored, "The workspace; created if missing"),
    key(Place, "datadir", Text("DIR"), "", Ignored, "Where sessions are kept [default: WORKDIR/.divvy]"),
    key(Place, "env-file", Text("FILE"), "", Ignored, "Read this in place of the workspace's .env"),

    key(Model, "base-url", Text("URL"), "", Ignored, "An OpenAI-compatible server [default: look on this machine]"),
    key(Model, "model", Text("NAME"), "", Ignored, "The model; `builtin` or `builtin:NAME-OR-PATH` runs in process"),
    key(Model, "api-key", Secret, "", Ignored, "The server's key"),
    key(Model, "api-key-command", Text("CMD"), "", Ignored, "A command that prints the key"),
    key(Model, "discover", List("URL"), "", Ignored, "Where to look for a server [default: the usual local ports]"),
    key(Model, "planner-model", Text("NAME"), "", Ignored, "The model that plans"),
    key(Model, "strong-model", Text("NAME"), "", Ignored, "The model for leaves that stall"),
    key(Model, "cheap-model", Text("NAME"), "", Ignored, "The model for summaries, explore and ask"),
    key(Model, "context-tokens", Count(256), "", Ignored, "The context window [default: detected]"),
    key(Model, "extra", Json, "", Ignored, "A JSON object merged into each request"),
    key(Model, "think", Choice(&["on", "off"]), "", Ignored, "Thinking, for reasoning models [default: off for drafts]"),
    key(Model, "think-budget", Count(0), "1024", Ignored, "Tokens of thinking before one reply; 0: no limit"),
    key(Model, "temperature", Number, "", Ignored, "[default: 0.2 for a first try, then 0.7]"),
    key(Model, "seed", Count(0), "", Ignored, "Makes sampling repeatable"),
    key(Model, "request-timeout", Time, "", Ignored, "For one request [default: none]"),

    key(Method, "check", List("CMD"), "", Ignored, "A command that must pass; repeatable"),
    key(Method, "split", Choice(&["auto", "always", "never"]), "auto", Ignored, "When to cut the goal into tasks"),
    key(Method, "strategy", Choice(&["auto", "draft", "tools"]), "auto", Ignored, "Ask for code blocks, or give tools"),
    key(Method, "action-format", Choice(&["text", "json", "native"]), "text", Ignored, "How tools are called"),
    key(Method, "native-tools", Switch, "off", Ignored, "The same as --action-format native"),
    key(Method, "parallel", Count(1), "1", Lowers, "Leaves worked on at once"),
    key(Method, "isolate", Switch, "on", Ignored, "Work in a mirror, and merge what passes"),
    key(Method, "in-place", Switch, "off", Ignored, "Work in the workspace, and take back what fails"),
    key(Method, "git-commit", Switch, "off", Ignored, "Commit each leaf's own files"),
    key(Method, "guided", Switch, "off", Ignored, "Review the plan, answer questions, and add or redo tasks"),
    key(Method, "approve", Choice(&["auto", "manual"]), "auto", Ignored, "manual: see each leaf's diff before it merges"),
    key(Method, "explore", Switch, "on", Ignored, "In chat, let a read-only helper search the project"),
    key(Method, "protect", List("GLOB"), "", Adds, "Files that must not change; repeatable"),
    key(Method, "allow-test-edits", Switch, "off", Ignored, "Let existing tests be changed"),

    key(Limits, "max-steps", Count(1), "20", Lowers, "Model calls in one attempt with tools"),
    key(Limits, "max-retries", Count(0), "0", Lowers, "Attempts after a leaf's first; 0: no count"),
    key(Limits, "max-stall", Count(0), "3", Lowers, "Equal failures in a row before a split; 0: off"),
    key(Limits, "max-depth", Count(0), "2", Lowers, "How often a goal may be cut"),
    key(Limits, "max-elapsed", Time, "45m", Lowers, "For one leaf; 0: none"),
    key(Limits, "max-time", Time, "", Lowers, "Pause the run after this"),
    key(Limits, "check-timeout", Time, "5m", Lowers, "For one check; 0: none"),
    key(Limits, "retry-max-wait", Time, "30s", Ignored, "Caps every wait between requests"),
    key(Limits, "budget-tokens", Count(0), "", Lowers, "Pause the run after this many tokens"),
    key(Limits, "max-cost", Number, "", Lowers, "Pause the run after this many dollars"),
    key(Limits, "pricing", Prices, "", Ignored, "Dollars a million tokens: {\"NAME\": {\"input\": 0.15, \"output\": 0.6}}"),

    key(Reach, "web", Switch, "off", Ignored, "Let tools reach the public web"),
    key(Reach, "search-url", Text("URL"), "", Ignored, "A search engine, with {query} in it [default: DuckDuckGo]"),
    key(Reach, "local-hosts", List("HOST"), "", Ignored, "A host, or HOST:PORT, that --web may reach though it is not public; repeatable"),
    key(Reach, "browser", Switch, "off", Ignored, "Give the model a headless Chromium"),
    key(Reach, "browser-path", Text("FILE"), "", Ignored, "Its program [default: found on the path]"),
    key(Reach, "mcp-servers", Json, "", Ignored, "MCP servers by name, in the usual shape of mcpServers"),
    key(Reach, "writable", List("DIR"), "", Ignored, "A further folder that commands may write; repeatable"),
    key(Reach, "no-network", Switch, "off", Enables, "Commands reach only a loopback of their own"),
    key(Reach, "no-sandbox", Switch, "off", Ignored, "Run commands with your rights, and ask before each"),
    key(Reach, "yolo", Switch, "off", Ignored, "Do not ask before a plug-in's call, a command outside a sandbox, or a step of direct chat"),
    key(Reach, "permissions", List("RULE"), "", Adds, "Such as 'deny bash(curl *)'; repeatable"),

    key(Output, "json", Switch, "off", Ignored, "Print JSON lines and nothing else"),
    key(Output, "verbose", Switch, "off", Ignored, "Also show replies and calls; -vv: and a log of each step and check"),
    key(Output, "quiet", Switch, "off", Ignored, "Show only warnings and the result"),
    key(Output, "color", Choice(&["auto", "always", "never"]), "auto", Ignored, "NO_COLOR is honoured too"),
];

/// Variables that other programs use, and which rank below divvy's own.
pub(crate) const SHARED_VARIABLES: &[(&str, &str)] =
    &[("OPENAI_BASE_URL", "base-url"), ("OPENAI_MODEL", "model"), ("OPENAI_API_KEY", "api-key")];

impl Key {
    /// By its flag's name, in any case, with `-`, `_` or neither.
    pub(crate) fn find(name: &str) -> Result<&'static Self, SettingsError> {
        let plain = name.trim().trim_start_matches('-').to_lowercase().replace('_', "-");
        KEYS.iter().find(|key| key.name.replace('-', "") == plain.replace('-', "")).ok_or_else(|| {
            let scored = KEYS.iter().map(|key| (strsim::jaro_winkler(key.name, &plain), key.name));
            let near =
                scored.filter(|(score, _)| *score > 0.8).max_by(|one, other| one.0.total_cmp(&other.0));
            let mend = near.map_or("`divvy config --show` lists them".to_owned(), |(_, near)| {
                format!("did you mean `{near}`?")
            });
            SettingsError::new(format!("there is no setting `{}`", name.trim()), mend)
        })
    }

    /// Whether a session keeps it for `divvy resume`.
    pub(crate) fn is_remembered(&self) -> bool {
        !matches!(self.group, Place | Output)
            && !self.name.starts_with("api-key")
            && !["check", "mcp-servers"].contains(&self.name)
    }
}
