//! Calls in the forms that models have learnt from other agents, and calls that are almost right.

use super::*;

const OLD: (&str, &str) = ("src/a.py", "def a():\r\n    return 1\r\n\r\ndef b():\r\n    return 1\r\n");

fn patch(body: &str) -> String {
    format!("*** Begin Patch\n{body}\n*** End Patch\n")
}

#[tokio::test]
async fn a_patch_is_applied_as_a_tool_and_through_the_shell() {
    let edit =
        |path: &str| patch(&format!("*** Update File: {path}\n@@ def b():\n-    return 1\n+    return '$2'"));
    let calls = [
        ("apply_patch", json!({"input": edit("src/a.py")})),
        ("repo_browser.apply_patch", json!({"patch": edit("src/a.py")})),
        ("shell", json!({"command": ["apply_patch", edit("a.py")], "workdir": "src"})),
        ("bash", json!({"command": format!("cd src && apply_patch <<'PATCH'\n{}PATCH", edit("a.py"))})),
    ];
    for (name, arguments) in calls {
        let desk = Desk::new(&[OLD]);
        desk.gives(name, arguments, "Edited src/a.py.").await;
        assert_eq!(desk.bytes(OLD.0), b"def a():\r\n    return 1\r\n\r\ndef b():\r\n    return '$2'\r\n");
    }
}

#[tokio::test]
async fn a_patch_changes_all_of_its_files_or_none() {
    let desk = Desk::new(&[OLD, ("gone.txt", "x\n")]);
    let whole = |old: &str| {
        let moved = format!("*** Update File: src/a.py\n*** Move to: b.py\n@@\n-{old}\n+def c():");
        json!({"input": patch(&format!("*** Add File: new.txt\n+n\n*** Delete File: gone.txt\n{moved}"))})
    };
    desk.refuses("apply_patch", whole("def absent():"), "no file was changed").await;
    desk.refuses("apply_patch", json!({"input": patch("*** Add File: ../out.txt\n+n")}), "out.txt").await;
    desk.gives("print_tree", json!({"path": "", "depth": 2}), "gone.txt\nsrc/\nsrc/a.py").await;
    desk.call("apply_patch", whole("def a():")).await.unwrap();
    desk.gives("find_files", json!("*.*"), "b.py\nnew.txt").await;
    assert!(desk.bytes("b.py").starts_with(b"def c():\r\n"));
}

#[tokio::test]
async fn the_editor_of_four_commands_works() {
    let desk = Desk::new(&[]);
    let calls = [
        json!({"command": "create", "path": "a.txt", "file_text": "one\nthree\nfour\n"}),
        json!({"command": "insert", "path": "a.txt", "insert_line": 1, "new_str": "two"}),
        json!({"command": "str_replace", "path": "a.txt", "old_str": "four\n"}),
    ];
    for call in calls {
        desk.call("str_replace_editor", call).await.unwrap();
    }
    assert_eq!(desk.bytes("a.txt"), b"one\ntwo\nthree\n");
    let view = json!({"command": "view", "path": "a.txt", "view_range": [2, 2]});
    let seen = desk.call("str_replace_editor", view).await.unwrap();
    assert!(seen.contains("2|two") && !seen.contains("one"), "{seen}");
    desk.refuses("str_replace_editor", json!({"command": "undo_edit", "path": "a.txt"}), "no command").await;
}

#[tokio::test]
async fn an_edit_may_be_everywhere_in_a_string_or_indented_otherwise() {
    let cases = [
        (
            json!({"old_string": "x", "new_string": "y", "replace_all": true}),
            "def f(y):\n    y += 1\n    return y\n",
        ),
        (
            json!({"edits": r#"[{"old_string": "1", "new_string": "2"}]"#}),
            "def f(x):\n    x += 2\n    return x\n",
        ),
        (
            json!({"old_string": "x += 1\nreturn x", "new_string": "if x:\n    return 1"}),
            "def f(x):\n    if x:\n        return 1\n",
        ),
    ];
    for (mut edit, expected) in cases {
        let desk = Desk::new(&[("a.py", "def f(x):\n    x += 1\n    return x\n")]);
        edit["path"] = "a.py".into();
        desk.call("edit_file", edit).await.unwrap();
        assert_eq!(desk.bytes("a.py"), expected.as_bytes());
    }
}

#[tokio::test]
async fn only_a_syntax_error_that_an_edit_has_made_is_told() {
    let desk = Desk::new(&[("a.py", "x = f(1)\ny = 2\n")]);
    for (old, new, is_told) in [("2", "3", false), ("f(1)", "f(1", true), ("3", "4", false)] {
        let answer =
            desk.call("edit_file", json!({"path": "a.py", "old_string": old, "new_string": new})).await;
        assert_eq!(answer.as_ref().unwrap().contains("syntax"), is_told, "{answer:?}");
    }
}

#[tokio::test]
async fn a_path_in_another_spacing_or_form_means_the_real_file_and_others_get_a_hint() {
    for (real, said) in [("文档/第3章api.md", "文档/第 3 章 api.md"), ("caf\u{e9}.md", "cafe\u{301}.md")]
    {
        let desk = Desk::new(&[(real, "80\n")]);
        desk.call("read_file", json!(said)).await.unwrap();
        desk.call("write_file", json!({"path": said, "content": "90\n"})).await.unwrap();
        desk.gives("find_files", json!("*.md"), real).await;
        assert_eq!(desk.bytes(real), b"90\n");
    }
    Desk::new(&[("db/expressions.py", "")])
        .refuses("read_file", json!("db/expression.py"), "db/expressions.py")
        .await;
}

#[tokio::test]
async fn a_symbol_is_shown_with_its_decorators() {
    let desk = Desk::roomy(&[("a.py", "x = 1\n\n@cache\n@route('/')\ndef page():\n    pass\n")]);
    let shown = desk.call("find_symbol", json!("page")).await.unwrap();
    assert!(shown.contains("3|@cache") && !shown.contains("x = 1"), "{shown}");
}
