//! The browser's one tab. Every call blocks.

use std::sync::Arc;
use std::time::Duration;

use headless_chrome::protocol::cdp::types::Event;
use headless_chrome::protocol::cdp::{Emulation, Log, Page as Protocol, Runtime};
use headless_chrome::{Browser, Element, Tab};
use itertools::Itertools;
use serde_json::{Value, json};
use url::Url;

use super::{Remarks, failed};
use crate::ToolError;

const LOAD_LIMIT: Duration = Duration::from_secs(20);
const ELEMENT_LIMIT: Duration = Duration::from_secs(3);
/// For an action's first effects, such as the start of a navigation.
const SETTLING: Duration = Duration::from_millis(300);
const MAX_PIXELS: u64 = 10_000;
/// A dialog would block the tab.
const NO_DIALOGS: &str = "alert = text => console.error('alert: ' + text); confirm = () => true; prompt = (_, usual) => usual ?? ''";
const CONTROLS: &str = "[...document.querySelectorAll('a[href],button,input,select,textarea')].slice(0, 30).map(it => \
    it.localName + (it.id ? '#' + it.id : it.name ? `[name=${JSON.stringify(it.name)}]` : '')).join(', ')";

pub(crate) struct Page {
    tab: Arc<Tab>,
    remarks: Arc<Remarks>,
    _connection: Browser,
}

fn shown(object: &Runtime::RemoteObject) -> String {
    let value =
        object.value.as_ref().map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    value.or(object.description.clone()).unwrap_or_default()
}

fn error_in(event: &Event) -> Option<String> {
    match event {
        Event::RuntimeConsoleAPICalled(call)
            if call.params.Type == Runtime::ConsoleAPICalledEventTypeOption::Error =>
        {
            Some(call.params.args.iter().map(shown).join(" "))
        }
        Event::RuntimeExceptionThrown(thrown) => {
            let details = &thrown.params.exception_details;
            Some(details.exception.as_ref().map_or(details.text.clone(), shown))
        }
        Event::LogEntryAdded(added) if added.params.entry.level == Log::LogEntryLevel::Error => {
            let (text, url) =
                (&added.params.entry.text, added.params.entry.url.as_deref().unwrap_or_default());
            (!url.ends_with("/favicon.ico")).then(|| format!("{text} {url}"))
        }
        _ => None,
    }
}

impl Page {
    pub(super) fn open(connection: Browser, remarks: Arc<Remarks>) -> Result<Self, ToolError> {
        let (tab, heard) = (connection.new_tab().map_err(failed)?, remarks.clone());
        tab.set_default_timeout(LOAD_LIMIT).enable_runtime().and_then(Tab::enable_log).map_err(failed)?;
        let listener = move |event: &Event| error_in(event).iter().for_each(|text| heard.note(text));
        tab.add_event_listener(Arc::new(listener)).map_err(failed)?;
        let script: Protocol::AddScriptToEvaluateOnNewDocument =
            serde_json::from_value(json!({"source": NO_DIALOGS}))?;
        tab.call_method(script).map_err(failed)?;
        Ok(Self { tab, remarks, _connection: connection })
    }

    fn evaluate(&self, script: &str) -> Result<String, ToolError> {
        Ok(shown(&self.tab.evaluate(script, false).map_err(failed)?))
    }

    fn element(&self, selector: &str) -> Result<Element<'_>, ToolError> {
        self.tab.wait_for_element_with_custom_timeout(selector, ELEMENT_LIMIT).map_err(|_| {
            let controls = self.evaluate(CONTROLS).unwrap_or_default();
            ToolError(format!(
                "no element matches the CSS selector `{selector}` on {}. It has: {controls}",
                self.tab.get_url()
            ))
        })
    }

    /// Where the tab is, once it has come to rest.
    fn settled(&self) -> Result<String, ToolError> {
        std::thread::sleep(SETTLING);
        self.tab
            .wait_until_navigated()
            .map_err(|_| ToolError(format!("the page did not load in {LOAD_LIMIT:?}")))?;
        Ok(format!("At {} \"{}\".", self.evaluate("location.href")?, self.evaluate("document.title")?))
    }

    /// The console's errors since the last call.
    pub(crate) fn errors(&self) -> String {
        self.remarks.console.lock().drain(..).map(|error| format!("\nConsole error: {error}")).collect()
    }

    pub(crate) fn navigate(&self, url: &Url) -> Result<String, ToolError> {
        self.remarks.refusals.lock().clear();
        self.tab.navigate_to(url.as_str()).map_err(|error| {
            let why = self
                .remarks
                .refusals
                .lock()
                .remove(url.host_str().unwrap_or_default().trim_matches(['[', ']']));
            ToolError(why.unwrap_or(format!("{url}, or where it redirects to, cannot be loaded: {error}")))
        })?;
        Ok(format!("{} It has: {}", self.settled()?, self.evaluate(CONTROLS)?))
    }

    pub(crate) fn click(&self, selector: &str) -> Result<String, ToolError> {
        self.element(selector)?.click().map_err(|error| {
            ToolError(format!("`{selector}` cannot be clicked, and may be hidden: {error}"))
        })?;
        self.settled()
    }

    pub(crate) fn type_into(&self, selector: &str, text: &str, clears: bool) -> Result<String, ToolError> {
        let script = "function (clears) { this.focus(); const end = this.value?.length ?? 0; if (clears) this.select?.(); \
            else try { this.setSelectionRange(end, end) } catch {} return document.activeElement === this }";
        let focused =
            self.element(selector)?.call_js_fn(script, vec![clears.into()], false).map_err(failed)?;
        if focused.value != Some(Value::Bool(true)) {
            return Err(ToolError(format!("`{selector}` takes no text; name an input or a textarea")));
        }
        if clears {
            self.tab.press_key("Delete").map_err(failed)?;
        }
        self.tab.type_str(text).map_err(failed)?;
        self.settled()
    }

    pub(crate) fn text(&self, selector: &str) -> Result<String, ToolError> {
        let script =
            "function () { return this.matches('input,textarea,select') ? this.value : this.innerText }";
        Ok(shown(&self.element(selector)?.call_js_fn(script, Vec::new(), false).map_err(failed)?))
    }

    /// A PNG of the whole page.
    pub(crate) fn screenshot(&self) -> Result<Vec<u8>, ToolError> {
        let size = |side: &str| {
            Ok::<_, ToolError>(
                self.evaluate(&format!("document.documentElement.scroll{side}"))?
                    .parse()
                    .unwrap_or(0)
                    .min(MAX_PIXELS),
            )
        };
        let metrics = json!({"width": size("Width")?, "height": size("Height")?, "deviceScaleFactor": 1, "mobile": false});
        self.tab
            .call_method(serde_json::from_value::<Emulation::SetDeviceMetricsOverride>(metrics)?)
            .map_err(failed)?;
        let picture =
            self.tab.capture_screenshot(Protocol::CaptureScreenshotFormatOption::Png, None, None, true);
        self.tab.call_method(Emulation::ClearDeviceMetricsOverride(None)).map_err(failed)?;
        picture.map_err(failed)
    }
}
