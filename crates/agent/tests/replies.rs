//! Replies in the shapes that users of local models report. A model wrote and labelled the cases.
#![allow(clippy::unwrap_used)]

use divvy_agent::{Parsed, parse_reply};
use divvy_tools::{ToolContext, Toolbox};
use divvy_workspace::{Files, Shell};
use proptest::prelude::*;
use serde_json::{Value, json};

fn cases() -> Vec<Value> {
    include_str!("replies.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The files that the reply writes in an empty workspace.
async fn written_by(reply: &str) -> Vec<Value> {
    let (folder, toolbox) = (tempfile::tempdir().unwrap(), Toolbox::default());
    let files = Files::open(folder.path(), Vec::new()).unwrap();
    let processes = Shell::new(files.root(), Default::default()).scope(files.root());
    let context = ToolContext::new(files, processes, 1000);
    if let Parsed::Calls(calls) = parse_reply(reply, &|name| toolbox.knows(name)) {
        for call in calls.into_iter().flat_map(|call| toolbox.resolve(&call.name, call.arguments)) {
            _ = call.run(&context).await;
        }
    }
    let paths = context.files().touched().paths;
    paths
        .iter()
        .map(|path| json!({"path": path, "content": context.files().read_text(path).unwrap()}))
        .collect()
}

#[tokio::test]
async fn every_reply_is_read_as_it_is_labelled() {
    for case in cases() {
        let expected = Vec::from_iter(Some(case["expect"].clone()).filter(|write| !write.is_null()));
        assert_eq!(written_by(case["reply"].as_str().unwrap()).await, expected, "{}", case["id"]);
    }
}

#[tokio::test]
async fn a_reply_cut_anywhere_writes_no_part_of_its_file() {
    let is_single = |case: &&Value| {
        ["text-call", "exact-bytes"].iter().any(|kind| case["kind"].as_str().unwrap().starts_with(kind))
    };
    for case in cases().iter().filter(is_single) {
        let reply = case["reply"].as_str().unwrap();
        for (end, _) in reply.char_indices().take(400).step_by(3) {
            let written = written_by(&reply[..end]).await;
            assert!(written.is_empty() || written == [case["expect"].clone()], "{}", &reply[..end]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_content_survives_the_json_shape(content in r#"(<think>|</tool_call>|```|["'\\{}\n温a ]){0,12}"#) {
        let arguments = json!({"path": "a", "content": content});
        let parsed = parse_reply(&json!({"name": "write_file", "arguments": arguments}).to_string(), &|name| name == "write_file");
        prop_assert!(matches!(&parsed, Parsed::Calls(calls) if calls[0].arguments == arguments), "{parsed:?}");
    }
}

#[test]
fn a_call_whose_closer_is_forgotten_ends_at_the_next() {
    let reply = "<edit_file>\n<path>a</path>\n<old_string>b</old_string>\n<new_string>c</new_string>\n\n<finish></finish>";
    let parsed = parse_reply(reply, &|name| ["edit_file", "finish"].contains(&name));
    assert!(
        matches!(&parsed, Parsed::Calls(calls) if calls.len() == 2 && calls[0].arguments["new_string"] == "c"),
        "{parsed:?}"
    );
}

#[test]
fn markers_of_deepseek_and_gemma_are_read_and_a_cut_call_is_not() {
    let content = "print(\"<b>\", \"\")\n";
    let parameter = |name, value| {
        format!("<｜DSML｜parameter name=\"{name}\" string=\"true\">{value}</｜DSML｜parameter>")
    };
    let (path, text, quote) = (parameter("path", "a.py"), parameter("content", content), "<|\"|>");
    let replies = [
        format!(
            "<｜DSML｜tool_calls>\n<｜DSML｜invoke name=\"write_file\">\n{path}\n{text}\n</｜DSML｜invoke>"
        ),
        format!("<|tool_call>call:write_file{{path:\"a.py\",content:\"{content}\"}}").replace('"', quote),
    ];
    let read = |reply: &str| parse_reply(reply, &|name| name == "write_file");
    for reply in replies {
        let (parsed, expected) = (read(&reply), json!({"path": "a.py", "content": content}));
        assert!(matches!(&parsed, Parsed::Calls(calls) if calls[0].arguments == expected), "{parsed:?}");
        assert!(matches!(read(&reply[..reply.find("<b>").unwrap()]), Parsed::Unreadable(_)), "{reply}");
    }
}

#[tokio::test]
async fn a_tools_name_may_stand_under_any_key_beside_its_arguments() {
    let reply = |name| json!([{"arguments": {"path": "a", "content": "b"}, "label": name}]).to_string();
    assert_eq!(written_by(&reply("write_file")).await, [json!({"path": "a", "content": "b"})]);
    assert!(written_by(&reply("example")).await.is_empty());
}
