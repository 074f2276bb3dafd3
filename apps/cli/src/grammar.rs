//! The commands, and the arguments that are no settings.

use clap::{Arg, ArgAction, Command, value_parser};
use divvy_settings::{Group, arguments};

const WORKING: &[Group] =
    &[Group::Place, Group::Model, Group::Method, Group::Limits, Group::Reach, Group::Output];
const TALKING: &[Group] = &[Group::Place, Group::Model, Group::Output];
const LOOKING: &[Group] = &[Group::Place, Group::Output];

pub(crate) fn command() -> Command {
    let with = |name: &'static str, about: &'static str, groups, own: &[Arg]| {
        Command::new(name).about(about).args(own).args(arguments(groups))
    };
    let value = |name: &'static str, value: &'static str, help: &'static str| {
        Arg::new(name).long(name).value_name(value).help(help)
    };
    let switch = |name: &'static str, help: &'static str| {
        Arg::new(name).long(name).action(ArgAction::SetTrue).help(help)
    };
    let words =
        |name: &'static str, help: &'static str| Arg::new("words").value_name(name).num_args(1..).help(help);
    let image = value("image", "FILE", "Attach an image, for a model that sees; repeatable")
        .action(ArgAction::Append);
    let attempt = |help| value("attempt", "N", help).value_parser(value_parser!(u32));
    let goal = [
        words("GOAL", "What is to be done").required_unless_present("plan-file"),
        value("plan-file", "FILE", "A written plan"),
        image.clone(),
    ];
    let planning =
        [value("out", "FILE", "Write the plan file"), switch("strict", "Exit with 1 on any warning")];
    let chatting = [
        words("REQUEST", "The first request"),
        switch("direct", "One agent with one conversation, for a stronger model"),
        switch("once", "Answer the request, and exit"),
        image.clone(),
    ];
    let session = [value("session", "ID", "The session [default: the latest]")];
    let pruning = [
        value("keep", "N", "How many of the latest to keep")
            .required(true)
            .value_parser(value_parser!(usize)),
        switch("dry-run", "Only list what would be deleted"),
    ];
    let configuring = [
        switch("show", "Each setting with its source").conflicts_with_all(["path", "set"]),
        switch("path", "Where your settings are kept").conflicts_with("set"),
        value("set", "KEY=VALUE", "Store a setting, or with no value remove it; repeatable")
            .action(ArgAction::Append),
    ];
    let keeping = [
        Arg::new("action")
            .value_name("ACTION")
            .value_parser(["list", "fetch", "remove"])
            .default_value("list"),
        Arg::new("name")
            .value_name("NAME")
            .required_if_eq("action", "remove")
            .help("OWNER/NAME[:QUANT] on the hub [default for fetch: the best for this machine]"),
    ];
    let models = with("models", "List, fetch or remove built-in models", &[Group::Output], &keeping);
    let shell = Arg::new("shell")
        .value_name("SHELL")
        .required(true)
        .value_parser(value_parser!(clap_complete::Shell));
    Command::new("divvy")
        .version(env!("CARGO_PKG_VERSION"))
        .about("A coding agent for small language models: it cuts a goal into tasks, and lets builds and tests decide.")
        .override_usage("divvy \"GOAL\" [OPTIONS]\n       divvy <COMMAND> [OPTIONS]")
        .after_help("`divvy run --help` lists the options.")
        .arg_required_else_help(true)
        .subcommand_required(true)
        .subcommands([
            with("run", "Plan, work and verify", WORKING, &goal),
            with("plan", "Plan, save the session and stop", WORKING, &[&goal[..], &planning].concat()),
            with("ask", "Answer a question about the workspace, and change nothing", TALKING, &[words("QUESTION", "The question").required(true), image]),
            with("chat", "Talk with a foreman that hands out tasks, or with one agent", WORKING, &chatting),
            with("resume", "Go on with a run or a chat; a terminal offers a list of them", WORKING, &session),
            with("serve", "Watch and steer sessions in a web page", WORKING, &divvy_serve::arguments()),
            with("acp", "Speak the Agent Client Protocol on standard input and output, for an editor", WORKING, &[]),
            with("status", "A session's tree, with usage for each task", LOOKING, &session),
            with("report", "What happened in a session, and why", LOOKING, &session),
            with("diff", "What a session changed", LOOKING, &[session[0].clone(), attempt("The change of this attempt, which was kept aside")]),
            with("apply", "Put a change that was kept aside into the workspace", LOOKING, &[session[0].clone(), attempt("[default: the best]")]),
            with("undo", "Take back what a session changed", LOOKING, &session),
            with("sessions", "List the sessions", LOOKING, &[]),
            with("prune", "Delete old sessions", LOOKING, &pruning),
            with("doctor", "Check the server, the model and the toolchains", TALKING, &[]),
            with("config", "Set divvy up, or show its settings", &[], &configuring),
            with("trust", "Trust this project's divvy.toml and .env", &[Group::Place], &[switch("revoke", "Stop trusting them")]),
            Command::new("completions").about("Print a shell's completions").arg(shell),
        ])
        .subcommands(cfg!(feature = "builtin").then_some(models))
}
