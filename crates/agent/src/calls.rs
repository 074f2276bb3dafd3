//! The calls of one reply: reading them, and running them in order.

use divvy_llm_client::{Finish, Reply};
use divvy_tools::{Call, ToolContext, ToolError, ToolOutput, Toolbox};

use crate::history::Turn;
use crate::repeats::Repeats;
use crate::reply::{parse_arguments, with_lists_read, without_thinking};
use crate::{Ending, Overseer, Parsed, RawCall, parse_reply};

const HELD_BACK: &str = "Not run, since an earlier call failed.";
const ENDINGS: [&str; 2] = ["finish", "give_up"];

pub(crate) fn read(reply: &Reply, toolbox: &Toolbox) -> Parsed {
    let is_cut = reply.finish != Finish::Stop;
    if !reply.tool_calls.is_empty() {
        let calls = reply.tool_calls.iter().map(|call| {
            let arguments = if is_cut && call.arguments.trim().is_empty() { "{" } else { &call.arguments };
            Ok(RawCall { name: call.name.clone(), arguments: parse_arguments(arguments)? })
        });
        return calls.collect::<Result<_, String>>().map_or_else(Parsed::Unreadable, Parsed::Calls);
    }
    match parse_reply(&reply.text, &|name| toolbox.knows(name)) {
        Parsed::Prose if without_thinking(&reply.text).trim().is_empty() => {
            Parsed::Unreadable("The reply held no answer. Think less, and make a call.".into())
        }
        Parsed::Prose if is_cut => {
            Parsed::Unreadable("The reply ran on and was cut off. Be brief, and make a call.".into())
        }
        parsed => parsed,
    }
}

pub(crate) struct Calls<'a> {
    pub(crate) toolbox: &'a Toolbox,
    pub(crate) context: &'a ToolContext,
    pub(crate) overseer: &'a dyn Overseer,
    pub(crate) repeats: Repeats,
}

/// What has failed in a reply so far, and so what may still be run.
#[derive(Default)]
struct Failures {
    any: bool,
    /// The files of the edits among them.
    unedited: Vec<String>,
    /// One that was to change something, and is no edit.
    blocks_all: bool,
}

impl Failures {
    fn hold_back(&self, call: &Call) -> bool {
        let is_independent =
            call.is_edit() && call.paths().all(|path| self.unedited.iter().all(|other| other != path));
        match call.is_read_only() {
            true => self.any && ENDINGS.contains(&call.name.as_str()),
            false => self.blocks_all || (!self.unedited.is_empty() && !is_independent),
        }
    }

    fn add(&mut self, call: Option<&Call>) {
        self.any = true;
        match call {
            Some(call) if call.is_edit() => self.unedited.extend(call.paths().map(str::to_owned)),
            call => self.blocks_all |= !call.is_some_and(Call::is_read_only),
        }
    }
}

impl Calls<'_> {
    /// Gives each call a result in `turn`, up to one that ends the loop. `is_whole`: the reply was not cut off.
    pub(crate) async fn run(
        &mut self,
        calls: Vec<RawCall>,
        is_whole: bool,
        turn: &mut Turn,
    ) -> Option<Ending> {
        let mut failures = Failures::default();
        for RawCall { name, arguments } in calls {
            let mut sorted = arguments.clone();
            sorted.sort_all_objects();
            let key = format!("{name} {sorted}");
            let call = self
                .toolbox
                .resolve(&name, with_lists_read(arguments))
                .map(|call| call.located(self.context));
            let output = match &call {
                Ok(call) if failures.hold_back(call) => {
                    turn.results.push(HELD_BACK.to_owned());
                    continue;
                }
                Ok(call) if !is_whole && ENDINGS.contains(&call.name.as_str()) => {
                    Err(ToolError("the reply was cut off, so it cannot end the work".into()))
                }
                Ok(call) => self.overseer.run(call, self.context).await,
                Err(error) => Err(error.clone()),
            };
            let (name, subject) =
                call.as_ref().map_or((name, String::new()), |call| (call.name.clone(), call.subject()));
            self.overseer.note(&name, &subject, output.as_ref().err().map(|error| error.0.as_str()));
            let result = match output {
                Ok(ToolOutput::Finish(summary)) => return Some(Ending::Finished(summary)),
                Ok(ToolOutput::GiveUp(reason)) => return Some(Ending::GaveUp(reason)),
                Ok(ToolOutput::Text(text)) => text,
                Ok(ToolOutput::Image(text, image)) => {
                    turn.images.push(image);
                    text
                }
                Ok(_) => "Done.".to_owned(),
                Err(error) => {
                    failures.add(call.as_ref().ok());
                    format!("Error: {error}")
                }
            };
            let hint = self.repeats.note(&key, &result);
            turn.results.push(result + &hint);
        }
        None
    }
}
