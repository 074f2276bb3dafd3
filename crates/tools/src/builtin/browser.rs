//! The browser's tools, one row each.

use serde_json::Value;

use super::row::{Answer, Builtin, Run};
use crate::error::refuse;
use crate::{Services, ToolContext};

pub(super) const ALL: [Builtin; 5] = [
    tool("browser_navigate", "Open a page.", "url", |call, context| act("navigate", call, context)),
    tool("browser_click", "Click, by CSS selector.", "selector", |call, context| act("click", call, context)),
    tool("browser_type", "Type into a field.", "selector text clear?:boolean", |call, context| {
        act("type", call, context)
    }),
    tool("browser_text", "Read the page.", "selector?", |call, context| act("text", call, context)),
    tool(
        "browser_screenshot",
        "Look at the page, and save a PNG if a path is given.",
        "path?",
        |call, context| act("screenshot", call, context),
    ),
];

const fn tool(name: &'static str, description: &'static str, arguments: &'static str, run: Run) -> Builtin {
    let lack = |services: &Services| services.browser.is_none().then_some("it needs --browser");
    Builtin { name, description, arguments, lack, ..Builtin::new(run) }
}

#[cfg_attr(not(feature = "browser"), expect(unused_variables))]
fn act<'a>(action: &'a str, arguments: Value, context: &'a ToolContext) -> Answer<'a> {
    match &context.services().browser {
        #[cfg(feature = "browser")]
        Some(program) => Box::pin(super::browser_actions::act(action, arguments, program, context)),
        _ => Box::pin(async { refuse("the browser is off, until the user gives --browser. Use run_bash") }),
    }
}
