//! The built-in tools, called as a model calls them.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod code;
mod commands;
mod data;
mod dialects;
mod files;
mod git;
mod web;

use std::fs;

use divvy_testkit::write_files;
use divvy_tools::*;
use divvy_workspace::{Files, Shell};
use serde_json::{Value, json};

struct Desk {
    folder: tempfile::TempDir,
    context: ToolContext,
}

impl Desk {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        write_files(folder.path(), files);
        let files = Files::open(folder.path(), Vec::new()).unwrap();
        let processes = Shell::new(files.root(), std::env::vars().collect()).scope(files.root());
        Self { folder, context: ToolContext::new(files, processes, 400) }
    }

    fn with(self, fill: impl FnOnce(&mut Services)) -> Self {
        let mut services = Services::default();
        fill(&mut services);
        let files = Files::open(self.folder.path(), Vec::new()).unwrap();
        let processes = Shell::new(files.root(), std::env::vars().collect()).scope(files.root());
        Self { context: ToolContext::new(files, processes, 20_000).with_services(services.into()), ..self }
    }

    fn roomy(files: &[(&str, &str)]) -> Self {
        Self::new(files).with(|_| {})
    }

    async fn gives(&self, name: &str, arguments: Value, expected: &str) {
        assert_eq!(self.call(name, arguments).await.unwrap().trim_end(), expected);
    }

    async fn call(&self, name: &str, arguments: Value) -> Result<String, String> {
        match async {
            Toolbox::default().resolve(name, arguments)?.located(&self.context).run(&self.context).await
        }
        .await
        {
            Ok(ToolOutput::Text(text)) => Ok(text),
            Ok(ending) => panic!("{ending:?}"),
            Err(error) => Err(error.0),
        }
    }

    async fn refuses(&self, name: &str, arguments: Value, words: &str) {
        let refusal = self.call(name, arguments).await.unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }

    fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(path)).unwrap()
    }
}

#[tokio::test]
async fn no_arguments_make_a_tool_panic_or_say_nothing() {
    let desk = Desk::roomy(&[("a.json", "{}")]);
    let toolbox = Toolbox::default();
    for spec in
        toolbox.specs().filter(|spec| !["finish", "give_up", "run_bash"].contains(&spec.name.as_str()))
    {
        for value in [
            json!(""),
            json!("../x"),
            json!("é[\0"),
            json!(-1),
            json!(1e30),
            json!([[]]),
            json!({"a": 1}),
            json!(null),
        ] {
            let arguments = spec.parameters["properties"]
                .as_object()
                .unwrap()
                .keys()
                .map(|name| (name.clone(), value.clone()));
            let (Ok(answer) | Err(answer)) = desk.call(&spec.name, arguments.collect()).await;
            assert!(answer.len() > 4, "{} with {value}: {answer}", spec.name);
        }
    }
}

#[test]
fn a_plug_in_cannot_take_the_name_of_a_built_in_tool() {
    struct Named(&'static str);

    #[async_trait::async_trait]
    impl Tool for Named {
        fn spec(&self) -> divvy_llm_client::ToolSpec {
            let mut spec = Toolbox::default().specs().next().unwrap().clone();
            spec.name = self.0.into();
            spec
        }

        async fn call(&self, _: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
            Ok(ToolOutput::Text(String::new()))
        }
    }

    let mut toolbox = Toolbox::default();
    for (name, is_added) in [("read_file", false), ("ReadFile", false), ("deploy", true), ("deploy", false)] {
        assert_eq!(toolbox.add(std::sync::Arc::new(Named(name))).is_ok(), is_added, "{name}");
    }
}
