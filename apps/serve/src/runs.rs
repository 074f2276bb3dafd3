//! The sessions that this server runs.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use divvy_engine::{ChatMode, Command, Controller, Engine, EngineError, Event, Prompt, Record, Session};
use divvy_settings::{Host, Models, Settings};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::broadcast;

use crate::App;
use crate::problem::{Problem, blocking};

const TEXTS_KEPT: usize = 4_096;
const CLEARING_UP: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

/// What the page may choose. It has no `Debug`, since it may hold a key.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Choices {
    pub(crate) goal: String,
    pub(crate) checks: Vec<String>,
    base_url: String,
    model: String,
    api_key: String,
    budget_tokens: Option<u64>,
    max_cost: Option<f64>,
    approve: String,
    guided: Option<bool>,
    /// Makes it a chat, or changes the mode of one.
    chat: Option<ChatMode>,
    /// By the numbers that they were given when they were sent.
    images: Vec<u64>,
}

impl Choices {
    /// The goal as a chat's turn, if a mode is chosen or the session `is_chat`.
    pub(crate) fn prompt(&mut self, is_chat: bool) -> Option<Prompt> {
        let mut prompt = (is_chat || self.chat.is_some()).then(|| Prompt::new(&self.goal))?;
        (prompt.mode, self.guided) = (self.chat, Some(false));
        Some(prompt)
    }

    /// What was chosen for a session outlasts the server's flags. A key goes to no other address.
    fn after(mut self, earlier: Self) -> Self {
        let keep = |new: &mut String, old: String| {
            *new = Some(new.clone()).filter(|new| !new.trim().is_empty()).unwrap_or(old)
        };
        if self.base_url.is_empty() {
            keep(&mut self.api_key, earlier.api_key);
        }
        keep(&mut self.model, earlier.model);
        Self {
            budget_tokens: self.budget_tokens.or(earlier.budget_tokens),
            max_cost: self.max_cost.or(earlier.max_cost),
            ..self
        }
    }

    pub(crate) fn settings(&self, app: &App, remembered: &Value) -> Result<Settings, EngineError> {
        let (typed, mut remembered) = (bare(&self.base_url), remembered.clone());
        let is_configured =
            app.sources.settings(&Value::Null)?.base_url().is_some_and(|own| bare(own) == typed);
        if let Some(fields) = remembered.as_object_mut().filter(|_| is_configured) {
            fields.remove("base-url");
        }
        let mut settings = app.sources.settings(&remembered)?;
        // The server's flags are for new sessions. One that goes on keeps its own model, at its own address.
        let is_outranked = |own: &&str| settings.base_url().map(bare) != Some(bare(own));
        let own = Settings::keyless_url(&remembered).or(remembered["base-url"].as_str().filter(is_outranked));
        if let Some(url) = Some(typed).filter(|typed| !typed.is_empty() && !is_configured).or(own) {
            settings.use_keyless_url(url)?;
        }
        remembered["model"].as_str().map(|model| settings.set("model", model)).transpose()?;
        let chosen = [
            ("model", Some(self.model.clone())),
            ("api-key", Some(self.api_key.clone())),
            ("approve", Some(self.approve.clone())),
            ("budget-tokens", self.budget_tokens.map(|tokens| tokens.to_string())),
            ("max-cost", self.max_cost.map(|cost| cost.to_string())),
            ("guided", self.guided.map(|is_on| is_on.to_string())),
        ];
        let mut given = chosen
            .into_iter()
            .filter_map(|(name, text)| Some((name, text.filter(|text| !text.trim().is_empty())?)));
        given.try_for_each(|(name, text)| settings.set(name, &text))?;
        Ok(settings)
    }
}

fn bare(url: &str) -> &str {
    url.trim().trim_end_matches('/')
}

pub(crate) struct Runs {
    /// By session: the number of the run's first event, and its controller.
    running: Mutex<HashMap<String, (u64, Controller)>>,
    /// By session: what was typed for it, its key too.
    chosen: Mutex<HashMap<String, Choices>>,
    /// By session: what ended its last run without a result.
    pub(crate) errors: Mutex<HashMap<String, EngineError>>,
    texts: broadcast::Sender<(String, Record)>,
    /// By session: the latest of those from its present run, for a page that is opened late.
    recent: Mutex<HashMap<String, VecDeque<Record>>>,
}

impl Default for Runs {
    fn default() -> Self {
        Self {
            running: Mutex::default(),
            chosen: Mutex::default(),
            errors: Mutex::default(),
            texts: broadcast::Sender::new(TEXTS_KEPT),
            recent: Mutex::default(),
        }
    }
}

impl Runs {
    pub(crate) fn controller(&self, id: &str) -> Option<Controller> {
        self.running.lock().get(id).map(|(_, controller)| controller.clone())
    }

    fn begin(&self, id: &str, first_event: u64, controller: Controller) {
        let mut running = self.running.lock();
        self.errors.lock().remove(id);
        self.recent.lock().remove(id);
        running.insert(id.to_owned(), (first_event, controller));
    }

    /// The workspace is free before this, so the session's next run may have begun.
    fn end(&self, id: &str, first_event: u64, error: Option<EngineError>) {
        let mut running = self.running.lock();
        if running.get(id).is_none_or(|(latest, _)| *latest == first_event) {
            self.errors.lock().extend(error.map(|error| (id.to_owned(), error)));
            self.recent.lock().remove(id);
            running.remove(id);
        }
    }

    /// The events that are not stored: a session's recent ones, and all that follow.
    pub(crate) fn listen(&self, id: &str) -> (Vec<Record>, broadcast::Receiver<(String, Record)>) {
        let recent = self.recent.lock();
        (recent.get(id).into_iter().flatten().cloned().collect(), self.texts.subscribe())
    }

    fn publish(&self, id: &str, record: Record) {
        let mut recent = self.recent.lock();
        let own = recent.entry(id.to_owned()).or_default();
        own.drain(..own.len().saturating_sub(TEXTS_KEPT));
        own.push_back(record.clone());
        _ = self.texts.send((id.to_owned(), record));
    }

    /// A run that has given its result still clears up for a moment. This waits for that, but not for a run that follows it.
    pub(crate) async fn cleared_up(&self, id: &str) {
        let ended = async {
            while self.controller(id).is_some() {
                tokio::time::sleep(POLL).await;
            }
        };
        _ = tokio::time::timeout(CLEARING_UP, ended).await;
    }

    pub(crate) async fn interrupt_all(&self) {
        while !self.running.lock().is_empty() {
            self.running.lock().values().for_each(|(_, controller)| controller.send(Command::Interrupt));
            tokio::time::sleep(POLL).await;
        }
    }
}

struct Unattended;

impl Host for Unattended {
    fn note(&mut self, _: &str) {}

    fn progress(&mut self, _: &str, _: u64, _: u64) {}

    fn confirm(&mut self, _: &str) -> bool {
        false
    }

    fn command_with(&self, _: &str) -> String {
        "type `builtin` as the model, for one that divvy downloads and runs itself".to_owned()
    }
}

/// Starts a session, or resumes the one with this id. Gives its id once it is under way.
pub(crate) async fn launch(
    app: Arc<App>,
    id: Option<String>,
    choices: Choices,
    open: impl FnOnce(&Engine) -> Result<Session, EngineError> + Send + 'static,
) -> Result<String, Problem> {
    let choices =
        choices.after(id.as_ref().and_then(|id| app.runs.chosen.lock().get(id).cloned()).unwrap_or_default());
    let images = app.images.find(&choices.images)?;
    let (chosen, known, own) = (choices.clone(), id.clone(), app.clone());
    let session = blocking(move || {
        let remembered = known.map(|id| own.sessions.state(&own.sessions.find_own(&id)?)).transpose()?;
        let mut settings = choices.settings(&own, &remembered.unwrap_or_default().settings)?;
        let models =
            tokio::runtime::Handle::current().block_on(Models::connect(&mut settings, &mut Unattended))?;
        let (engine, mut config) = (models.engine(&mut settings, &mut Unattended)?, settings.config());
        config.attended = true;
        open(&engine.with_config(config)).map_err(|error| Problem(StatusCode::CONFLICT, error))
    });
    let session = session.await?.with_images(images);
    let (named, name) = tokio::sync::oneshot::channel();
    // By itself, so that a request that is dropped leaves no session that nobody could stop.
    tokio::spawn(async move {
        let (mut events, controller, mut named) = (session.events(), session.controller(), Some(named));
        let (mut id, mut first_event) = (id.unwrap_or_default(), 0);
        let relay = async {
            while let Some(record) = events.next().await {
                if let Event::Started { session, .. } = &record.event {
                    id.clone_from(session);
                }
                if let Some(named) = named.take() {
                    first_event = record.seq;
                    app.runs.chosen.lock().insert(id.clone(), chosen.clone());
                    app.runs.begin(&id, first_event, controller.clone());
                    _ = named.send(id.clone());
                }
                if !record.event.is_stored() {
                    app.runs.publish(&id, record);
                }
            }
        };
        let (ended, ()) = tokio::join!(session.run(), relay);
        app.runs.end(&id, first_event, ended.err());
    });
    let unwritten = |_| {
        Problem::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the session could not be written",
            "check the free space",
        )
    };
    name.await.map_err(unwritten)
}

#[test]
fn a_run_that_clears_up_late_leaves_the_next_one_within_reach() {
    let runs = Runs::default();
    runs.begin("s", 1, Controller::default());
    runs.begin("s", 9, Controller::default());
    runs.end("s", 1, Some(EngineError::new("old", "")));
    assert!(runs.controller("s").is_some() && runs.errors.lock().is_empty());
    runs.end("s", 9, None);
    assert!(runs.controller("s").is_none());
}
