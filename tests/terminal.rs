//! divvy in a real pseudo-terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use divvy_testkit::ScriptedServer;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::harness::Project;

pub(crate) const CTRL_C: &str = "\x03";
pub(crate) const CTRL_D: &str = "\x04";

pub(crate) struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    printed: Arc<Mutex<Vec<u8>>>,
    /// How much of that has been expected so far.
    seen: usize,
    master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub(crate) fn open(project: &Project, server: &ScriptedServer, arguments: &[&str]) -> Self {
        let mut plain = project.command(&[arguments, &["--base-url", &server.url()]].concat());
        plain.env("TERM", "xterm").env("EDITOR", "sed -i s/BEFORE/AFTER/");
        let mut command = CommandBuilder::new(plain.get_program());
        command.env_clear();
        plain.get_envs().for_each(|(name, value)| command.env(name, value.unwrap_or_default()));
        command.args(plain.get_args());
        command.cwd(&project.root);
        let pair = native_pty_system().openpty(PtySize { cols: 40, ..PtySize::default() }).unwrap();
        let (mut screen, printed) =
            (pair.master.try_clone_reader().unwrap(), Arc::<Mutex<Vec<u8>>>::default());
        let shared = printed.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                shared.lock().unwrap().extend(&buffer[..length]);
            }
        });
        let (child, keyboard) =
            (pair.slave.spawn_command(command).unwrap(), pair.master.take_writer().unwrap());
        Self { child, keyboard, printed, seen: 0, master: pair.master }
    }

    /// Waits for these words, after all that was expected before.
    #[track_caller]
    pub(crate) fn expect(&mut self, words: &str) -> &mut Self {
        let started = Instant::now();
        loop {
            let printed = self.printed.lock().unwrap().clone();
            if let Some(at) =
                printed[self.seen..].windows(words.len()).position(|part| part == words.as_bytes())
            {
                self.seen += at + words.len();
                return self;
            }
            let text = String::from_utf8_lossy(&printed);
            assert!(
                started.elapsed() < Duration::from_secs(60),
                "no `{words}` in\n{}",
                console::strip_ansi_codes(&text)
            );
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub(crate) fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub(crate) fn answer(&mut self, prompt: &str, line: &str) -> &mut Self {
        self.expect(prompt).press(line).press("\r")
    }

    #[track_caller]
    pub(crate) fn exits(&mut self, code: u32) {
        let child = Mutex::new(&mut self.child);
        crate::harness::wait_until(|| child.lock().unwrap().try_wait().unwrap().is_some());
        assert_eq!(
            self.child.wait().unwrap().exit_code(),
            code,
            "{}",
            String::from_utf8_lossy(&self.printed.lock().unwrap())
        );
        let modes = format!("{:?}", self.master.get_termios().unwrap().local_flags);
        assert!(modes.contains("ICANON"), "the terminal is left raw: {modes}");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
    }
}

#[test]
fn a_signal_at_the_prompt_restores_the_terminal() {
    let (project, server) = (Project::new(&[]), crate::harness::obedient());
    let mut terminal = Terminal::open(&project, &server, &["chat"]);
    terminal.expect("> ").press("half a li").expect("li");
    project.sh(&format!("kill {}", terminal.child.process_id().unwrap()));
    terminal.exits(143);
}
