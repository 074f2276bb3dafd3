//! Each command turns its arguments into calls of the engine, and gives an exit code.

mod chat;
mod config;
mod doctor;
mod guided;
mod inspect;
#[cfg(feature = "builtin")]
mod models;
mod picker;
mod watch;
mod wizard;
mod work;

use std::fs::File;
use std::io::Read;

use clap::ArgMatches;
use divvy_engine::{Image, Sessions};
use divvy_settings::{Flags, Settings, Source, Sources, flags_of};
use itertools::Itertools;
use serde_json::Value;

use crate::{Error, grammar, view};

pub(crate) async fn dispatch(matches: &ArgMatches) -> Result<u8, Error> {
    let Some((name, matches)) = matches.subcommand() else { return Ok(crate::USAGE) };
    if let Ok(Some(&shell)) = matches.try_get_one::<clap_complete::Shell>("shell") {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut grammar::command(), "divvy", &mut script);
        view::print_raw(&String::from_utf8_lossy(&script));
        return Ok(0);
    }
    let invocation = Invocation { matches, flags: flags_of(matches) };
    crate::logging::start(invocation.flags.iter().filter(|(name, _)| *name == "verbose").count())?;
    match name {
        "run" => work::run(&invocation).await,
        "plan" => work::plan(&invocation).await,
        "ask" => work::ask(&invocation).await,
        "chat" => chat::chat(invocation).await,
        "serve" => divvy_serve::serve(matches).await,
        "acp" => crate::acp::serve(Sources::of_process(invocation.flags)?).await,
        "resume" => work::resume(invocation).await,
        "doctor" => doctor::doctor(invocation.settings()?).await,
        "config" => config::config(&invocation).await,
        #[cfg(feature = "builtin")]
        "models" => models::models(&invocation),
        "trust" => config::trust(&invocation),
        _ => inspect::inspect(name, invocation),
    }
}

struct Invocation<'a> {
    matches: &'a ArgMatches,
    flags: Flags,
}

impl Invocation<'_> {
    fn resolve(&self, remembered: &Value) -> Result<Settings, Error> {
        let settings = Sources::of_process(self.flags.clone())?.settings(remembered)?;
        view::set_color(settings.color());
        Ok(settings)
    }

    fn settings_of_session(&self, remembered: &Value) -> Result<Settings, Error> {
        self.resolve(remembered).inspect(|settings| settings.notes.iter().for_each(|note| view::note(note)))
    }

    fn settings(&self) -> Result<Settings, Error> {
        self.settings_of_session(&Value::Null)
    }

    /// From a subfolder, the sessions are those of the nearest folder above that has some.
    fn sessions(&mut self) -> Result<(Sessions, Settings), Error> {
        let settings = self.resolve(&Value::Null)?;
        let is_open =
            settings.source("workdir") == Some(&Source::Default) && settings.source("datadir").is_none();
        let workdir = settings.workdir();
        let owner =
            workdir.ancestors().find(|folder| folder.join(".divvy").is_dir() || folder.join(".git").exists());
        if let Some(owner) = owner.filter(|owner| is_open && owner.join(".divvy").is_dir()) {
            self.flags.push(("workdir", owner.to_string_lossy().into_owned()));
        }
        let settings = self.resolve(&Value::Null)?;
        Ok((Sessions::of(&settings.config()), settings))
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.matches.try_get_one::<String>(name).ok()?.map(String::as_str)
    }

    fn images(&self) -> Result<Vec<Image>, Error> {
        let read = |path: &String| {
            let refusal = |why: String| {
                Error::new(
                    format!("{path} {why}"),
                    "give --image a PNG, JPEG, GIF or WebP file of up to 5 MiB",
                )
            };
            let mut bytes = Vec::new();
            let read = File::open(path).and_then(|file| file.take(Image::READ_BYTES).read_to_end(&mut bytes));
            read.map_err(|error| refusal(format!("cannot be read: {error}")))?;
            Image::new(&bytes).map_err(|error| refusal(error.to_string()))
        };
        self.matches.get_many::<String>("image").into_iter().flatten().map(read).collect()
    }

    fn words(&self) -> Option<String> {
        Some(self.matches.get_many::<String>("words")?.cloned().join(" "))
    }
}
