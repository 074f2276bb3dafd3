//! Commands in a folder, and in the background.

use super::*;

#[tokio::test]
async fn a_command_runs_in_its_folder_or_not_at_all() {
    let desk = Desk::new(&[("notes.txt", "mine"), ("it's web/notes.txt", "stale")]);
    desk.refuses("run_bash", json!({"command": "rm notes.txt", "cwd": "webs"}), "no folder").await;
    desk.refuses("run_bash", json!({"command": "rm notes.txt", "inside": "it's web"}), "cwd").await;
    desk.refuses("run_bash", json!({"command": "true", "cwd": ".."}), "..").await;
    let call = json!({"command": "rm notes.txt", "workdir": "it's web", "description": "Tidy up"});
    desk.gives("run_bash", call, "Exit code 0.").await;
    desk.gives("find_files", json!("*.txt"), "notes.txt").await;
}

#[tokio::test]
async fn a_list_of_words_stays_those_words() {
    let desk = Desk::new(&[]);
    desk.gives("shell", json!({"command": ["echo", "$HOME; a"]}), "Exit code 0.\n$HOME; a").await;
    desk.gives("container.exec", json!({"cmd": ["bash", "-lc", "echo a | tr a b"]}), "Exit code 0.\nb").await;
}

#[tokio::test]
async fn a_background_command_is_started_read_and_stopped() {
    let desk = Desk::roomy(&[]);
    let server = "until test -e go; do sleep 0.05; done; echo served; sleep 600";
    let started = desk.call("run_bash", json!({"command": server, "background": true})).await.unwrap();
    assert!(started.contains("id 1") && !started.contains("served"), "{started}");
    desk.call("run_bash", json!("touch go")).await.unwrap();
    let read = desk.call("read_output", json!({"id": 1, "timeout_sec": 100})).await.unwrap();
    assert!(read.contains("running") && read.contains("served"), "{read}");
    desk.gives("stop_command", json!({"id": 1}), "It is stopped.\nThere is no new output.").await;
    desk.refuses("read_output", json!({"id": 2}), "no background command").await;
}
