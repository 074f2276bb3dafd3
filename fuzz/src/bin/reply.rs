//! Any reply is read without a panic, and so is any command in it.
#![no_main]

use std::sync::LazyLock;

use divvy_agent::{Parsed, parse_reply};
use divvy_tools::{Toolbox, forbidden};

static TOOLBOX: LazyLock<Toolbox> = LazyLock::new(Toolbox::default);

libfuzzer_sys::fuzz_target!(|reply: &str| {
    if let Parsed::Calls(calls) = parse_reply(reply, &|name| TOOLBOX.knows(name)) {
        for call in calls.into_iter().flat_map(|call| TOOLBOX.resolve(&call.name, call.arguments)) {
            call.command().and_then(|command| forbidden(command, "/home/user"));
        }
    }
});
