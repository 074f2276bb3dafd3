//! The command line.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, Command, value_parser};
use divvy_settings::{Group, arguments};

const AFTER: &str = "Every flag of divvy is taken. --model may be repeated, for a sweep. \
    --max-time [default: 5m] and --budget-tokens cap each run of each agent.";
const AGENT: &str =
    "divvy [the default], divvy-without-TECHNIQUE, one-shot, best-of-n, or NAME=COMMAND; repeatable";
const WITH_A_MODEL: [&str; 9] =
    ["list", "prove", "case", "repeat", "agent", "corpus", "mbpp", "history", "model"];

pub(crate) fn command() -> Command {
    let flag = |name: &'static str, help: &'static str| Arg::new(name).long(name).help(help);
    let path = |name, help| flag(name, help).value_name("PATH").value_parser(value_parser!(PathBuf));
    Command::new("divvy-bench")
        .version(env!("CARGO_PKG_VERSION"))
        .about(env!("CARGO_PKG_DESCRIPTION"))
        .after_help(AFTER)
        .args([
            flag("list", "List the cases").action(ArgAction::SetTrue),
            flag("prove", "Check, with no model, that each grader passes the right answer and no other")
                .action(ArgAction::SetTrue),
            flag("case", "Only the cases that match; repeatable")
                .value_name("GLOB")
                .action(ArgAction::Append),
            flag("limit", "Only the first so many cases").value_name("N").value_parser(value_parser!(usize)),
            flag("repeat", "Runs of each case, each with the next seed")
                .value_name("N")
                .default_value("1")
                .value_parser(value_parser!(u64).range(1..=10_000)),
            flag("agent", AGENT).value_name("AGENT").action(ArgAction::Append),
            flag("keep-all", "Keep the workspaces and transcripts of solved runs too")
                .action(ArgAction::SetTrue),
            flag(
                "reuse-replies",
                "Answer a repeated request from memory, to compare variants under --budget-tokens",
            )
            .action(ArgAction::SetTrue)
            .requires("budget-tokens"),
            flag(
                "target-last",
                "Show baselines the files to write last, and not in the order of their names",
            )
            .action(ArgAction::SetTrue),
            path("corpus", "A folder of cases [default: bench]"),
            path("mbpp", "Take the cases from MBPP+, as .jsonl or .jsonl.gz").conflicts_with("corpus"),
            path("history", "Take the cases from a list of real fixes, such as bench/history.toml")
                .conflicts_with("corpus"),
            flag("part", "Which part of MBPP+ or of the real fixes [default: tuning]")
                .value_parser(["tuning", "test"])
                .requires("parted"),
            flag(
                "commits",
                "With no model, replay the latest commits of a repository [--limit: 25]; repeatable",
            )
            .value_name("ADDRESS[#REVISION]")
            .action(ArgAction::Append),
            flag(
                "without-model",
                "On the real bugs, measure the ranking of lines, a model that says nothing, or wrong patches",
            )
            .value_name("BENCH")
            .value_parser(["ranks", "silence", "patches"])
            .requires("history")
            .conflicts_with_all(["prove", "agent", "repeat", "model"]),
            path("recording", "With no model, replay the recorded calls of one; repeatable")
                .action(ArgAction::Append),
            path("start", "The project in which the recordings were made").requires("recording"),
            flag("root", "A path by which the recordings name that project; repeatable")
                .value_name("PATH")
                .value_parser(clap::builder::NonEmptyStringValueParser::new())
                .action(ArgAction::Append)
                .requires("recording"),
            path("out", "Where results go. Runs that are already there are not made again")
                .default_value("bench-results"),
        ])
        .group(ArgGroup::new("replayed").args(["commits", "recording"]).conflicts_with_all(WITH_A_MODEL))
        .group(ArgGroup::new("parted").args(["mbpp", "history"]))
        .args(arguments(&[Group::Model, Group::Method, Group::Limits, Group::Reach]))
}
