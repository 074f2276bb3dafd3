//! A reply, put together from a stream of events.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{StreamExt, TryStreamExt, stream};
use http_body_util::BodyExt;
use hyper::body::{Bytes, Incoming};
use serde_json::Value;
use sse_stream::SseByteStream;

use crate::fault::{Fault, Kind};
use crate::sample::Sample;
use crate::transport::{MAX_BODY, causes};
use crate::{Finish, Observer, Progress, Reply, ToolCall, Usage};

/// Bytes of text, thinking and calls, after which a reply is cut.
const MAX_REPLY: usize = 2 << 20;
/// What each call counts besides its arguments.
const CALL_BYTES: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct Assembly {
    pub(crate) reply: Reply,
    pub(crate) usage: Option<Usage>,
    /// Whether a finish marker came. Without one, the reply is cut.
    pub(crate) finished: bool,
    /// The server has said why it ended, or the observer has ended it.
    pub(crate) has_reason: bool,
    /// The field in which its thinking came.
    pub(crate) thought_field: Option<&'static str>,
    /// Each call's `extra_content`.
    pub(crate) extras: Vec<Value>,
    /// The server wrote nothing.
    pub(crate) is_empty: bool,
    /// The rest of it is not wanted.
    is_dropped: bool,
    /// The server's index of each call.
    indices: Vec<Option<u64>>,
}

/// One for each sample.
pub(crate) async fn read(body: Incoming, samples: &mut [Sample<'_>]) -> Result<Vec<Assembly>, Fault> {
    let (mut assemblies, mut raw): (Vec<_>, _) =
        (samples.iter().map(|_| Assembly::default()).collect(), Vec::new());
    let are_finished = |assemblies: &[Assembly]| assemblies.iter().all(|assembly| assembly.finished);
    let (mut done, unparsed) = (false, AtomicUsize::new(0));
    {
        let chunks = body.into_data_stream().inspect_ok(|chunk| {
            raw.extend(chunk.iter().take(MAX_BODY.saturating_sub(raw.len())));
        });
        let fits = |chunk: &Bytes| unparsed.fetch_add(chunk.len(), Ordering::Relaxed) <= MAX_BODY;
        let chunks = chunks.try_take_while(|chunk| std::future::ready(Ok(fits(chunk))));
        // A last event may lack its blank line.
        let chunks = chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
        let mut events = std::pin::pin!(SseByteStream::new(chunks));
        while let Some(event) = events.next().await {
            if unparsed.swap(0, Ordering::Relaxed) > MAX_BODY {
                return Err(Fault::new(Kind::Passing, "the server sent an event over the limit of 16 MiB"));
            }
            let data = match event {
                Ok(event) => event.data.unwrap_or_default(),
                Err(_) if are_finished(&assemblies) => break,
                Err(error) => return Err(Fault::new(Kind::Passing, causes(&error))),
            };
            done = data.trim() == "[DONE]";
            if done {
                break;
            }
            take(&data, &mut assemblies, samples)?;
            // Replies that end by themselves are followed by the server's token count.
            if are_finished(&assemblies) && assemblies.iter().any(|assembly| assembly.is_dropped) {
                break;
            }
        }
    }
    if !are_finished(&assemblies) {
        let raw = String::from_utf8_lossy(&raw);
        if let Some(error) = raw.lines().find_map(|line| line.strip_prefix("error:")) {
            return Err(Fault::from_response(200, error, None));
        }
        // A server that does not stream sends one JSON object.
        if raw.trim_start().starts_with('{') {
            take(&raw, &mut assemblies, samples)?;
        }
    }
    for (assembly, sample) in assemblies.iter_mut().zip(samples) {
        assembly.finished |= done;
        assembly.is_empty = assembly.size() == 0;
        sample.end();
        assembly.reply.text = std::mem::take(&mut sample.text);
        if assembly.size() > MAX_REPLY {
            assembly.cut_off();
        }
    }
    Ok(assemblies)
}

/// Hands each choice of an event to its reply. The first reply gets the token count of all.
fn take(data: &str, assemblies: &mut [Assembly], samples: &mut [Sample<'_>]) -> Result<(), Fault> {
    if data.trim().is_empty() {
        return Ok(());
    }
    // Skipping an event would drop text from the middle of a file.
    let event: Value = serde_json::from_str(data).map_err(|_| {
        Fault::new(Kind::Passing, format!("the server sent an event that is not JSON: {data}"))
    })?;
    if !event["error"].is_null()
        || event["object"] == "error"
        || event["choices"][0]["finish_reason"] == "error"
    {
        return Err(Fault::from_response(200, data, None));
    }
    let [done, total] = ["processed", "total"].map(|count| event["prompt_progress"][count].as_u64());
    if let Some(((done, total), first)) = done.zip(total).zip(samples.first_mut()) {
        first.reading(done, total);
    }
    let is_batch = assemblies.len() > 1;
    if let (Some(input), Some(first)) = (event["usage"]["prompt_tokens"].as_u64(), assemblies.first_mut()) {
        // llama.cpp counts each sample of a batch by itself.
        let earlier = first.usage.filter(|_| is_batch).map_or(0, |usage| usage.output);
        let output = event["usage"]["completion_tokens"].as_u64().unwrap_or(0).saturating_add(earlier);
        first.usage = Some(Usage { input, output });
    }
    for choice in event["choices"].as_array().into_iter().flatten() {
        let at = choice["index"].as_u64().filter(|_| is_batch).unwrap_or(0) as usize;
        if let Some((assembly, sample)) = assemblies.get_mut(at).zip(samples.get_mut(at)) {
            assembly.take(choice, sample);
        }
    }
    Ok(())
}

impl Assembly {
    fn size(&self) -> usize {
        let Reply { text, reasoning, tool_calls, .. } = &self.reply;
        text.len()
            + reasoning.len()
            + tool_calls.iter().map(|call| CALL_BYTES + call.arguments.len()).sum::<usize>()
    }

    fn take(&mut self, choice: &Value, observer: &mut dyn Observer) {
        if self.is_dropped {
            return;
        }
        let delta = choice.get("delta").or_else(|| choice.get("message")).unwrap_or(&Value::Null);
        let flow = self.take_delta(delta, observer);
        self.is_dropped = flow.is_break() || self.size() > MAX_REPLY;
        match choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            _ if flow.is_break() => self.reply.finish = Finish::Halted,
            _ if self.is_dropped => self.reply.finish = Finish::Length,
            Some("length" | "content_filter" | "abort") => self.reply.finish = Finish::Length,
            Some(_) => {}
            None => return,
        }
        (self.finished, self.has_reason) = (true, true);
    }

    /// One chunk may have brought all of it, and a whole call would be acted on.
    fn cut_off(&mut self) {
        let Reply { text, tool_calls, finish, .. } = &mut self.reply;
        for long in tool_calls.iter_mut().map(|call| &mut call.arguments).chain([text]) {
            long.truncate(long.floor_char_boundary((long.len() / 2).min(MAX_REPLY)));
        }
        *finish = Finish::Length;
    }

    fn take_delta(&mut self, delta: &Value, observer: &mut dyn Observer) -> ControlFlow<()> {
        let thought = ["reasoning_content", "reasoning"]
            .into_iter()
            .find_map(|field| Some((field, delta[field].as_str().filter(|text| !text.is_empty())?)));
        if let Some((field, thought)) = thought {
            self.thought_field = Some(field);
            self.take_text(thought, true, observer)?;
        }
        self.take_content(&delta["content"], false, observer)?;
        for call in delta["tool_calls"].as_array().into_iter().flatten() {
            let arguments = match &call["function"]["arguments"] {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                parsed => parsed.to_string(),
            };
            self.call_of(call).arguments += &arguments;
            observer.on(Progress::Arguments(&arguments))?;
        }
        ControlFlow::Continue(())
    }

    /// A text, or a list of parts. A part of thinking holds either in turn.
    fn take_content(
        &mut self,
        content: &Value,
        is_thought: bool,
        observer: &mut dyn Observer,
    ) -> ControlFlow<()> {
        match content {
            Value::String(text) if !text.is_empty() => self.take_text(text, is_thought, observer),
            Value::Array(parts) => {
                parts.iter().try_for_each(|part| self.take_content(part, is_thought, observer))
            }
            Value::Object(_) => {
                self.take_content(&content["thinking"], true, observer)?;
                let is_thought =
                    is_thought || ["thinking", "reasoning"].iter().any(|kind| content["type"] == *kind);
                self.take_content(&content["text"], is_thought, observer)
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn take_text(&mut self, text: &str, is_thought: bool, observer: &mut dyn Observer) -> ControlFlow<()> {
        if is_thought {
            self.reply.reasoning += text;
            observer.on(Progress::Reasoning(text))
        } else {
            self.reply.text += text;
            observer.on(Progress::Text(text))
        }
    }

    /// The call that a delta continues or starts. Ids and indices may be missing, or the same for all.
    fn call_of(&mut self, delta: &Value) -> &mut ToolCall {
        let index = delta["index"].as_u64();
        let [id, name] =
            [&delta["id"], &delta["function"]["name"]].map(|text| text.as_str().unwrap_or_default());
        let calls = &mut self.reply.tool_calls;
        let open = self.indices.iter().rposition(|known| index.is_none() || *known == index).filter(|&at| {
            let call = &calls[at];
            let is_whole = || serde_json::from_str::<Value>(&call.arguments).is_ok();
            let renamed = !call.name.is_empty() && (call.name != name || is_whole());
            name.is_empty() || (!id.is_empty() && call.id == id && !is_whole()) || !renamed
        });
        let at = open.unwrap_or_else(|| {
            let taken = id.is_empty() || calls.iter().any(|call| call.id == id);
            // Mistral's template wants nine letters and digits.
            let id = if taken { (0..9).map(|_| fastrand::alphanumeric()).collect() } else { id.to_owned() };
            calls.push(ToolCall { id, name: String::new(), arguments: String::new() });
            self.indices.push(index);
            self.extras.push(Value::Null);
            calls.len() - 1
        });
        if !delta["extra_content"].is_null() {
            self.extras[at] = delta["extra_content"].clone();
        }
        if calls[at].name.is_empty() {
            calls[at].name = name.to_owned();
        }
        &mut calls[at]
    }
}
