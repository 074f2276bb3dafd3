//! A chat's events as an editor shows them: the tree as a plan, changes as diffs, checks as tool calls.

use std::collections::HashMap;
use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    ContentChunk, Diff, Plan, PlanEntry, PlanEntryPriority, PlanEntryStatus, SessionUpdate, ToolCall,
    ToolCallContent, ToolCallLocation, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use divvy_engine::{
    CheckResult, Event, FileChange, NodeStatus, Outcome, Record, Sessions, State, Status, Version,
};

use crate::view;

const KINDS: &[(ToolKind, &[&str])] = &[
    (ToolKind::Read, &["read_file", "list_dir", "outline"]),
    (ToolKind::Search, &["search_files", "find_files", "find_symbol", "explore"]),
    (ToolKind::Edit, &["write_file", "edit_file", "apply_patch"]),
    (ToolKind::Execute, &["run_bash"]),
];

pub(super) fn message(text: &str) -> SessionUpdate {
    SessionUpdate::AgentMessageChunk(ContentChunk::new(format!("{}\n\n", text.trim_end()).into()))
}

/// The fence is longer than any in the text.
pub(super) fn fenced(tag: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{tag}\n{}\n{fence}", text.trim_end())
}

pub(super) fn request_id(request: u64) -> String {
    format!("request-{request}")
}

fn status(has_passed: bool) -> ToolCallStatus {
    if has_passed { ToolCallStatus::Completed } else { ToolCallStatus::Failed }
}

pub(super) struct Updates {
    sessions: Sessions,
    workdir: PathBuf,
    state: State,
    plan: Vec<PlanEntry>,
    /// The reply that is arriving, and the words of the latest that has.
    reply: String,
    spoken: String,
    /// By node: that of a command whose call is not shown yet.
    outputs: HashMap<String, String>,
}

impl Updates {
    pub(super) fn new(sessions: Sessions, workdir: PathBuf, state: State) -> Self {
        Self {
            sessions,
            workdir,
            state,
            plan: Vec::new(),
            reply: String::new(),
            spoken: String::new(),
            outputs: HashMap::new(),
        }
    }

    /// For a stored chat, of which the editor has not even the user's words.
    pub(super) fn replay(&mut self, record: &Record) -> Vec<SessionUpdate> {
        let mut updates = self.of(record);
        if let Event::Said { text } = &record.event {
            updates.push(SessionUpdate::UserMessageChunk(ContentChunk::new(text.clone().into())));
        }
        updates
    }

    pub(super) fn of(&mut self, record: &Record) -> Vec<SessionUpdate> {
        self.state.apply(record);
        let id = record.seq;
        let mut updates = match &record.event {
            Event::Spoke { text, thinking } => {
                let chunk = ContentChunk::new(text.clone().into());
                self.reply += if *thinking { "" } else { text };
                return vec![if *thinking {
                    SessionUpdate::AgentThoughtChunk(chunk)
                } else {
                    SessionUpdate::AgentMessageChunk(chunk)
                }];
            }
            event if !event.is_stored() => return Vec::new(),
            Event::CommandEnded { node, output, .. } => {
                self.outputs.insert(node.clone(), fenced("", output));
                Vec::new()
            }
            Event::ModelCalled { .. } => {
                self.spoken = std::mem::take(&mut self.reply);
                Vec::from_iter((!self.spoken.is_empty()).then(|| message("")))
            }
            Event::Retrying { cause, wait_ms, .. } => {
                self.reply.clear();
                vec![message(&format!("{cause}; trying again in {} s.", wait_ms / 1000))]
            }
            Event::Warning { text } => vec![message(&format!("Warning: {text}."))],
            Event::ToolCalled { node, tool, subject, error } => {
                let kind = KINDS
                    .iter()
                    .find(|(_, tools)| tools.contains(&tool.as_str()))
                    .map_or(ToolKind::Other, |(kind, _)| *kind);
                let call = ToolCall::new(id.to_string(), format!("{tool} {subject}"))
                    .kind(kind)
                    .status(status(error.is_none()));
                vec![SessionUpdate::ToolCall(call.content(
                    error.iter().cloned().chain(self.outputs.remove(node)).map(Into::into).collect(),
                ))]
            }
            Event::Baseline { result, .. } => vec![check(id.to_string(), "Before the work: ", result)],
            Event::Checked { results, .. } => {
                (0..).zip(results).map(|(at, result)| check(format!("{id}-{at}"), "", result)).collect()
            }
            Event::Merging { changes, summary, .. } => self.diffs(id, summary, changes),
            Event::Wrote { changes } if self.state.is_direct() => self.diffs(id, "Changed files", changes),
            Event::Answered { request, approved, .. } => {
                let fields = ToolCallUpdateFields::new().status(status(*approved));
                vec![SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(request_id(*request), fields))]
            }
            Event::Requested { request, .. } => {
                vec![SessionUpdate::ToolCall(ToolCall::new(request_id(*request), "Asks for your leave"))]
            }
            Event::Concluded { outcome } => vec![verdict(&self.state, outcome)],
            Event::Result(outcome) => self.answer(outcome).into_iter().collect(),
            _ => Vec::new(),
        };
        updates.extend(self.new_plan());
        updates
    }

    fn answer(&self, outcome: &Outcome) -> Option<SessionUpdate> {
        let turn = self.state.chat.as_ref()?.turns.last()?;
        match outcome.status {
            // An undo is answered, and is no turn.
            Status::Answered if turn.answer != outcome.answer => Some(message(&outcome.answer)),
            Status::Answered => Some(turn.own_answer())
                .filter(|answer| !answer.is_empty() && !self.spoken.trim().ends_with(answer.trim()))
                .map(message),
            status if turn.work.last().is_some_and(|work| work.status == status) => None,
            _ => Some(verdict(&self.state, outcome)),
        }
    }

    fn diffs(&self, id: u64, title: &str, changes: &[FileChange]) -> Vec<SessionUpdate> {
        let text = |version: &Option<Version>| {
            let content = version
                .as_ref()
                .map(|version| self.sessions.content(&self.state.session, &version.hash).unwrap_or_default());
            content.map(|content| String::from_utf8_lossy(&content).into_owned())
        };
        let diff = |change: &FileChange| {
            ToolCallContent::from(
                Diff::new(self.workdir.join(&change.path), text(&change.after).unwrap_or_default())
                    .old_text(text(&change.before)),
            )
        };
        let call = ToolCall::new(id.to_string(), title)
            .kind(ToolKind::Edit)
            .status(ToolCallStatus::Completed)
            .locations(
                changes.iter().map(|change| ToolCallLocation::new(self.workdir.join(&change.path))).collect(),
            )
            .content(changes.iter().map(diff).collect());
        Vec::from_iter((!changes.is_empty()).then(|| SessionUpdate::ToolCall(call)))
    }

    /// The protocol knows no failed entry, so the text says that.
    fn new_plan(&mut self) -> Option<SessionUpdate> {
        let tasks = self.state.tree.outline().into_iter().skip(1).map(|(level, node)| {
            let (status, mark) = match node.status {
                NodeStatus::Passed => (PlanEntryStatus::Completed, ""),
                NodeStatus::Running => (PlanEntryStatus::InProgress, ""),
                NodeStatus::Failed => (PlanEntryStatus::Pending, "Failed: "),
                NodeStatus::Undone => (PlanEntryStatus::Pending, "Undone: "),
                _ => (PlanEntryStatus::Pending, ""),
            };
            PlanEntry::new(
                format!("{}{mark}{}", "– ".repeat(level - 1), node.task.label()),
                PlanEntryPriority::Medium,
                status,
            )
        });
        let plan: Vec<PlanEntry> = tasks.collect();
        (std::mem::replace(&mut self.plan, plan.clone()) != plan)
            .then(|| SessionUpdate::Plan(Plan::new(plan)))
    }
}

fn check(id: String, lead: &str, result: &CheckResult) -> SessionUpdate {
    let causes = (!result.passed).then(|| fenced("", &result.causes.join("\n")).into());
    let call = ToolCall::new(id, format!("{lead}{}", result.command)).kind(ToolKind::Execute);
    SessionUpdate::ToolCall(call.status(status(result.passed)).content(causes.into_iter().collect()))
}

fn verdict(state: &State, outcome: &Outcome) -> SessionUpdate {
    let checks = outcome.checks.iter().map(|check| format!("\n- {}", view::checked(check)));
    let doubts = outcome.doubts.iter().map(|doubt| format!("\n- Doubt: {doubt}"));
    let kept = view::offered(state, outcome).map(|kept| {
        format!(
            "\n- Kept aside: {}. `/diff {}` shows it, and `/apply` puts it in.",
            view::kept_line(kept),
            kept.attempt
        )
    });
    message(&format!(
        "**{}**: {}.\n{}",
        outcome.status.name(),
        outcome.verdict(),
        checks.chain(doubts).chain(kept).collect::<String>()
    ))
}
