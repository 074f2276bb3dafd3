//! The command `acp`: the Agent Client Protocol on standard input and output, for editors.

mod commands;
mod editor;
mod loading;
mod prompt;
mod thread;
mod updates;

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, CloseSessionRequest, CloseSessionResponse, Implementation,
    InitializeRequest, InitializeResponse, LoadSessionRequest, LoadSessionResponse, McpCapabilities,
    NewSessionRequest, NewSessionResponse, PromptCapabilities, PromptRequest, PromptResponse,
    SessionCapabilities, SessionCloseCapabilities, SessionId, SetSessionModeRequest, SetSessionModeResponse,
};
use agent_client_protocol::{Agent, ErrorCode, Stdio, on_receive_notification, on_receive_request};
use divvy_settings::Sources;
use parking_lot::Mutex;

use crate::Error;
use editor::{Connection, Editor};
use thread::Thread;

type Reply<T> = Result<T, agent_client_protocol::Error>;

/// Editors show only an error's message.
fn refusal(Error { cause, mend, .. }: Error) -> agent_client_protocol::Error {
    agent_client_protocol::Error::new(ErrorCode::INTERNAL_ERROR, format!("{cause}; {mend}"))
}

struct Server {
    sources: Sources,
    /// The editor gives a file's text as it has it.
    shows_buffers: Mutex<bool>,
    threads: Mutex<HashMap<SessionId, Arc<Thread>>>,
}

impl Server {
    fn initialize(&self, request: &InitializeRequest) -> InitializeResponse {
        *self.shows_buffers.lock() = request.client_capabilities.fs.read_text_file;
        let capabilities = AgentCapabilities::new()
            .load_session(true)
            .session_capabilities(SessionCapabilities::new().close(SessionCloseCapabilities::new()))
            .prompt_capabilities(PromptCapabilities::new().embedded_context(true).image(true))
            .mcp_capabilities(McpCapabilities::new().http(true));
        InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(capabilities)
            .agent_info(Implementation::new("divvy", env!("CARGO_PKG_VERSION")))
    }

    fn editor(&self, connection: Connection, session: SessionId) -> Editor {
        Editor { connection, session, shows_buffers: *self.shows_buffers.lock() }
    }

    fn keep(&self, thread: Thread) -> Arc<Thread> {
        let thread = Arc::new(thread);
        self.threads.lock().insert(thread.editor.session.clone(), thread.clone());
        thread
    }

    fn start(&self, request: &NewSessionRequest, connection: Connection) -> Reply<NewSessionResponse> {
        let editor = self.editor(connection, divvy_engine::Sessions::new_id().into());
        let thread = self
            .keep(Thread::new(&self.sources, &request.cwd, &request.mcp_servers, editor).map_err(refusal)?);
        Ok(NewSessionResponse::new(thread.editor.session.clone()).modes(thread.modes()))
    }

    fn load(&self, request: &LoadSessionRequest, connection: Connection) -> Reply<LoadSessionResponse> {
        let editor = self.editor(connection, request.session_id.clone());
        let thread =
            Thread::new(&self.sources, &request.cwd, &request.mcp_servers, editor).and_then(Thread::loaded);
        let thread = self.keep(thread.map_err(refusal)?);
        thread.offer_commands();
        Ok(LoadSessionResponse::new().modes(thread.modes()))
    }

    fn thread(&self, id: &SessionId) -> Reply<Arc<Thread>> {
        let unknown =
            || refusal(Error::new(format!("session {id} is not open"), "start a new one, or load it"));
        self.threads.lock().get(id).cloned().ok_or_else(unknown)
    }
}

pub(crate) async fn serve(sources: Sources) -> Result<u8, Error> {
    let server = &Server { sources, shows_buffers: Mutex::default(), threads: Mutex::default() };
    let serving = Agent
        .v1()
        .name("divvy")
        .on_receive_request(
            async |request: InitializeRequest, responder, _| responder.respond(server.initialize(&request)),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, responder, connection| {
                let started = server.start(&request, connection);
                let thread = started.as_ref().ok().and_then(|new| server.thread(&new.session_id).ok());
                // An editor takes no update for a session that it has not heard of.
                responder
                    .respond_with_result(started)
                    .inspect(|()| thread.iter().for_each(|thread| thread.offer_commands()))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, responder, connection| {
                responder.respond_with_result(server.load(&request, connection))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: SetSessionModeRequest, responder, _| {
                let set = server
                    .thread(&request.session_id)
                    .and_then(|thread| thread.set_mode(&request.mode_id).map_err(refusal));
                responder.respond_with_result(set.map(|()| SetSessionModeResponse::new()))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, responder, _| {
                let thread = server.thread(&request.session_id).inspect(|thread| thread.expect_prompt());
                // By itself, since the turn needs the editor's answers, and must end in good order if the editor goes.
                tokio::spawn(async move {
                    let turn = async { thread?.prompt(&request.prompt).await.map_err(refusal) };
                    _ = responder.respond_with_result(turn.await.map(PromptResponse::new));
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: CloseSessionRequest, responder, _| {
                let thread = server.thread(&request.session_id);
                server.threads.lock().remove(&request.session_id);
                tokio::spawn(async move {
                    let closing = async {
                        thread?.close().await;
                        Ok(CloseSessionResponse::new())
                    };
                    _ = responder.respond_with_result(closing.await);
                });
                Ok(())
            },
            on_receive_request!(),
        )
        .on_receive_notification(
            async |notice: CancelNotification, _| {
                server.thread(&notice.session_id).iter().for_each(|thread| thread.cancel());
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_to(Stdio::new());
    let ended = tokio::select! {
        ended = serving => ended.map(|()| 0),
        code = divvy_settings::stop_signal()? => Ok(code),
    };
    let threads: Vec<_> = server.threads.lock().values().cloned().collect();
    for thread in threads {
        thread.close().await;
    }
    ended.map_err(|error| {
        Error::new(format!("the editor's connection failed: {error}"), "start `divvy acp` from an editor")
    })
}
