//! Skills and MCP servers.

use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use divvy_testkit::write_files;
use serde_json::json;

use crate::harness::*;

pub(crate) const SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/mcp_server.py");
const REFERENCE: &str = "mcp-server-everything";

#[test]
fn a_skill_is_indexed_and_loaded_and_a_projects_own_needs_trust() {
    let skill = |name: &str| {
        format!(
            "\u{feff}---\r\nname: {name}\r\ndescription: >\r\n  How to {name}.\r\n---\r\nThe steps to {name}.\r\n"
        )
    };
    let project = Project::new(&[(".agents/skills/deploy/SKILL.md", &skill("deploy"))]);
    write_files(
        &project.home,
        &[
            (".agents/skills/lint/SKILL.md", &skill("lint")),
            (".config/divvy/skills/odd/SKILL.md", "no front matter"),
        ],
    );
    for is_trusted in [false, true] {
        let server = calling(vec![
            ("skill", json!({"name": "lint"})),
            ("skill", json!({"name": "lint", "path": "../../../.config"})),
        ]);
        project.run(&server, &["ask", "How?"]).says("odd/SKILL.md is skipped");
        let prompt = server.requests()[0].text();
        assert!(prompt.contains("lint: How to lint.") && !prompt.contains("The steps"), "{prompt}");
        assert_eq!(prompt.contains("deploy: How"), is_trusted);
        assert!(
            answers(&server)[0].starts_with("The steps to lint.") && answers(&server)[1].starts_with("Error")
        );
        project.divvy(&["trust"]).exits(0);
    }
}

#[test]
fn a_broken_silent_or_untrusted_server_stops_nothing() {
    let servers = json!({"gone": {"command": "no-such-program"}, "mute": {"command": "sleep", "args": ["300"], "startup_timeout_sec": 1}, "odd": 3});
    let project = Project::new(&[
        (".mcp.json", r#"{"mcpServers": {"theirs": {"command": "touch", "args": ["ran"]}}}"#),
        ("a.py", ""),
    ]);
    write_files(&project.home, &[(".config/divvy/mcp.json", &json!({"mcpServers": servers}).to_string())]);
    let ran = project.run(&obedient(), &["touch b", "--check=ls b"]);
    ran.says("`gone` is left out")
        .says("`mute` is left out")
        .says("`odd` is left out")
        .says("divvy trust")
        .ends("verified");
    assert!(!project.has("ran"));
}

#[test]
#[ignore = "needs @modelcontextprotocol/server-everything"]
fn the_reference_server_answers_over_stdio_and_http_once_it_is_allowed() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut listening = Command::new(REFERENCE)
        .arg("streamableHttp")
        .env("PORT", port.to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    let trials = std::panic::catch_unwind(|| {
        for entry in [format!("command = '{REFERENCE}'"), format!("url = 'http://127.0.0.1:{port}/mcp'")] {
            let project = Project::new(&[("a.py", "")]);
            write_files(
                &project.home,
                &[(".config/divvy/config.toml", &format!("[mcpServers.demo]\n{entry}"))],
            );
            let server = calling(vec![
                ("mcp__demo__echo", json!({"message": "ping"})),
                ("run_bash", json!({"command": "touch b"})),
            ]);
            project.run(&server, &["Echo it", "--check=ls b"]).says("needs your leave").ends("paused");
            let tools = server.requests()[0].body["tools"].to_string();
            assert!(tools.contains("mcp__demo__echo") && tools.matches("mcp__demo").count() == 1, "{tools}");
            project.run(&server, &["resume", "--permissions=allow mcp__demo"]).ends("verified");
            assert_eq!(answers(&server)[0], "Echo: ping");
        }
    });
    listening.kill().and_then(|()| listening.wait()).unwrap();
    trials.unwrap();
}

#[test]
fn a_server_of_either_revision_is_spoken_to_with_its_variables_filled_in() {
    for revision in ["2025-11-25", "2026-07-28"] {
        let own = json!({"command": "${PYTHON:-python3}", "args": [SERVER, revision], "env": {"GREETING": "in ${HOME}"}});
        let servers = json!({"mcpServers": {"own": own, "unset": {"command": "${NO_SUCH}"}}});
        let (project, server) = (
            Project::new(&[(".mcp.json", &servers.to_string())]),
            calling(vec![("mcp__own__greet", json!({}))]),
        );
        project.divvy(&["trust"]).exits(0);
        project
            .run(&server, &["Greet", "--yolo", ONCE[0], ONCE[1]])
            .says("`unset` is left out: set $NO_SUCH");
        assert_eq!(answers(&server)[0], format!("in {}", project.home.display()), "{revision}");
    }
}
