//! From a tool's call to the page.

use std::path::Path;
use std::time::Duration;

use divvy_llm_client::Image;
use serde_json::Value;

use super::text;
use crate::browser::{Browser, Page};
use crate::error::{blocking, refuse};
use crate::web::web_url;
use crate::{ToolContext, ToolError, ToolOutput};

/// A script that never ends would hold the tab for ever.
const CALL_LIMIT: Duration = Duration::from_secs(45);

/// Starts the browser if need be.
async fn on_page<T: Send + 'static>(
    program: &Path,
    context: &ToolContext,
    action: impl FnOnce(&Page) -> Result<T, ToolError> + Send + 'static,
) -> Result<(T, String), ToolError> {
    let mut slot = context.browser.lock().await;
    let browser = match slot.take() {
        Some(browser) => browser,
        None => Browser::start(program, context.shell(), context.files().root(), context.web().ok()).await?,
    };
    let page = browser.page.clone();
    let Ok(result) = tokio::time::timeout(CALL_LIMIT, blocking(move || action(&page))).await else {
        return refuse(
            "the page hangs, perhaps in an endless loop. The browser is closed; browser_navigate opens a new one",
        );
    };
    let errors = slot.insert(browser).page.errors();
    result.map(|done| (done, errors.clone())).map_err(|ToolError(why)| ToolError(why + &errors))
}

pub(crate) async fn act(
    action: &str,
    arguments: Value,
    program: &Path,
    context: &ToolContext,
) -> Result<ToolOutput, ToolError> {
    let selector = Some(text(&arguments, "selector").trim())
        .filter(|selector| !selector.is_empty())
        .unwrap_or("body")
        .to_owned();
    let (said, errors) = match action {
        "navigate" => {
            let url = text(&arguments, "url").trim();
            let is_local = ["localhost", "127.", "[::1]"].iter().any(|start| url.starts_with(start));
            let url = web_url(&format!("{}{url}", if is_local { "http://" } else { "" }));
            let mend = "serve a file first, as with `python3 -m http.server 8000 &`";
            let url = url.map_err(|why| ToolError(format!("{why}; {mend}")))?;
            on_page(program, context, move |page| page.navigate(&url)).await?
        }
        "click" => on_page(program, context, move |page| page.click(&selector)).await?,
        "type" => {
            on_page(program, context, move |page| {
                page.type_into(&selector, text(&arguments, "text"), arguments["clear"] == true)
            })
            .await?
        }
        "text" => on_page(program, context, move |page| page.text(&selector)).await?,
        _ => return screenshot(text(&arguments, "path"), program, context).await,
    };
    Ok(ToolOutput::Text(said + &errors))
}

async fn screenshot(path: &str, program: &Path, context: &ToolContext) -> Result<ToolOutput, ToolError> {
    let path = context.files().resolve(path)?;
    if !path.is_empty() && !path.to_lowercase().ends_with(".png") {
        return refuse("`path` must end in .png");
    }
    let (picture, errors) = on_page(program, context, Page::screenshot).await?;
    let mut said = "This is the page.".to_owned();
    if !path.is_empty() {
        context.files().write_any_size(&path, &picture)?;
        said = format!("Saved {path}.");
    }
    Ok(match Image::new(&picture) {
        Ok(image) => ToolOutput::Image(said + &errors, image),
        Err(error) => ToolOutput::Text(format!("{said} It cannot be shown, since it {error}.{errors}")),
    })
}
