//! The settings as command-line flags.

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgAction, ArgMatches};

use crate::keys::{KEYS, Key, Kind};
use crate::{Flags, Group, value};

/// Every command takes every flag, and its help shows those of the `shown` groups.
pub fn arguments(shown: &[Group]) -> impl Iterator<Item = Arg> {
    KEYS.iter().map(|key| {
        let is_plain = key.default.is_empty() || (key.kind == Kind::Switch && key.default == "off");
        let help =
            if is_plain { key.help.to_owned() } else { format!("{} [default: {}]", key.help, key.default) };
        let arg = Arg::new(key.name).long(key.name).help(help).help_heading(format!("{:?}", key.group));
        let arg = arg.hide(!shown.contains(&key.group)).action(ArgAction::Append);
        match key.kind {
            Kind::Switch if key.name == "verbose" || key.name == "quiet" => {
                arg.short(key.name.chars().next()).num_args(0).default_missing_value("on")
            }
            Kind::Switch => {
                arg.value_name("on|off").num_args(0..=1).require_equals(true).default_missing_value("on")
            }
            Kind::Choice(choices) => arg
                .value_name(choices.join("|"))
                .value_parser(PossibleValuesParser::new(choices))
                .ignore_case(true)
                .hide_possible_values(true),
            Kind::Text(name) | Kind::List(name) => arg.value_name(name),
            Kind::Secret => arg.value_name("KEY"),
            Kind::Count(_) | Kind::Number => arg.value_name("N"),
            Kind::Time => arg.value_name("TIME"),
            Kind::Json => arg.value_name("JSON"),
            Kind::Prices => arg.value_name("JSON-OR-FILE"),
        }
    })
}

pub fn flags_of(matches: &ArgMatches) -> Flags {
    let given = |key: &'static Key| {
        matches.get_many::<String>(key.name).into_iter().flatten().map(|text| (key.name, text.clone()))
    };
    KEYS.iter().flat_map(given).collect()
}

/// Whether the word after this flag is its value. `None` if it is no setting's flag.
pub fn takes_value(flag: &str, next: Option<&str>) -> Option<bool> {
    let key = KEYS.iter().find(|key| key.name == flag)?;
    Some(key.kind != Kind::Switch || next.and_then(value::switch).is_some())
}
