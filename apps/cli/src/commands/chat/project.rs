//! What the user does to the project from a chat, with no model: commands, tests, and adding files.

use divvy_verifier::Projects;
use divvy_workspace::Shell;

use super::Chat;
use crate::{Error, view};

/// More do not fit a small model's window.
const MAX_ADDED: usize = 12;

impl Chat {
    /// With the user's own rights, since they typed it.
    fn shell(&self) -> Shell {
        Shell::new(&self.settings.workdir(), self.settings.config().environment)
    }

    /// Its output goes with the next request.
    pub(super) async fn run(&mut self, command: &str) -> Result<u8, Error> {
        let command = Some(command.trim()).filter(|command| !command.is_empty());
        let command =
            command.ok_or_else(|| Error::new("there is no command to run", "type one, as in !git status"))?;
        let shell = self.shell();
        let processes = shell.scope(shell.workspace());
        let output = tokio::select! {
            output = processes.run(command, self.settings.config().check_timeout) => output?,
            code = divvy_settings::stop_signal()? => return Ok(code),
        };
        let ending = match output.exit_code {
            Some(code) => format!("exited with {code}"),
            None if output.timed_out => "ran out of time".to_owned(),
            None => "was killed".to_owned(),
        };
        self.show(&view::clean(&output.text));
        view::note(&format!("it {ending}; the model sees this with your next request"));
        self.notes
            .push(format!("The user ran `{command}`, which {ending}:\n```\n{}\n```", output.text.trim_end()));
        Ok(u8::from(output.exit_code != Some(0)))
    }

    /// The command; else the chat's checks; else the project's.
    pub(super) async fn test(&mut self, command: &str) -> Result<u8, Error> {
        let checks = match self.settings.checks() {
            _ if !command.is_empty() => vec![command.to_owned()],
            checks if checks.is_empty() => {
                Projects::of(&self.settings.config().files()?, &self.shell()).default_checks()
            }
            checks => checks,
        };
        if checks.is_empty() {
            return Err(Error::new("no tests were found here", "name their command, as in /test make check"));
        }
        for check in checks {
            if let code @ 1.. = self.run(&check).await? {
                return Ok(code);
            }
        }
        Ok(0)
    }

    /// Each word is a file or a folder. So is the whole text, which may have spaces.
    pub(super) fn add(&mut self, names: &str) -> Result<String, Error> {
        let (files, mut added) = (self.settings.config().files()?, self.added.clone());
        let is_one = !names.is_empty() && files.exists(names);
        for name in if is_one { vec![names] } else { names.split_whitespace().collect() } {
            let found = files.walk(name.trim_start_matches('@'), None).map_err(|error| {
                Error::new(error.to_string(), "name a file of this project; Tab completes it")
            })?;
            let new: Vec<String> = found
                .filter(|path| !path.ends_with('/') && !added.contains(path))
                .take(MAX_ADDED + 1)
                .collect();
            added.extend(new);
        }
        if added.len() > MAX_ADDED {
            return Err(Error::new(
                format!("that would be over {MAX_ADDED} files"),
                "name fewer, or /drop some",
            ));
        }
        self.added = added;
        Ok(self.listing())
    }

    /// With no names, all.
    pub(super) fn drop_files(&mut self, names: &str) -> String {
        let is_named = |path: &String| {
            let mut all = names.split_whitespace().chain([names]).map(|name| name.trim_start_matches('@'));
            all.any(|name| std::path::Path::new(path).starts_with(name.trim_start_matches("./")))
        };
        self.added.retain(|path| !is_named(path));
        self.listing()
    }

    fn listing(&self) -> String {
        match self.added.is_empty() {
            true => "No file is added. The model finds what it needs.".to_owned(),
            false => format!("The model sees these with each request: {}", self.added.join(", ")),
        }
    }
}
