//! The editor, while a model is being found and loaded.

use agent_client_protocol::v1::schema::{
    SessionUpdate, ToolCall, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use divvy_settings::Host;

use super::editor::Editor;
use super::updates::message;

/// A long step is shown as a call, whose title says how far it has got.
pub(super) struct Loading<'a> {
    editor: &'a Editor,
    /// The step's call, what it does, and the percentage that is shown.
    shown: Option<(String, String, u64)>,
}

impl<'a> Loading<'a> {
    pub(super) fn new(editor: &'a Editor) -> Self {
        Self { editor, shown: None }
    }

    pub(super) fn end(&mut self, status: ToolCallStatus) {
        if let Some((id, ..)) = self.shown.take() {
            self.editor.tell(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(
                id,
                ToolCallUpdateFields::new().status(status),
            )));
        }
    }
}

impl Host for Loading<'_> {
    fn note(&mut self, text: &str) {
        self.editor.tell(message(&format!("Note: {text}.")));
    }

    fn progress(&mut self, what: &str, done: u64, total: u64) {
        if self.shown.as_ref().is_some_and(|(_, earlier, _)| earlier != what) {
            self.end(ToolCallStatus::Completed);
        }
        let (id, _, shown) = self.shown.get_or_insert_with(|| {
            let id = format!("loading-{}", divvy_engine::Sessions::new_id());
            let call =
                ToolCall::new(id.clone(), what).kind(ToolKind::Fetch).status(ToolCallStatus::InProgress);
            self.editor.tell(SessionUpdate::ToolCall(call));
            (id, what.to_owned(), 0)
        });
        let percent = 100 * done / total.max(1);
        if std::mem::replace(shown, percent) != percent {
            let fields = ToolCallUpdateFields::new().title(format!("{what}: {percent}%"));
            self.editor.tell(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id.clone(), fields)));
        }
    }

    fn confirm(&mut self, _: &str) -> bool {
        false
    }

    fn command_with(&self, flags: &str) -> String {
        format!("divvy acp {flags}")
    }
}
