//! What divvy tells and asks the editor.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, ReadTextFileRequest, RequestPermissionOutcome,
    RequestPermissionRequest, SessionId, SessionNotification, SessionUpdate, ToolCallUpdate,
    ToolCallUpdateFields, ToolKind,
};
use divvy_engine::{Answer, Buffers, Pending, Topic, async_trait};

use super::updates::fenced;

const PATIENCE: Duration = Duration::from_secs(10);

pub(super) type Connection = ConnectionTo<Client>;

/// For one session.
#[derive(Clone)]
pub(super) struct Editor {
    pub(super) connection: Connection,
    pub(super) session: SessionId,
    pub(super) shows_buffers: bool,
}

impl Editor {
    /// An editor that has gone is noticed by the loop that reads from it.
    pub(super) fn tell(&self, update: SessionUpdate) {
        _ = self.connection.send_notification(SessionNotification::new(self.session.clone(), update));
    }

    /// `id` names the call that the editor shows for it.
    pub(super) async fn ask(&self, id: String, pending: &Pending) -> Answer {
        let Pending { node, topic, subject } = pending;
        let (title, kind, tag) = match topic {
            Topic::Command => (format!("Run `{subject}`"), ToolKind::Execute, "sh"),
            Topic::Write => ("Make this change".to_owned(), ToolKind::Edit, "diff"),
            Topic::Diff => {
                (format!("Merge the work of `{node}`, which has passed its checks"), ToolKind::Edit, "diff")
            }
            Topic::TestEdits => ("Allow these changes to old tests".to_owned(), ToolKind::Edit, "diff"),
            Topic::Host => (format!("Let commands reach {subject}"), ToolKind::Fetch, ""),
            Topic::PlugIn => {
                (format!("Call {}", subject.split(' ').next().unwrap_or_default()), ToolKind::Other, "")
            }
            _ => (subject.clone(), ToolKind::Other, ""),
        };
        let always = pending.scope().map(|scope| {
            PermissionOption::new(
                "always",
                format!("Always allow {scope}"),
                PermissionOptionKind::AllowAlways,
            )
        });
        let options = [
            Some(PermissionOption::new("yes", "Yes", PermissionOptionKind::AllowOnce)),
            always,
            Some(PermissionOption::new("no", "No", PermissionOptionKind::RejectOnce)),
        ];
        let fields =
            ToolCallUpdateFields::new().title(title).kind(kind).content(vec![fenced(tag, subject).into()]);
        let request = RequestPermissionRequest::new(
            self.session.clone(),
            ToolCallUpdate::new(id, fields),
            options.into_iter().flatten().collect(),
        );
        match self.connection.send_request(request).block_task().await.map(|response| response.outcome) {
            Ok(RequestPermissionOutcome::Selected(chosen)) if &*chosen.option_id.0 == "yes" => Answer::Yes,
            Ok(RequestPermissionOutcome::Selected(chosen)) if &*chosen.option_id.0 == "always" => {
                Answer::Always
            }
            _ => Answer::No,
        }
    }
}

#[async_trait]
impl Buffers for Editor {
    async fn text(&self, file: &Path) -> Option<String> {
        let request = self.shows_buffers.then(|| ReadTextFileRequest::new(self.session.clone(), file))?;
        let response =
            tokio::time::timeout(PATIENCE, self.connection.send_request(request).block_task()).await;
        Some(response.ok()?.ok()?.content)
    }
}
