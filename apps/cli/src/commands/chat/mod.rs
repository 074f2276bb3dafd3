//! The command `chat`: a prompt, and a turn for each request.

mod commit;
mod project;
mod slash;

use std::io::IsTerminal;

use divvy_engine::{ChatInput, ChatMode, Engine, Image, Prompt, Session, Sessions, State, Status};
use divvy_settings::{Models, Settings};

use super::Invocation;
use super::guided::is_command;
use super::picker::Picker;
use super::watch::{Watched, watch};
use crate::Error;
use crate::view::{self, Input, Style, Typed};

struct Chat {
    settings: Settings,
    models: Models,
    engine: Engine,
    mode: ChatMode,
    /// `None` until the first request.
    state: Option<State>,
    input: Input,
    /// The files that go with every request.
    added: Vec<String>,
    /// The output of the user's commands, which goes with the next.
    notes: Vec<String>,
    /// They go with the next request.
    images: Vec<Image>,
    /// Earlier chats, while the next line may be the number of one.
    picker: Option<Picker>,
}

pub(super) async fn chat(invocation: Invocation<'_>) -> Result<u8, Error> {
    let (is_direct, is_once) = (invocation.matches.get_flag("direct"), invocation.matches.get_flag("once"));
    let mode = if is_direct { ChatMode::Direct } else { ChatMode::Foreman };
    let first = match invocation.words() {
        None if is_once && !std::io::stdin().is_terminal() => {
            Some(std::io::read_to_string(std::io::stdin())?)
        }
        None if is_once => {
            return Err(Error::new("--once needs a request", "give one as an argument, or pipe it in"));
        }
        words => words,
    };
    let images = invocation.images()?;
    let mut chat = Chat { images, ..Chat::open(invocation.settings()?, mode).await? };
    match first {
        Some(words) if is_once => chat.say(words).await,
        first => chat.converse(first).await,
    }
}

pub(super) async fn resume(settings: Settings, state: State) -> Result<u8, Error> {
    let mut chat = Chat::open(settings, ChatMode::default()).await?;
    chat.take_up(state);
    chat.converse(None).await
}

impl Chat {
    async fn open(mut settings: Settings, mode: ChatMode) -> Result<Self, Error> {
        settings.set("guided", "off")?;
        let host = &mut view::Terminal::default();
        let models = Models::connect(&mut settings, host).await?;
        let (engine, input) = (models.engine(&mut settings, host)?, Input::new(&settings, slash::names()));
        Ok(Self {
            settings,
            models,
            engine,
            mode,
            state: None,
            input,
            added: Vec::new(),
            notes: Vec::new(),
            images: Vec::new(),
            picker: None,
        })
    }

    fn take_up(&mut self, state: State) {
        self.mode = state.chat.as_ref().map_or(self.mode, |chat| chat.mode);
        self.state = Some(state);
    }

    fn offer_earlier(&mut self) -> bool {
        self.picker =
            Picker::offer(&self.sessions(), &self.settings.workdir(), 1, |state| state.chat.is_some());
        self.picker
            .iter()
            .for_each(|_| view::tell("Type a number to go on with one of these chats, or else a request.\n"));
        self.picker.is_some()
    }

    /// With the settings as they are now.
    fn engine(&self) -> Engine {
        let mut config = self.settings.config();
        config.attended = view::is_attended();
        self.engine.clone().with_config(config)
    }

    fn sessions(&self) -> Sessions {
        Sessions::of(&self.settings.config())
    }

    async fn converse(&mut self, mut first: Option<String>) -> Result<u8, Error> {
        if view::is_attended() {
            view::tell(&self.banner().await);
        }
        if first.is_none() && self.state.is_none() {
            self.offer_earlier();
        }
        loop {
            let typed = match first.take() {
                Some(words) => Typed::Line(words),
                None => tokio::select! {
                    typed = self.input.read("> ", Style::Remembered) => typed,
                    code = divvy_settings::stop_signal()? => return Ok(code),
                },
            };
            let picker = self.picker.take();
            let done = match typed {
                Typed::Line(line)
                    if let Some(state) = picker.as_ref().and_then(|picker| picker.chosen(&line)) =>
                {
                    self.take_up(state.clone());
                    view::tell(&self.banner().await);
                    continue;
                }
                Typed::Line(line) if line.starts_with('!') => self.run(&line[1..]).await,
                Typed::Line(line) if ["/exit", "/quit"].contains(&line.to_lowercase().as_str()) => {
                    return Ok(0);
                }
                Typed::Line(line) if is_command(&line) => self.obey(&line).await,
                Typed::Line(line) if line.is_empty() => continue,
                Typed::Line(line) => self.say(line).await,
                Typed::Interrupt => {
                    view::note("Ctrl-D or /exit ends the chat");
                    continue;
                }
                Typed::End => return Ok(0),
            };
            match done {
                Ok(code) if code > divvy_settings::INTERRUPTED => return Ok(code),
                // A script must not go on as if nothing had happened.
                Ok(divvy_settings::INTERRUPTED) | Err(_) if !view::is_attended() => return done,
                Err(error) => view::print_error(&error),
                Ok(_) => {}
            }
        }
    }

    async fn banner(&self) -> String {
        let window = self
            .models
            .main
            .info()
            .await
            .window
            .map_or("window unknown".to_owned(), |tokens| format!("{tokens} tokens"));
        let (mode, model) =
            (if self.mode == ChatMode::Direct { "direct chat" } else { "chat" }, self.models.main.name());
        let latest = self.state.as_ref().and_then(|state| state.chat.as_ref()?.remembered().last());
        let latest =
            latest.map(|turn| format!("\n\n> {}\n{}", turn.request, turn.answer)).unwrap_or_default();
        let workdir = self.settings.workdir();
        view::clean(&format!(
            "divvy {mode} with {model} ({window})\nin {}\n/help lists the commands.{latest}\n",
            workdir.display()
        ))
    }

    async fn say(&mut self, words: String) -> Result<u8, Error> {
        let mut prompt = Prompt::new(words);
        (prompt.files, prompt.notes, prompt.mode) = (self.added.clone(), self.notes.clone(), Some(self.mode));
        self.turn(ChatInput::Prompt(prompt)).await.inspect(|_| self.notes.clear())
    }

    async fn turn(&mut self, said: ChatInput) -> Result<u8, Error> {
        let (engine, checks) = (self.engine(), self.settings.checks());
        let images =
            if matches!(said, ChatInput::Prompt(_)) { std::mem::take(&mut self.images) } else { Vec::new() };
        let session = match (&self.state, said) {
            (Some(state), said) => engine.continue_chat(&state.session, said, checks)?,
            (None, ChatInput::Prompt(prompt)) => engine.open_chat(None, prompt, checks)?,
            (None, _) => return Err(Error::new("nothing has been said yet", "type a request first")),
        };
        let Watched { code, state, spoken } =
            watch(session.with_images(images), &self.settings, &mut self.input, Session::run).await?;
        let latest = state.chat.as_ref().and_then(|chat| chat.turns.last());
        match state.outcome.as_ref().filter(|_| !self.settings.json()) {
            None => {}
            Some(outcome) if outcome.status != Status::Answered => view::note(&outcome.reason),
            Some(outcome) if !spoken.is_empty() && spoken.trim().ends_with(outcome.answer.trim()) => {}
            // A task's verdict is on the screen by now.
            Some(outcome)
                if view::is_attended()
                    && latest.is_some_and(|turn| {
                        turn.answer == outcome.answer && turn.own_answer().is_empty()
                    }) => {}
            Some(outcome) => view::print(&view::clean(&outcome.answer)),
        }
        self.state = Some(state);
        Ok(code)
    }
}
