//! One of the editor's sessions, which is a chat.

use std::path::Path;
use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    ContentBlock, McpServer, SessionMode, SessionModeId, SessionModeState, StopReason, ToolCallStatus,
};
use divvy_engine::{
    ChatInput, ChatMode, Command, Controller, Engine, Event, Session, Sessions, State, Status,
};
use divvy_settings::{Host, Models, Settings, Sources};
use parking_lot::Mutex;
use serde_json::Value;

use super::commands;
use super::editor::Editor;
use super::loading::Loading;
use super::prompt::{images_of, prompt_of, server_entry};
use super::updates::Updates;
use crate::Error;

const MODES: [(ChatMode, &str, &str, &str); 2] = [
    (ChatMode::Foreman, "foreman", "Foreman", "Each task is checked before it reaches your files"),
    (ChatMode::Direct, "direct", "Direct", "One agent edits your files itself, for a stronger model"),
];

pub(super) struct Thread {
    pub(super) editor: Editor,
    sources: Sources,
    settings: Settings,
    servers: Vec<(String, Value)>,
    mode: Mutex<ChatMode>,
    /// Made for the first prompt, and held during each.
    engine: tokio::sync::Mutex<Option<Engine>>,
    turn: Mutex<Turn>,
}

/// A cancel may come while the model is still being loaded.
#[derive(Default)]
struct Turn {
    controller: Option<Controller>,
    is_cancelled: bool,
}

impl Thread {
    pub(super) fn new(
        sources: &Sources,
        folder: &Path,
        servers: &[McpServer],
        editor: Editor,
    ) -> Result<Self, Error> {
        let sources = Sources { current: folder.to_owned(), ..sources.clone() };
        Ok(Self {
            editor,
            settings: sources.settings(&Value::Null)?,
            sources,
            servers: servers.iter().filter_map(server_entry).collect(),
            mode: Mutex::default(),
            engine: Default::default(),
            turn: Mutex::default(),
        })
    }

    /// Takes up the stored chat, and shows the editor all of it.
    pub(super) fn loaded(mut self) -> Result<Self, Error> {
        let sessions = self.sessions();
        let id = sessions.find_own(&self.editor.session.0)?;
        let state = sessions.state(&id)?;
        let no_chat = || Error::new(format!("session {id} is no chat"), "go on with it by `divvy resume`");
        *self.mode.lock() = state.chat.as_ref().ok_or_else(no_chat)?.mode;
        self.settings = self.sources.settings(&state.settings)?;
        let mut updates = self.updates(State::default());
        for record in sessions.records(&id)? {
            updates.replay(&record).into_iter().for_each(|update| self.editor.tell(update));
        }
        Ok(self)
    }

    fn sessions(&self) -> Sessions {
        Sessions::of(&self.settings.config())
    }

    fn updates(&self, state: State) -> Updates {
        Updates::new(self.sessions(), self.settings.workdir(), state)
    }

    pub(super) fn modes(&self) -> SessionModeState {
        let current = MODES.iter().find(|(mode, ..)| *mode == *self.mode.lock()).unwrap_or(&MODES[0]).1;
        let all = MODES.map(|(_, id, name, about)| SessionMode::new(id, name).description(about.to_owned()));
        SessionModeState::new(current, all.into())
    }

    pub(super) fn set_mode(&self, id: &SessionModeId) -> Result<(), Error> {
        let known = MODES.iter().find(|(_, own, ..)| **own == *id.0);
        *self.mode.lock() = known
            .ok_or_else(|| Error::new(format!("there is no mode `{id}`"), "choose foreman or direct"))?
            .0;
        Ok(())
    }

    /// An earlier cancel is not for the prompt that has just come.
    pub(super) fn expect_prompt(&self) {
        self.turn.lock().is_cancelled = false;
    }

    pub(super) fn cancel(&self) {
        let mut turn = self.turn.lock();
        turn.is_cancelled = true;
        turn.controller.iter().for_each(|controller| controller.send(Command::Interrupt));
    }

    /// Returns once any turn is saved.
    pub(super) async fn close(&self) {
        self.cancel();
        drop(self.engine.lock().await);
    }

    pub(super) async fn prompt(&self, blocks: &[ContentBlock]) -> Result<StopReason, Error> {
        let mut held = self.engine.lock().await;
        let (id, checks) = (&*self.editor.session.0, self.settings.checks());
        let (mut prompt, images) = (prompt_of(blocks, &self.settings.config().files()?), images_of(blocks)?);
        if let Some(answer) = commands::obey(&prompt.words, &self.sessions(), id, &self.settings.workdir())? {
            self.editor.tell(super::updates::message(&answer));
            return Ok(StopReason::EndTurn);
        }
        let engine = match &mut *held {
            Some(engine) => engine,
            none => none.insert(tokio::task::block_in_place(|| self.connect())?),
        };
        prompt.mode = Some(*self.mode.lock());
        let session = match (self.sessions().find(Some(id)), prompt.words.trim() == "/undo") {
            (Ok(_), true) => engine.continue_chat(id, ChatInput::Undo, checks),
            (Err(_), true) => return Err(Error::new("nothing has been said yet", "type a request first")),
            (Ok(_), false) => engine.continue_chat(id, ChatInput::Prompt(prompt), checks),
            (Err(_), false) => engine.open_chat(Some(id), prompt, checks),
        };
        self.watch(session?.with_images(images)).await
    }

    pub(super) fn offer_commands(&self) {
        self.editor.tell(commands::offer());
    }

    fn connect(&self) -> Result<Engine, Error> {
        let (mut settings, host) = (self.settings.clone(), &mut Loading::new(&self.editor));
        settings.notes.iter().for_each(|note| host.note(note));
        settings.set("guided", "off")?;
        let models = tokio::runtime::Handle::current().block_on(Models::connect(&mut settings, host));
        let engine = models.and_then(|models| models.engine(&mut settings, host));
        host.end(if engine.is_ok() { ToolCallStatus::Completed } else { ToolCallStatus::Failed });
        let (engine, mut config) = (engine?, settings.config());
        config.mcp_servers.extend(self.servers.clone());
        config.attended = true;
        config.buffers = Some(Arc::new(self.editor.clone()));
        Ok(engine.with_config(config))
    }

    async fn watch(&self, session: Session) -> Result<StopReason, Error> {
        let (mut events, controller, mut updates) =
            (session.events(), session.controller(), self.updates(session.state()));
        self.turn.lock().controller = Some(controller.clone());
        if self.turn.lock().is_cancelled {
            self.cancel();
        }
        let relay = async {
            while let Some(record) = events.next().await {
                updates.of(&record).into_iter().for_each(|update| self.editor.tell(update));
                if let Event::Requested { request, pending } = record.event {
                    let (editor, controller) = (self.editor.clone(), controller.clone());
                    tokio::spawn(async move {
                        let answer = editor.ask(super::updates::request_id(request), &pending).await;
                        controller.send(Command::Answer { request, answer });
                    });
                }
            }
        };
        let outcome = tokio::join!(session.run(), relay).0?;
        Ok(if outcome.status == Status::Interrupted || self.turn.lock().is_cancelled {
            StopReason::Cancelled
        } else {
            StopReason::EndTurn
        })
    }
}
