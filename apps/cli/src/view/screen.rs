//! A running session: a live tree on a terminal, plain lines in a pipe, or JSON.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use divvy_engine::{Event, NodeStatus, Record, State};
use divvy_settings::Settings;
use indicatif::{ProgressBar, ProgressStyle};
use itertools::Itertools;

use super::ending::verdict;
use super::lines::{event_line, node_line};
use super::terminal::{Tone, clean, painted, print, print_json, tell};

pub(crate) const STEERING: &str = "/add TEXT adds a task. /hint ID TEXT, /redo ID, /skip ID and /stop ID steer one. /plan shows the tree, /pause stops.";
const REDRAW: Duration = Duration::from_millis(120);
/// Rows that are left for what is printed above the tree.
const MARGIN: usize = 6;

pub(crate) struct Screen {
    state: State,
    json: bool,
    verbose: bool,
    quiet: bool,
    /// Whether the tree may be drawn in place. In a guided run it would be drawn over what is typed.
    is_able: bool,
    is_guided: bool,
    has_begun: bool,
    live: Option<ProgressBar>,
    /// The line that a model is writing.
    writing: String,
    /// Of a chat's reply that is arriving: its words, and whether it has printed thinking.
    saying: String,
    has_thought: bool,
    /// The words of the latest.
    spoken: String,
}

impl Screen {
    pub(crate) fn new(settings: &Settings, state: State) -> Self {
        let (json, verbose, quiet) = (settings.json(), settings.verbose(), settings.quiet());
        let is_able =
            io::stderr().is_terminal() && settings.environment.get("TERM").is_none_or(|name| name != "dumb");
        let warnings = state.warnings.iter().filter(|_| state.chat.is_none() && !settings.guided());
        warnings
            .filter_map(|text| event_line(&Event::Warning { text: text.clone() }))
            .for_each(|line| tell(&line));
        Self {
            state,
            json,
            verbose,
            quiet,
            is_able: is_able && !json && !verbose && !quiet,
            is_guided: settings.guided(),
            has_begun: false,
            live: None,
            writing: String::new(),
            saying: String::new(),
            has_thought: false,
            spoken: String::new(),
        }
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    /// Until then, the state is that of an earlier run.
    pub(crate) fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub(crate) fn show(&mut self, record: &Record) {
        let was_under_way = self.state.is_under_way();
        self.state.apply(record);
        self.has_begun = true;
        if self.json {
            print_json(&serde_json::json!(record));
        }
        match &record.event {
            Event::Spoke { text, thinking } if self.speaks() => return self.speak(text, *thinking),
            Event::Text { .. } if self.is_speaking() => return,
            Event::Text { text, .. } | Event::Printed { text, .. } => return self.stream(text),
            Event::Reading { done, total, .. } => {
                return self.live.iter().for_each(|live| {
                    live.set_message(format!("the model has read {done} of {total} tokens"))
                });
            }
            Event::Spoke { .. } => return,
            _ if (self.verbose && !self.writing.is_empty()) || self.is_speaking() => tell(""),
            _ => {}
        }
        (self.writing, self.has_thought) = Default::default();
        let said = std::mem::take(&mut self.saying);
        if matches!(record.event, Event::ModelCalled { .. }) {
            self.spoken = said;
        }
        match &record.event {
            Event::Concluded { outcome } if !self.json => {
                self.rest();
                print(&verdict(&self.state, outcome).join("\n"));
            }
            event if self.is_worth_a_line(event) => {
                event_line(event).iter().for_each(|line| match &self.live {
                    Some(live) => live.suspend(|| tell(line)),
                    None => tell(line),
                })
            }
            _ => {}
        }
        if self.is_guided && !was_under_way && self.state.is_approved && super::is_attended() {
            super::note(STEERING);
        }
        self.draw(&record.event);
    }

    /// Prints below all that was drawn. Nothing is drawn again while a request waits.
    pub(crate) fn interject(&mut self, text: &str) {
        self.rest();
        tell(text);
    }

    fn rest(&mut self) {
        self.live.take().iter().for_each(ProgressBar::finish_and_clear);
    }

    fn is_drawn(&self) -> bool {
        let is_typed_over = self.is_guided && self.state.chat.is_none() && self.state.is_under_way();
        self.is_able && self.state.requests.is_empty() && !is_typed_over
    }

    fn draw(&mut self, event: &Event) {
        if !self.is_drawn() {
            return self.rest();
        }
        let is_working = self.state.chat.is_none()
            || self.state.tree.nodes().iter().any(|node| node.status == NodeStatus::Running);
        let tree = if is_working { self.tree() + "\n" } else { String::new() };
        let live = self.live.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix}{spinner} {elapsed} {wide_msg}");
            let bar =
                ProgressBar::new_spinner().with_style(style.unwrap_or(ProgressStyle::default_spinner()));
            bar.enable_steady_tick(REDRAW);
            bar
        });
        live.set_prefix(tree);
        live.set_message(match event {
            Event::ToolCalled { tool, subject, .. } => clean(&format!("{tool} {subject}")),
            _ => String::new(),
        });
    }

    fn is_worth_a_line(&self, event: &Event) -> bool {
        match event {
            _ if self.verbose => true,

            // The plan is shown with its warnings.
            Event::Warning { .. } => {
                !self.is_guided
                    || self.state.chat.is_some()
                    || self.state.is_under_way()
                    || !self.state.requests.is_empty()
            }
            Event::Flaky { .. } => true,
            _ if self.quiet || self.json => false,
            Event::ToolCalled { node, .. } if self.state.tree.find(node).is_none() => true,
            Event::Retrying { .. }
            | Event::AttemptFailed { .. }
            | Event::Reopened { .. }
            | Event::Baseline { .. }
            | Event::Dispatched { .. }
            | Event::Compacted { .. }
            | Event::RedoDropped { .. }
            | Event::NodePassed { .. } => true,
            _ => !self.is_drawn(),
        }
    }

    fn speaks(&self) -> bool {
        self.is_able && io::stdout().is_terminal()
    }

    fn is_speaking(&self) -> bool {
        self.has_thought || !self.saying.is_empty()
    }

    fn speak(&mut self, text: &str, is_thought: bool) {
        let new = match is_thought {
            true => painted(Tone::Faint, &clean(text)),
            false if self.has_thought && self.saying.is_empty() => format!("\n\n{}", clean(text)),
            false => clean(text),
        };
        self.has_thought |= is_thought;
        self.saying += if is_thought { "" } else { text };
        self.rest();
        let mut out = anstream::stdout();
        _ = out.write_all(new.as_bytes()).and_then(|()| out.flush());
    }

    fn stream(&mut self, text: &str) {
        if self.verbose {
            _ = io::stderr().write_all(clean(text).as_bytes());
        }
        self.writing += text;
        self.writing.drain(..self.writing.trim_end().rfind('\n').map_or(0, |at| at + 1));
        if let Some(live) = &self.live {
            live.set_message(clean(self.writing.trim()).replace('\t', " "));
        }
    }

    /// As much of the tree as fits, around the work that is under way.
    fn tree(&self) -> String {
        let (rows, columns) = console::Term::stderr().size();
        let (outline, room) = (self.state.tree.outline(), usize::from(rows).saturating_sub(MARGIN).max(3));
        let open = outline
            .iter()
            .position(|(_, node)| node.is_leaf() && node.status == NodeStatus::Running)
            .unwrap_or(0);
        let first = open.saturating_sub(room / 2).min(outline.len().saturating_sub(room));
        let mut lines = outline.iter().skip(first).take(room).map(|(level, node)| {
            console::truncate_str(&node_line(*level, node), usize::from(columns), "…").into_owned()
        });
        let text = lines.join("\n");
        if AutoStream::choice(&io::stderr()) == ColorChoice::Never {
            console::strip_ansi_codes(&text).into_owned()
        } else {
            text
        }
    }

    /// Also gives the words of a chat's last reply, as far as they were printed.
    pub(crate) fn close(mut self) -> (State, String) {
        self.rest();
        (self.state, self.spoken)
    }
}
