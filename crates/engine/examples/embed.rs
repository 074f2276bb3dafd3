//! Embeds the engine with a model and a tool of its own: `cargo run -p divvy-engine --example embed`.

use std::error::Error;
use std::sync::Arc;

use divvy_engine::{
    Config, Engine, Event, Model, ModelError, Observer, Plan, Reply, Request, Status, Tool, ToolContext,
    ToolError, ToolOutput, ToolSpec, async_trait,
};
use serde_json::{Value, json};

/// Stands where your own inference would. It asks the tool, writes down the answer, and finishes.
struct Clerk;

#[async_trait]
impl Model for Clerk {
    fn name(&self) -> &str {
        "clerk"
    }

    async fn complete(&self, request: &Request, _: &mut dyn Observer) -> Result<Reply, ModelError> {
        let call = match &request.messages[..] {
            [_, _] => json!({"name": "service_port", "arguments": {"service": "billing"}}),
            [_, _, _, port] => {
                json!({"name": "write_file", "arguments": {"path": "port.txt", "content": port.content}})
            }
            _ => json!({"name": "finish", "arguments": {"summary": "Noted the port."}}),
        };
        Ok(Reply { text: call.to_string(), ..Reply::default() })
    }
}

struct ServicePort;

#[async_trait]
impl Tool for ServicePort {
    fn spec(&self) -> ToolSpec {
        let parameters =
            json!({"type": "object", "properties": {"service": {"type": "string"}}, "required": ["service"]});
        ToolSpec {
            name: "service_port".into(),
            description: "The port of one of our services.".into(),
            parameters,
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn call(&self, arguments: Value, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        match arguments["service"].as_str() {
            Some("billing") => Ok(ToolOutput::Text("8421".into())),
            _ => Err(ToolError("there is no such service".into())),
        }
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut config =
        Config::new(folder.path().join("project"), folder.path().join("mirrors"), std::env::vars().collect());
    config.permissions.push("allow service_port".into());
    let engine = Engine::new(config, Arc::new(Clerk)).with_tool(Arc::new(ServicePort));

    let mut plan = Plan::new("Write the billing service's port to port.txt");
    plan.checks.push("grep 8421 port.txt".into());
    let session = engine.start(plan)?;

    let mut events = session.events();
    let print_calls = async {
        while let Some(record) = events.next().await {
            if let Event::ToolCalled { tool, subject, .. } = record.event {
                println!("{tool} {subject}");
            }
        }
    };
    let outcome = tokio::join!(session.run(), print_calls).0?;
    println!("{}: changed {:?}", outcome.status.name(), outcome.changed);
    if outcome.status == Status::Verified { Ok(()) } else { Err(outcome.reason.into()) }
}

#[test]
fn it_ends_verified() -> Result<(), Box<dyn Error>> {
    main()
}
