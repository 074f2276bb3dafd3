//! Every setting, one row each. Flags, variables, file keys, help and the typed getters of [`Settings`] all come from here.

use Group::*;
use Kind::*;
use Untrusted::*;
use divvy_engine::EngineError;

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

/// Its getter gives all 64 bits.
#[expect(non_upper_case_globals, reason = "it stands among the kinds")]
const LargeCount: Kind = Count(0);

macro_rules! table {
    ($($getter:ident: $group:ident, $name:literal, $kind:ident $(($detail:expr))?, $default:literal, $untrusted:ident, $help:literal;)*) => {
        pub(crate) static KEYS: &[Key] = &[$(Key {
            group: $group, name: $name, kind: $kind $(($detail))?, default: $default, untrusted: $untrusted, help: $help
        }),*];
    };
}

/// Gives the rows to a macro: here the one that makes the table, and in `getters.rs` the one that makes the getters.
#[rustfmt::skip]
macro_rules! rows { ($use:ident) => { $use! {
    named_workdir: Place, "workdir", Text("DIR"), ".", Ignored, "The workspace; created if missing";
    named_datadir: Place, "datadir", Text("DIR"), "", Ignored, "Where sessions are kept [default: WORKDIR/.divvy]";
    env_file: Place, "env-file", Text("FILE"), "", Ignored, "Read this in place of the workspace's .env";

    base_url: Model, "base-url", Text("URL"), "", Ignored, "An OpenAI-compatible server [default: look on this machine]";
    model: Model, "model", Text("NAME"), "", Ignored, "The model; `builtin`, `builtin:OWNER/NAME[:QUANT]` or `builtin:PATH` runs in process";
    named_api_key: Model, "api-key", Secret, "", Ignored, "The server's key";
    api_key_command: Model, "api-key-command", Text("CMD"), "", Ignored, "A command that prints the key";
    discovery_addresses: Model, "discover", List("URL"), "", Ignored, "Where to look for a server [default: the usual local ports]";
    planner_model: Model, "planner-model", Text("NAME"), "", Ignored, "The model that plans";
    strong_model: Model, "strong-model", Text("NAME"), "", Ignored, "The model for leaves that stall";
    cheap_model: Model, "cheap-model", Text("NAME"), "", Ignored, "The model for summaries, explore and ask";
    context_tokens: Model, "context-tokens", Count(256), "", Ignored, "The context window [default: detected]";
    extra: Model, "extra", Json, "", Ignored, "A JSON object merged into each request";
    think: Model, "think", Choice(&["on", "off"]), "", Ignored, "Thinking, for reasoning models [default: off for drafts]";
    think_budget: Model, "think-budget", Count(0), "2048", Ignored, "Tokens of thinking before one reply; 0: no limit";
    temperature: Model, "temperature", Number, "", Ignored, "[default: the server's own with tools; for drafts 0.2, then 0.7]";
    seed: Model, "seed", LargeCount, "", Ignored, "Makes sampling repeatable";
    request_timeout: Model, "request-timeout", Time, "", Ignored, "For one request [default: none]";

    checks: Method, "check", List("CMD"), "", Ignored, "A command that must pass; repeatable";
    junit: Method, "junit", Text("PATH"), "", Ignored, "Where a check writes a JUnit report, from the workspace's root";
    split: Method, "split", Choice(&["auto", "always", "never"]), "auto", Ignored, "When to cut the goal into tasks";
    strategy: Method, "strategy", Choice(&["auto", "draft", "tools"]), "auto", Ignored, "Ask for code blocks, or give tools";
    action_format: Method, "action-format", Choice(&["text", "json", "native"]), "", Ignored, "How tools are called [default: native where the model has that, else text]";
    native_tools: Method, "native-tools", Switch, "off", Ignored, "The same as --action-format native";
    parallel: Method, "parallel", Count(1), "1", Lowers, "Leaves worked on at once";
    isolate: Method, "isolate", Switch, "on", Ignored, "Work in a mirror, and merge what passes";
    in_place: Method, "in-place", Switch, "off", Ignored, "Work in the workspace, and take back what fails";
    git_commit: Method, "git-commit", Switch, "off", Ignored, "Commit each leaf's own files";
    guided: Method, "guided", Switch, "off", Ignored, "Review the plan, answer questions, and add or redo tasks";
    approve: Method, "approve", Choice(&["auto", "manual"]), "auto", Ignored, "manual: see each leaf's diff before it merges";
    explore: Method, "explore", Switch, "on", Ignored, "In chat, let a read-only helper search the project";
    protect: Method, "protect", List("GLOB"), "", Adds, "Files that must not change; repeatable";
    allow_test_edits: Method, "allow-test-edits", Switch, "off", Ignored, "Let existing tests be changed";
    after_edit: Method, "after-edit", List("CMD"), "", Ignored, "A command that runs after each edit, in the sandbox; repeatable";
    after_run: Method, "after-run", List("CMD"), "", Ignored, "A command that runs at the end of a run or turn, with your rights; repeatable";
    only_checks: Method, "only-checks", Switch, "off", Ignored, "Run only the checks that you give";

    max_steps: Limits, "max-steps", Count(1), "100", Lowers, "Model calls in one attempt with tools";
    max_retries: Limits, "max-retries", Count(0), "0", Lowers, "Attempts after a leaf's first; 0: no count";
    max_stall: Limits, "max-stall", Count(0), "3", Lowers, "Equal failures in a row before a split; 0: off";
    max_depth: Limits, "max-depth", Count(0), "2", Lowers, "How often a goal may be cut";
    max_elapsed: Limits, "max-elapsed", Time, "45m", Lowers, "For one leaf; 0: none";
    max_time: Limits, "max-time", Time, "", Lowers, "Pause the run after this";
    check_timeout: Limits, "check-timeout", Time, "5m", Lowers, "For one check; 0: none";
    retry_max_wait: Limits, "retry-max-wait", Time, "30s", Ignored, "Caps every wait between requests";
    budget_tokens: Limits, "budget-tokens", LargeCount, "", Lowers, "Pause the run after this many tokens";
    max_cost: Limits, "max-cost", Number, "", Lowers, "Pause the run after this many dollars";
    pricing: Limits, "pricing", Prices, "", Ignored, "Dollars a million tokens: {\"NAME\": {\"input\": 0.15, \"output\": 0.6}}";

    web: Reach, "web", Switch, "off", Ignored, "Let tools reach the public web";
    search_url: Reach, "search-url", Text("URL"), "", Ignored, "A search engine, with {query} in it [default: DuckDuckGo]";
    local_hosts: Reach, "local-hosts", List("HOST"), "", Ignored, "A host, or HOST:PORT, that --web may reach though it is not public; repeatable";
    browser: Reach, "browser", Switch, "off", Ignored, "Give the model a headless Chromium";
    browser_path: Reach, "browser-path", Text("FILE"), "", Ignored, "Its program [default: found on the path]";
    mcp_servers: Reach, "mcp-servers", Json, "", Ignored, "MCP servers by name, in the usual shape of mcpServers";
    writable: Reach, "writable", List("DIR"), "", Ignored, "A further folder that commands may write; repeatable";
    readable: Reach, "readable", List("DIR"), "", Ignored, "A further place in the home folder that commands may read; repeatable";
    pass_env: Reach, "pass-env", List("NAME"), "", Ignored, "Commands inherit this variable, though it holds a credential; repeatable";
    allow_host: Reach, "allow-host", List("HOST"), "", Ignored, "A further host that commands may reach; repeatable";
    network: Reach, "network", Switch, "off", Ignored, "Commands may reach any host [default: loopback and package registries]";
    no_network: Reach, "no-network", Switch, "off", Enables, "Commands reach only a loopback of their own";
    namespaces: Reach, "namespaces", Switch, "on", Ignored, "Show commands their mirror at the workspace's path, where Linux can";
    no_sandbox: Reach, "no-sandbox", Switch, "off", Ignored, "Run commands with your rights, and ask before each";
    yolo: Reach, "yolo", Switch, "off", Ignored, "Do not ask before a plug-in's call, a command outside a sandbox, or a step of direct chat";
    permissions: Reach, "permissions", List("RULE"), "", Adds, "Such as 'deny bash(curl *)'; repeatable";

    json: Output, "json", Switch, "off", Ignored, "Print JSON lines and nothing else";
    verbose: Output, "verbose", Switch, "off", Ignored, "Also show replies and calls; -vv: and a log of each step and check";
    quiet: Output, "quiet", Switch, "off", Ignored, "Show only warnings and the result";
    color: Output, "color", Choice(&["auto", "always", "never"]), "auto", Ignored, "NO_COLOR is honoured too";
} } }
pub(crate) use rows;

rows!(table);

/// Variables that other programs use, and which rank below divvy's own.
pub(crate) const SHARED_VARIABLES: &[(&str, &str)] =
    &[("OPENAI_BASE_URL", "base-url"), ("OPENAI_MODEL", "model"), ("OPENAI_API_KEY", "api-key")];

impl Key {
    /// By its flag's name, in any case, with `-`, `_` or neither.
    pub(crate) fn find(name: &str) -> Result<&'static Self, EngineError> {
        let plain = name.trim().trim_start_matches('-').to_lowercase().replace('_', "-");
        KEYS.iter().find(|key| key.name.replace('-', "") == plain.replace('-', "")).ok_or_else(|| {
            let scored = KEYS.iter().map(|key| (strsim::jaro_winkler(key.name, &plain), key.name));
            let near =
                scored.filter(|(score, _)| *score > 0.8).max_by(|one, other| one.0.total_cmp(&other.0));
            let mend = near.map_or("`divvy config --show` lists them".to_owned(), |(_, near)| {
                format!("did you mean `{near}`?")
            });
            EngineError::new(format!("there is no setting `{}`", name.trim()), mend)
        })
    }

    /// Whether a session keeps it for `divvy resume`.
    pub(crate) fn is_remembered(&self) -> bool {
        !matches!(self.group, Place | Output)
            && !self.name.starts_with("api-key")
            && !["check", "mcp-servers"].contains(&self.name)
    }
}
