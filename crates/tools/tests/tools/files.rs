//! Reading, searching, editing and running.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

#[tokio::test]
async fn search_ignores_case_and_ignored_folders() {
    let desk = Desk::new(&[
        ("src/deep/a.py", "x\nCall(1)\r\n"),
        ("out/b.py", "call("),
        ("node_modules/c.py", "call("),
        (".gitignore", "out/"),
    ]);
    assert_eq!(desk.call("grep", json!({"query": "call("})).await.unwrap(), "src/deep/a.py:2: Call(1)\n");
    assert_eq!(
        desk.call("search_files", json!({"pattern": "call", "case_sensitive": "true"})).await.unwrap(),
        "No line matches."
    );
    assert_eq!(desk.call("find_files", json!("*.py")).await.unwrap(), "src/deep/a.py\n");
    assert_eq!(desk.call("list_files", json!({})).await.unwrap(), ".gitignore\nsrc/\n");
}

#[tokio::test]
async fn output_is_capped_and_says_how_to_get_the_rest() {
    let desk = Desk::new(&[("long", &"温度\n".repeat(500)), ("wide", &"温".repeat(5000))]);
    let calls = [
        ("read_file", json!({"path": "long"}), "start_line 40"),
        ("read_file", json!({"path": "wide"}), "too long"),
        ("search_files", json!({"pattern": "温"}), "492 more in long"),
        ("search_files", json!({"pattern": "温", "glob": "long"}), "narrower"),
        ("bash", json!({"cmd": "cat wide"}), "left out"),
    ];
    for (name, arguments, hint) in calls {
        let text = desk.call(name, arguments).await.unwrap();
        assert!(text.len() < 600 && text.contains(hint), "{text}");
    }
    assert_eq!(
        desk.call("read", json!({"file_path": "long", "offset": 7, "limit": 1})).await.unwrap(),
        "long (500 lines)\n7|温度\n"
    );
    desk.refuses("write_file", json!({"path": "long", "content": ""}), "only a part").await;
}

#[tokio::test]
async fn a_change_by_line_needs_a_current_read_and_batches_are_all_or_nothing() {
    let desk = Desk::new(&[("a.py", "one\ntwo\n")]);
    let edit = json!({"path": "a.py", "start_line": 1, "content": "1"});
    desk.refuses("read_file", json!({"paths": ["a.py", "b.py"]}), "did you mean a.py").await;
    desk.refuses("str_replace", edit.clone(), "have not read").await;
    desk.context.note_only_shown(&["a.py"]);
    let edits = json!([{"old": "one", "new": "1"}, {"old_string": "six", "new_string": "6"}]);
    desk.refuses("edit_file", json!({"path": "a.py", "edits": edits}), "Edit 2").await;
    assert_eq!(desk.bytes("a.py"), b"one\ntwo\n");
    desk.call("run_bash", json!("echo three >> a.py")).await.unwrap();
    desk.refuses("edit_file", edit, "has changed").await;
}

#[tokio::test]
async fn doubtful_edits_are_refused_with_the_real_lines() {
    let desk = Desk::new(&[("a.py", "def a():\n    return total\n\ndef b():\n    return 2\n")]);
    desk.context.note_only_shown(&["a.py"]);
    let cases = [
        ("return totl", "x", "2|    return total"),
        ("return", "yield", "5|    return 2"),
        ("total", "(\n1)\nreturn 3", "middle of a line"),
        ("    return 2", "    # ... rest of the code", "leaves code out"),
    ];
    for (old, new, words) in cases {
        desk.refuses("edit_file", json!({"path": "a.py", "old_string": old, "new_string": new}), words).await;
    }
    desk.refuses(
        "replace_lines",
        json!({"path": "a.py", "start_line": 5, "end_line": 9, "content": ""}),
        "which has 5",
    )
    .await;
    desk.refuses("write_file", json!({"path": "a.py", "content": "x", "append": true}), "append").await;
    desk.call(
        "edit_file",
        json!({"path": "a.py", "old_string": "return 2", "new_string": "x = 2\n    return x"}),
    )
    .await
    .unwrap();
}

#[tokio::test]
async fn line_ends_bom_mode_links_and_foreign_bytes_survive() {
    let desk = Desk::new(&[("real", "\u{feff}a\r\nb\r\n")]);
    let place = |path: &str| desk.folder.path().join(path);
    fs::set_permissions(place("real"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("real", place("link")).unwrap();
    fs::write(place("latin"), b"caf\xe9\nold\n").unwrap();
    assert!(desk.call("read_file", json!({"paths": "link, latin"})).await.unwrap().contains("1|caf\u{fffd}"));
    desk.call("edit_file", json!({"path": "link", "start_line": "1", "content": "x\ny"})).await.unwrap();
    assert_eq!(desk.bytes("real"), "\u{feff}x\r\ny\r\nb\r\n".as_bytes());
    desk.call("write_file", json!({"path": "link", "content": "z\n"})).await.unwrap();
    assert_eq!(desk.bytes("real"), "\u{feff}z\r\n".as_bytes());
    assert!(
        place("link").is_symlink() && place("real").metadata().unwrap().permissions().mode() & 0o777 == 0o750
    );
    desk.refuses("write_file", json!({"path": "latin", "content": "x"}), "not UTF-8").await;
    desk.call("edit_file", json!({"path": "latin", "old_string": "old", "new_string": "new"})).await.unwrap();
    assert_eq!(desk.bytes("latin"), b"caf\xe9\nnew\n");
}

#[tokio::test]
async fn paths_are_moved_and_deleted_with_care() {
    let desk = Desk::new(&[("a/b", "b"), ("c", "c")]);
    desk.refuses("delete_path", json!({"path": "./", "recursive": true}), "workspace itself").await;
    desk.refuses("delete_path", json!({"path": "a"}), "recursive").await;
    desk.refuses("move_path", json!({"from": "a", "to": "a/d"}), "into itself").await;
    desk.refuses("move_path", json!({"from": "c", "to": "a/b"}), "already exists").await;
    desk.refuses("write_file", json!({"path": "/home/user/x", "content": ""}), "outside").await;
    desk.refuses("count_words", json!({}), "The tools are").await;
    desk.call("rename", json!({"source": "a", "destination": "d/e"})).await.unwrap();
    assert_eq!(desk.bytes("d/e/b"), b"b");
}

#[tokio::test]
async fn a_new_function_is_added_and_does_not_replace_the_file() {
    let (old, new) = (
        "def a(): pass\r\ndef b(): pass\r\ndef c(): pass\r\n",
        json!({"path": "m.py", "content": "def d(): pass"}),
    );
    let desk = Desk::new(&[("m.py", old)]);
    desk.call("read_file", json!("path: \"m.py\"")).await.unwrap();
    desk.refuses("write_file", new.clone(), "would remove a, b").await;
    let both =
        json!({"path": "m.py", "old_string": "def a", "new_string": "def d", "content": "def d(): pass"});
    desk.refuses("edit_file", both, "only path and content").await;
    desk.call("edit_file", new.clone()).await.unwrap();
    assert!(desk.call("edit_file", new).await.is_err());
    desk.call("edit_file", json!({"path": "m.py", "old_string": "def e():", "new_string": "def e(): pass"}))
        .await
        .unwrap();
    assert_eq!(
        std::fs::read_to_string(desk.folder.path().join("m.py")).unwrap(),
        format!("{old}\r\ndef d(): pass\r\n\r\ndef e(): pass\r\n")
    );
}

#[tokio::test]
async fn lines_get_the_indent_that_they_lack_only_in_the_middle_of_a_block() {
    for (line, content, expected) in [
        (2, "b = 2\nc = 3", "if a:\n    b = 2\n    c = 3\n    d = 1\n"),
        (3, "d = 2", "if a:\n    b = 1\nd = 2\n"),
    ] {
        let desk = Desk::new(&[("a.py", "if a:\n    b = 1\n    d = 1\n")]);
        desk.call("read_file", json!({"path": "a.py"})).await.unwrap();
        desk.call("edit_file", json!({"path": "a.py", "start_line": line, "content": content}))
            .await
            .unwrap();
        assert_eq!(String::from_utf8(desk.bytes("a.py")).unwrap(), expected);
    }
}

#[tokio::test]
async fn a_syntax_error_is_placed_at_the_edit_though_the_grammar_gives_up_on_the_file() {
    let source = "\"\"\"\nTools.\n\"\"\"\n\n\nclass A:\n    def f(self):\n        if a:\n            b()\n        else:\n            c()\n";
    let edit = json!({"path": "a.py", "old_string": "if a:", "new_string": "else:"});
    let told = Desk::roomy(&[("a.py", source)]).call("edit_file", edit).await.unwrap();
    assert!(told.contains("syntax error") && !told.contains("line 1:"), "{told}");
}
