//! The order of sources, the trust rule, and files as people save them.
#![allow(clippy::unwrap_used)]

use std::path::PathBuf;

use divvy_engine::EngineError;
use divvy_settings::*;
use divvy_testkit::write_files;
use serde_json::{Value, json};

struct Machine {
    _folder: tempfile::TempDir,
    project: PathBuf,
    home: Home,
}

impl Machine {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = dunce::canonicalize(folder.path()).unwrap();
        write_files(&top, &[&[("project/.git/HEAD", ""), ("project/sub/file", "")], files].concat());
        Self {
            _folder: folder,
            project: top.join("project"),
            home: Home { config: top.join("home"), cache: top.join("cache") },
        }
    }

    /// From a subfolder of the project.
    fn resolve(
        &self,
        flags: &[(&'static str, &str)],
        remembered: Value,
        variables: &[(&str, &str)],
    ) -> Result<Settings, EngineError> {
        let flags = flags.iter().map(|(name, text)| (*name, text.to_string())).collect();
        let variables = variables.iter().map(|(name, text)| (name.to_string(), text.to_string())).collect();
        Settings::resolve(&flags, &remembered, variables, self.home.clone(), &self.project.join("sub"))
    }

    fn plain(&self) -> Result<Settings, EngineError> {
        self.resolve(&[], Value::Null, &[])
    }
}

#[test]
fn each_source_outranks_the_one_below() {
    let machine = Machine::new(&[("home/config.toml", "model = 'user'")]);
    let model = |settings: Result<Settings, _>| settings.unwrap().text("model").unwrap().to_owned();
    machine.home.trust(&machine.project, true).unwrap();
    assert_eq!(model(machine.plain()), "user");
    write_files(&machine.project, &[("divvy.toml", "model = 'toml'")]);
    assert_eq!(model(machine.plain()), "toml");
    write_files(&machine.project, &[(".env", "OPENAI_MODEL=env-file")]);
    assert_eq!(model(machine.plain()), "env-file");
    let variables = [("OPENAI_MODEL", "shared"), ("DIVVY_MODEL", "own")];
    assert_eq!(model(machine.resolve(&[], Value::Null, &variables[..1])), "shared");
    assert_eq!(model(machine.resolve(&[], Value::Null, &variables)), "own");
    assert_eq!(model(machine.resolve(&[], json!({"model": "session"}), &variables)), "session");
    assert_eq!(model(machine.resolve(&[("model", "flag")], json!({"model": "session"}), &variables)), "flag");
}

#[test]
fn an_untrusted_project_can_only_tighten() {
    let toml = "base-url = 'http://other'\ncheck = 'x'\napi-key-command = 'x'\nmax-steps = 5\nmax-stall = 0\nmax-time = '1m'\nprotect = ['a']";
    let machine = Machine::new(&[("project/divvy.toml", toml), ("home/config.toml", "protect = 'b'")]);
    let settings = machine.plain().unwrap();
    assert!(["base-url", "check", "api-key-command"].iter().all(|name| settings.value(name).is_null()));
    assert_eq!(
        (settings.count("max-steps"), settings.count("max-stall"), settings.text("max-time")),
        (Some(5), Some(3), Some("1m"))
    );
    assert_eq!(settings.list("protect"), ["b", "a"]);
    assert!(
        matches!(&settings.notes[..], [note] if note.contains("base-url") && note.contains("divvy trust"))
    );
    machine.home.trust(&machine.project, true).unwrap();
    assert_eq!(machine.plain().unwrap().text("base-url"), Some("http://other"));
}

#[test]
fn files_read_as_people_save_them() {
    let env = "\u{feff}export OPENAI_API_KEY = \"sk-12345678\"\r\nTHEIRS=not for us\r\ndivvy_split='Never' # why\r\n";
    let toml = "\u{feff}Max_Steps = \"7\"\r\nthink = false\r\n[extra]\r\ntop_k = 5\r\n";
    let machine = Machine::new(&[("project/.env", env), ("home/config.toml", toml)]);
    machine.home.trust(&machine.project, true).unwrap();
    let mut settings = machine.plain().unwrap();
    assert_eq!(
        settings.config().remembered,
        json!({"extra": {"top_k": 5}, "think": "off", "split": "never", "max-steps": 7})
    );
    assert_eq!(settings.api_key().unwrap().unwrap(), "sk-12345678");
    assert!(settings.shown().all(|(_, value, _)| !value.to_string().contains("sk-")));
}

#[test]
fn faults_name_their_line_and_their_mend_and_never_a_key() {
    let cases = [
        ("home/config.toml", "\nmax_step = 3", "config.toml:2", "`max-steps`?"),
        ("home/config.toml", "\n\napi-key = sk-secret", "config.toml:3", "name = "),
        ("project/divvy.toml", "max-time = 5", "divvy.toml:1", "90s"),
        ("project/.env", "A=1\nDIVVY_API_KEY='sk-secret", ".env:2", "quotes"),
        ("project/.env", "DIVVY_MODLE=x", ".env:1", "`model`?"),
    ];
    for (path, text, place, mend) in cases {
        let error = Machine::new(&[(path, text)]).plain().err().unwrap();
        assert!(
            error.cause.contains(place) && error.mend.contains(mend) && !error.cause.contains("secret"),
            "{error:?}"
        );
    }
}

#[test]
fn set_keeps_comments_and_stores_all_or_nothing() {
    let machine = Machine::new(&[("home/config.toml", "# mine\nmax_steps = 3 # few\nmodel = 'a'\n")]);
    assert!(machine.home.set(&[("model", "b"), ("parallel", "0")]).is_err());
    assert_eq!(machine.plain().unwrap().text("model"), Some("a"));
    machine.home.set(&[("max-steps", "4"), ("model", ""), ("check", "x"), ("check", "y")]).unwrap();
    let stored = std::fs::read_to_string(machine.home.config_file()).unwrap();
    assert_eq!(stored, "# mine\nmax_steps = 4 # few\ncheck = [\"x\", \"y\"]\n");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&machine.home.config_file().metadata().unwrap()) & 0o077,
        0
    );
}

#[test]
fn a_key_may_come_from_a_command() {
    let key = |command| {
        Machine::new(&[])
            .resolve(&[("api-key-command", command)], Value::Null, &[("OPENAI_API_KEY", "weaker")])
            .unwrap()
            .api_key()
    };
    assert_eq!(key("echo sk-vault").unwrap().unwrap(), "sk-vault");
    assert!(key("echo locked; exit 1").is_err());
}

#[test]
fn no_rule_is_lost_whatever_ends_the_lines() {
    for end in ["\n", "\r\n", "\r"] {
        let machine = Machine::new(&[(
            "home/permissions.txt",
            &format!("allow bash(git *){end}deny bash(curl *){end}"),
        )]);
        assert_eq!(machine.plain().unwrap().list("permissions"), ["allow bash(git *)", "deny bash(curl *)"]);
    }
}
