//! A running session: a live tree on a terminal, plain lines in a pipe, or JSON.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use divvy_engine::{Event, NodeStatus, Record, State};
use divvy_settings::Settings;
use indicatif::{ProgressBar, ProgressStyle};

use super::lines::{event_line, node_line};
use super::terminal::{ask, clean, print_json, tell};

const REDRAW: Duration = Duration::from_millis(120);
/// Rows that are left for what is printed above the tree.
const MARGIN: usize = 6;

pub(crate) struct Screen {
    state: State,
    json: bool,
    verbose: bool,
    quiet: bool,
    live: Option<ProgressBar>,
    /// The line that a model is writing.
    writing: String,
}

impl Screen {
    pub(crate) fn new(settings: &Settings, state: State) -> Self {
        let (json, verbose, quiet) =
            (settings.is_on("json"), settings.is_on("verbose"), settings.is_on("quiet"));
        let is_able =
            io::stderr().is_terminal() && settings.environment.get("TERM").is_none_or(|name| name != "dumb");
        let live = (is_able && !json && !verbose && !quiet).then(|| {
            let style = ProgressStyle::with_template("{prefix}\n{spinner} {elapsed} {wide_msg}")
                .unwrap_or(ProgressStyle::default_spinner());
            let bar = ProgressBar::new_spinner().with_style(style);
            bar.enable_steady_tick(REDRAW);
            bar
        });
        state
            .warnings
            .iter()
            .filter_map(|text| event_line(&Event::Warning { text: text.clone() }))
            .for_each(|line| tell(&line));
        Self { state, json, verbose, quiet, live, writing: String::new() }
    }

    pub(crate) fn show(&mut self, record: &Record) {
        self.state.apply(record);
        if self.json {
            print_json(&serde_json::json!(record));
        }
        match &record.event {
            Event::Text { text, .. } => return self.stream(text),
            _ if self.verbose && !self.writing.is_empty() => tell(""),
            _ => {}
        }
        self.writing.clear();
        if let Some(line) = event_line(&record.event).filter(|_| self.is_worth_a_line(&record.event)) {
            self.live.as_ref().map_or_else(|| tell(&line), |live| live.suspend(|| tell(&line)));
        }
        if let Some(live) = &self.live {
            live.set_prefix(self.tree());
            live.set_message(if let Event::ToolCalled { tool, subject, .. } = &record.event {
                clean(&format!("{tool} {subject}"))
            } else {
                String::new()
            });
        }
    }

    /// The live tree gives way to plain lines, since it would be drawn over the question.
    pub(crate) async fn ask_leave(&mut self, command: &str) -> bool {
        self.live.take().iter().for_each(ProgressBar::finish_and_clear);
        let question =
            format!("\n    {}\nRun this, with your rights? [y/N]", clean(command).replace('\n', "\n    "));
        let (sender, answer) = tokio::sync::oneshot::channel();
        // Not the runtime's thread, which would be waited for after Ctrl-C.
        std::thread::spawn(move || sender.send(ask(&question)));
        matches!(answer.await, Ok(Ok(answer)) if ["y", "yes"].contains(&answer.to_lowercase().as_str()))
    }

    fn is_worth_a_line(&self, event: &Event) -> bool {
        match event {
            _ if self.verbose => true,
            Event::Warning { .. } | Event::Flaky { .. } => true,
            _ if self.quiet || self.json => false,
            Event::Retrying { .. }
            | Event::AttemptFailed { .. }
            | Event::Reopened { .. }
            | Event::Baseline { .. }
            | Event::NodePassed { .. } => true,
            _ => self.live.is_none(),
        }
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
        let lines = outline.iter().skip(first).take(room).map(|(level, node)| {
            console::truncate_str(&node_line(*level, node), usize::from(columns), "…").into_owned()
        });
        let text = lines.collect::<Vec<_>>().join("\n");
        if AutoStream::choice(&io::stderr()) == ColorChoice::Never {
            console::strip_ansi_codes(&text).into_owned()
        } else {
            text
        }
    }

    pub(crate) fn close(self) -> State {
        self.live.iter().for_each(ProgressBar::finish_and_clear);
        self.state
    }
}
