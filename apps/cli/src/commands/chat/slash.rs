//! A chat's commands.

use divvy_engine::{ChatInput, ChatMode, State};
use divvy_settings::Models;

use super::Chat;
use crate::Error;
use crate::view::{self, requests};

const COMMANDS: &[(&str, &str)] = &[
    ("/help", "These commands"),
    ("/add PATH", "Show the model a file with each request; @PATH does so once"),
    ("/drop [PATH]", "Stop showing it, or all of them"),
    ("/run CMD", "Or !CMD. Run a command; its output goes with your next request"),
    ("/test [CMD]", "The same for the checks"),
    ("/commit [MESSAGE]", "Commit the files that this chat, or the run before it, has changed"),
    ("/direct", "Go on with one agent and one conversation"),
    ("/foreman", "Go on with a foreman, whose tasks are checked"),
    ("/resume", "List earlier chats, to go on with one"),
    ("/status", "The model, the session and the latest task"),
    ("/usage", "Tokens and cost, by model and by role"),
    ("/context", "How full the window is"),
    ("/model [NAME]", "List the models, or go on with another"),
    ("/tools", "The tools, and why any is unavailable"),
    ("/skills", "The skills"),
    ("/compact", "Summarise the conversation now"),
    ("/perm", "The rules, and what you have allowed in this session"),
    ("/allow RULE", "Save a rule, such as: /allow bash(cargo *)"),
    ("/deny RULE", "Such as: /deny write_file(*.lock)"),
    ("/diff [N]", "What this chat has changed, or what attempt N has kept aside"),
    ("/apply [N]", "Put a change that was kept aside into the workspace"),
    ("/undo", "Take back the latest turn's changes"),
    ("/clear", "Forget the conversation"),
    ("/exit", "Or Ctrl-D. `divvy resume` comes back."),
];
const DESCRIBED: usize = 60;

pub(super) fn names() -> Vec<&'static str> {
    COMMANDS.iter().filter_map(|(usage, _)| usage.split(' ').next()).collect()
}

/// Says `if_none` for no rows.
fn table<'a>(rows: impl Iterator<Item = (&'a str, String)>, if_none: &str) -> String {
    let rows: String = rows.map(|(name, text)| format!("{name:<18} {text}\n")).collect();
    if rows.is_empty() { if_none.to_owned() } else { rows }
}

impl Chat {
    /// Gives the exit code that it would have as a command of its own.
    pub(super) async fn obey(&mut self, line: &str) -> Result<u8, Error> {
        let (name, rest) =
            line.split_once(char::is_whitespace).map_or((line, ""), |(name, rest)| (name, rest.trim()));
        let (name, state) = (name.to_lowercase(), self.state.clone().unwrap_or_default());
        let text = match name.as_str() {
            "/compact" => return self.turn(ChatInput::Compact).await,
            "/run" => return self.run(rest).await,
            "/test" => return self.test(rest).await,
            "/add" => view::clean(&self.add(rest)?),
            "/drop" => view::clean(&self.drop_files(rest)),
            "/commit" => view::clean(&self.commit(&state, rest)?),
            "/direct" => self.switch(ChatMode::Direct, "one agent, which edits your files itself"),
            "/foreman" => {
                self.switch(ChatMode::Foreman, "a foreman, whose tasks are checked before they merge")
            }
            "/resume" if self.offer_earlier() => return Ok(0),
            "/resume" => "There is no chat to choose here.".to_owned(),
            "/undo" => return self.turn(ChatInput::Undo).await,
            "/clear" if self.state.is_none() => "Nothing has been said yet.".to_owned(),
            "/clear" => return self.turn(ChatInput::Clear).await,
            "/help" => table(COMMANDS.iter().map(|(usage, about)| (*usage, about.to_string())), ""),
            "/status" => self.status(&state).await,
            "/usage" => view::usage_by_role(&state),
            "/context" => view::clean(&self.context(&state).await),
            "/model" => view::clean(&self.model(rest).await?),
            "/tools" | "/skills" => view::clean(&self.inventory(name == "/tools").await?),
            "/perm" => view::clean(&self.permissions(&state)),
            "/allow" | "/deny" => view::clean(&self.add_rule(&format!("{} {rest}", &name[1..]))?),
            "/apply" | "/diff" if self.state.is_none() => "Nothing has been changed.".to_owned(),
            "/apply" => {
                let kept = self.sessions().apply(
                    &state.session,
                    view::attempt_number(rest)?,
                    &self.settings.workdir(),
                )?;
                self.state = Some(self.sessions().state(&state.session)?);
                view::clean(&format!("{} /undo takes it back.", view::applied(&kept)))
            }
            "/diff" if let Some(attempt) = view::attempt_number(rest)? => {
                requests::diff(&self.sessions().diff_of_attempt(&state.session, attempt)?)
            }
            "/diff" if state.net_changes().is_empty() => "Nothing has been changed.".to_owned(),
            "/diff" => requests::diff(&self.sessions().diff(&state.session)?),
            _ => {
                let near = names().into_iter().min_by_key(|known| strsim::damerau_levenshtein(known, &name));
                let mend = format!("did you mean {}? /help lists them", near.unwrap_or_default());
                return Err(Error::new(format!("there is no command {name}"), mend));
            }
        };
        self.show(&text);
        Ok(0)
    }

    pub(super) fn show(&self, text: &str) {
        if self.settings.json() { view::tell(text) } else { view::print(text) }
    }

    fn switch(&mut self, mode: ChatMode, what: &str) -> String {
        self.mode = mode;
        format!("Going on with {what}.")
    }

    async fn status(&self, state: &State) -> String {
        let turns = state.chat.as_ref().map_or(0, |chat| chat.turns.len());
        let changed: Vec<String> = state.net_changes().into_iter().map(|change| change.path).collect();
        let rows = [
            ("model", self.models.identity()),
            ("workspace", self.settings.workdir().display().to_string()),
            ("session", format!("{} ({})", state.session, view::counted(turns as u64, "turn"))),
            ("context", self.context(state).await),
            ("changed", if changed.is_empty() { "nothing".to_owned() } else { changed.join(", ") }),
        ];
        let tree = if state.tree[0].is_leaf() { Vec::new() } else { view::tree(state) };
        view::clean(&table(rows.into_iter(), "")) + &tree.join("\n")
    }

    async fn context(&self, state: &State) -> String {
        let used = state.chat.as_ref().map_or(0, |chat| chat.prompt_tokens);
        if used == 0 {
            return "no conversation is in the window".to_owned();
        }
        let share = self
            .models
            .main
            .info()
            .await
            .window
            .map(|window| format!(" of {window} ({}%)", 100 * used / u64::from(window.max(1))));
        let growth =
            if self.mode == ChatMode::Direct { "" } else { "; it holds notes of the last eight turns" };
        format!("the latest prompt had {used} tokens{}{growth}", share.unwrap_or_default())
    }

    async fn model(&mut self, name: &str) -> Result<String, Error> {
        let offered = match &self.models.endpoint {
            Some(endpoint) => endpoint.models().await.unwrap_or_default(),
            None => Vec::new(),
        };
        if name.is_empty() {
            return Ok(format!("This is {}.\n{}", self.models.identity(), offered.join("\n")));
        }
        let is_offered =
            offered.iter().any(|model| model == name || model.trim_end_matches(":latest") == name);
        if !offered.is_empty() && !is_offered && !name.starts_with(divvy_settings::BUILTIN) {
            return Err(Error::new(format!("the server has no model `{name}`"), "/model lists them"));
        }
        let (mut settings, host) = (self.settings.clone(), &mut view::Terminal::default());
        settings.set("model", name)?;
        let models = Models::connect(&mut settings, host).await?;
        self.engine = models.engine(&mut settings, host)?;
        (self.settings, self.models) = (settings, models);
        Ok(format!("Going on with {}.", self.models.identity()))
    }

    async fn inventory(&self, of_tools: bool) -> Result<String, Error> {
        let inventory = self.engine().inventory().await?;
        inventory.warnings.iter().for_each(|warning| view::note(warning));
        let short = |text: &str| {
            console::truncate_str(text.lines().next().unwrap_or_default(), DESCRIBED, "…").into_owned()
        };
        let tools = inventory.tools.iter().map(|(spec, lack)| {
            (
                spec.name.as_str(),
                lack.as_ref().map_or_else(|| short(&spec.description), |why| format!("unavailable: {why}")),
            )
        });
        let skills = inventory.skills.iter().map(|(name, about)| (name.as_str(), short(about)));
        Ok(if of_tools {
            table(tools, "")
        } else {
            table(skills, "There are none. They go in ~/.agents/skills.")
        })
    }

    fn permissions(&self, state: &State) -> String {
        let rules = self.settings.permissions().into_iter().map(|rule| ("rule", rule));
        let granted = state.granted.iter().map(|scope| ("in this session", scope.clone()));
        let all = self.settings.yolo().then(|| ("--yolo", "all that no rule denies".to_owned()));
        table(rules.chain(granted).chain(all), "There are no rules. /allow and /deny add some.")
    }

    fn add_rule(&mut self, rule: &str) -> Result<String, Error> {
        self.settings.home.add_rule(rule)?;
        self.settings.set("permissions", rule)?;
        Ok(format!("Saved `{rule}` in {}.", self.settings.home.rules_file().display()))
    }
}
