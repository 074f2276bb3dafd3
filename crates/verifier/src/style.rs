//! The linters, type checkers and formatters that a project has set up. Each is one row.

use std::io;
use std::time::Duration;

use divvy_workspace::{Files, Processes, Shell};
use itertools::Itertools;

use crate::scratch::scratch_folder;

const FORMATTING: Duration = Duration::from_secs(30);
const PYTHON: &[&str] = &[".py", ".pyi"];
const SCRIPTS: &[&str] = &[".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"];
const HOOKS: &str = ".pre-commit-config.yaml";

struct Tool {
    program: &'static str,
    /// Any one shows that it is set up: the start of a file's name at the root, and text that the file holds.
    signs: &'static [(&'static str, &'static str)],
    endings: &'static [&'static str],
    /// A formatter reads its input and prints it. `{path}` and `{edition}` are filled in.
    arguments: &'static str,
}

/// Of the rows for one program, the first that is set up counts.
const LINTERS: &[Tool] = &[
    Tool {
        program: "ruff",
        signs: &[("ruff.toml", ""), (".ruff.toml", ""), ("pyproject.toml", "[tool.ruff")],
        endings: PYTHON,
        arguments: "check --no-fix --output-format concise",
    },
    Tool {
        program: "flake8",
        signs: &[(".flake8", ""), ("setup.cfg", "[flake8]"), ("tox.ini", "[flake8]")],
        endings: PYTHON,
        arguments: "--extend-exclude .venv,venv",
    },
    Tool {
        program: "mypy",
        signs: &[
            ("mypy.ini", "\nfiles"),
            (".mypy.ini", "\nfiles"),
            ("pyproject.toml", "[tool.mypy]\nfiles"),
            ("setup.cfg", "[mypy]\nfiles"),
        ],
        endings: PYTHON,
        arguments: "--no-pretty",
    },
    Tool {
        program: "mypy",
        signs: &[
            ("mypy.ini", ""),
            (".mypy.ini", ""),
            ("pyproject.toml", "[tool.mypy]"),
            ("setup.cfg", "[mypy]"),
        ],
        endings: PYTHON,
        arguments: "--no-pretty .",
    },
    Tool {
        program: "pyright",
        signs: &[("pyrightconfig.json", ""), ("pyproject.toml", "[tool.pyright]")],
        endings: PYTHON,
        arguments: "--level error",
    },
    Tool {
        program: "eslint",
        signs: &[("eslint.config.", ""), (".eslintrc", ""), ("package.json", "\"eslintConfig\"")],
        endings: SCRIPTS,
        arguments: "--quiet .",
    },
    Tool { program: "golangci-lint", signs: &[(".golangci.", "")], endings: &[".go"], arguments: "run" },
    Tool {
        program: "cargo",
        signs: &[("clippy.toml", ""), (".clippy.toml", ""), ("Cargo.toml", "lints.clippy]")],
        endings: &[".rs"],
        arguments: "clippy --workspace --message-format short",
    },
];

/// The first that is set up formats a file.
const FORMATTERS: &[Tool] = &[
    Tool {
        program: "black",
        signs: &[("pyproject.toml", "[tool.black]"), (HOOKS, "id: black")],
        endings: PYTHON,
        arguments: "-q --stdin-filename {path} -",
    },
    Tool {
        program: "ruff",
        signs: &[
            ("pyproject.toml", "[tool.ruff.format]"),
            ("ruff.toml", "[format]"),
            (".ruff.toml", "[format]"),
            (HOOKS, "id: ruff-format"),
        ],
        endings: PYTHON,
        arguments: "format --stdin-filename {path}",
    },
    Tool {
        program: "prettier",
        signs: &[(".prettierrc", ""), ("prettier.config.", ""), ("package.json", "\"prettier\": {")],
        endings: SCRIPTS,
        arguments: "--stdin-filepath {path}",
    },
    Tool {
        program: "biome",
        signs: &[("biome.json", "")],
        endings: SCRIPTS,
        arguments: "format --stdin-file-path {path}",
    },
    Tool { program: "gofmt", signs: &[("go.mod", "")], endings: &[".go"], arguments: "" },
    Tool {
        program: "rustfmt",
        signs: &[("rustfmt.toml", ""), (".rustfmt.toml", "")],
        endings: &[".rs"],
        arguments: "--edition {edition}",
    },
];

impl Tool {
    fn reads(&self, path: &str) -> bool {
        self.endings.iter().any(|ending| path.ends_with(ending))
    }

    /// `None` unless it is set up and installed.
    fn command(&self, files: &Files, shell: &Shell) -> Option<String> {
        let names =
            files.root().read_dir().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        let holds =
            |name: &str, text| files.read_text(name).is_ok_and(|own| own.replace('\r', "").contains(text));
        names.into_iter().find(|name| {
            self.signs.iter().any(|(start, text)| name.starts_with(start) && holds(name, text))
        })?;
        let own =
            Some(format!("node_modules/.bin/{}", self.program)).filter(|own| files.root().join(own).exists());
        let program = own.or_else(|| shell.find(self.program).map(|_| self.program.to_owned()))?;
        Some(format!("{program} {}", self.arguments)).filter(|_| shell.is_posix())
    }
}

/// Their commands. With `paths`, only of those that read one of them.
pub fn linters(files: &Files, shell: &Shell, paths: Option<&[String]>) -> Vec<String> {
    let wanted =
        LINTERS.iter().filter(|tool| paths.is_none_or(|paths| paths.iter().any(|path| tool.reads(path))));
    let found = wanted.filter_map(|tool| Some((tool.program, tool.command(files, shell)?)));
    found.unique_by(|(program, _)| *program).map(|(_, command)| command).collect()
}

/// A file's `new` content as the project's formatter writes it, if that differs.
/// A file that was not formatted before stays as it is, since its diff would drown the change.
pub async fn formatted(
    processes: &Processes,
    files: &Files,
    path: &str,
    (old, new): (&[u8], &[u8]),
) -> io::Result<Option<Vec<u8>>> {
    let mut tools = FORMATTERS.iter().filter(|tool| tool.reads(path));
    let Some(command) = tools.find_map(|tool| tool.command(files, processes.shell())) else {
        return Ok(None);
    };
    let manifest = files.read_text("Cargo.toml").unwrap_or_default();
    let edition =
        ["2024", "2018", "2015"].into_iter().find(|year| manifest.contains(&format!("edition = \"{year}\"")));
    let quoted = |text: &str| shlex::try_quote(text).map(String::from).map_err(io::Error::other);
    let command = command
        .replace("{edition}", edition.unwrap_or("2021"))
        .replace("{path}", &quoted(&format!("./{path}"))?);
    let folder = scratch_folder(processes)?;
    let [input, output] = ["in", "out"].map(|name| folder.path().join(name));
    let command =
        format!("{command} <{} >{}", quoted(&input.to_string_lossy())?, quoted(&output.to_string_lossy())?);
    let format = async |content: &[u8]| {
        std::fs::write(&input, content)?;
        let has_run = processes.run(&command, FORMATTING).await?.exit_code == Some(0);
        io::Result::Ok(std::fs::read(&output).ok().filter(|text| has_run && !text.is_empty()))
    };
    let Some(tidy) = format(new).await?.filter(|tidy| tidy != new) else { return Ok(None) };
    Ok((old.is_empty() || format(old).await?.as_deref() == Some(old)).then_some(tidy))
}
