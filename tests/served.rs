//! A running `divvy serve`, a bare HTTP client for it, and its page in Chromium.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;
use std::sync::Arc;

use divvy_testkit::ScriptedServer;
use headless_chrome::{Browser, LaunchOptions, Tab};
use serde_json::{Value, json};

use crate::harness::{Project, wait_until};

pub(crate) struct Served {
    pub(crate) child: Child,
    pub(crate) address: String,
    pub(crate) token: String,
}

impl Served {
    pub(crate) fn start(project: &Project, server: &ScriptedServer, flags: &[&str]) -> Self {
        let url = server.url();
        let mut child =
            project.command(&[&["serve", "--no-open", "--base-url", &url], flags].concat()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (address, token) = line.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Self { child, address: address.into(), token: token.into() }
    }

    /// HTTP/1.0, whose body is not cut into chunks. Of two headers with one name, the server reads the first.
    pub(crate) fn open(&self, line: &str, headers: &str, body: &str) -> BufReader<TcpStream> {
        let (mut stream, Self { address, token, .. }) = (TcpStream::connect(&self.address).unwrap(), self);
        let own =
            format!("host: {address}\r\nauthorization: Bearer {token}\r\ncontent-type: application/json");
        _ = write!(
            stream,
            "{line} HTTP/1.0\r\n{headers}{own}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        BufReader::new(stream)
    }

    /// The status, and the whole response.
    pub(crate) fn send(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let mut response = Vec::new();
        _ = self.open(line, headers, body).read_to_end(&mut response);
        let response = String::from_utf8(response).unwrap();
        (response[9..12].parse().unwrap(), response)
    }

    /// A body of null makes it a GET.
    #[track_caller]
    pub(crate) fn api(&self, path: &str, body: Value) -> Value {
        let (method, body) = if body.is_null() { ("GET", String::new()) } else { ("POST", body.to_string()) };
        let (status, response) = self.send(&format!("{method} /api{path}"), "", &body);
        assert_eq!(status, 200, "{response}");
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }

    /// The path of a new session.
    pub(crate) fn session(&self, choices: Value) -> String {
        format!("/sessions/{}", self.api("/sessions", choices)["session"].as_str().unwrap())
    }

    pub(crate) fn awaits(&self, session: &str, status: &str) {
        wait_until(|| self.api(session, Value::Null)["status"] == status);
    }

    pub(crate) fn command(&self, session: &str, command: Value) {
        self.api(&format!("{session}/commands"), command);
    }

    /// Waits for a request on this topic, and gives it.
    #[track_caller]
    pub(crate) fn request(&self, session: &str, topic: &str) -> Value {
        wait_until(|| self.api(session, Value::Null)["requests"][0]["topic"] == topic);
        self.api(session, Value::Null)["requests"][0].clone()
    }

    #[track_caller]
    pub(crate) fn answer(&self, session: &str, topic: &str, answer: Value) {
        let request = self.request(session, topic)["request"].clone();
        self.command(session, json!({"command": "answer", "request": request, "answer": answer}));
        wait_until(|| self.api(session, Value::Null)["requests"][0]["request"] != request);
    }

    /// The session, once it has a result that is later than this event.
    #[track_caller]
    pub(crate) fn ended_after(&self, session: &str, seq: &Value) -> Value {
        wait_until(|| {
            let now = self.api(session, Value::Null);
            now["seq"].as_u64() > seq.as_u64() && now["status"] != "running"
        });
        self.api(session, Value::Null)
    }

    pub(crate) fn events(&self, session: &str, headers: &str) -> impl Iterator<Item = Value> + use<> {
        let lines =
            self.open(&format!("GET /api{session}/events"), headers, "").lines().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok())
    }

    pub(crate) fn page(&self, hash: &str) -> Page {
        // The tests may run as root, for whom Chromium has no sandbox.
        let arguments =
            ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
        let mut options = LaunchOptions::default_builder();
        options
            .sandbox(false)
            .window_size(Some((1280, 800)))
            .args(arguments.map(std::ffi::OsStr::new).to_vec());
        let browser = Browser::new(options.build().unwrap()).unwrap();
        let tab = browser.new_tab().unwrap();
        tab.navigate_to(&format!("http://{}/?token={}#{hash}", self.address, self.token)).unwrap();
        Page { tab, browser }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub(crate) struct Page {
    tab: Arc<Tab>,
    browser: Browser,
}

impl Drop for Page {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The page:\n{}", self.value("document.body.innerText").as_str().unwrap_or_default());
        }
    }
}

impl Page {
    /// A promise is waited for.
    pub(crate) fn value(&self, script: &str) -> Value {
        self.tab.evaluate(script, true).ok().and_then(|object| object.value).unwrap_or_default()
    }

    #[track_caller]
    pub(crate) fn shows(&self, selector: &str, words: &str) -> &Self {
        let script = format!(
            "[...document.querySelectorAll({selector:?})].some(e => e.textContent.includes({words:?}))"
        );
        wait_until(|| self.value(&script) == true);
        self
    }

    #[track_caller]
    pub(crate) fn click(&self, selector: &str) -> &Self {
        wait_until(|| {
            self.tab
                .find_element(&format!("{selector}:not(:disabled)"))
                .is_ok_and(|element| element.click().is_ok())
        });
        self
    }

    #[track_caller]
    pub(crate) fn fill(&self, selector: &str, text: &str) -> &Self {
        self.click(selector).tab.type_str(text).unwrap();
        self
    }

    /// By axe-core's rules for WCAG 2.1 AA, in both themes.
    #[track_caller]
    pub(crate) fn is_accessible(&self) -> &Self {
        let axe = concat!(env!("CARGO_MANIFEST_DIR"), "/../serve/page/node_modules/axe-core/axe.min.js");
        self.value(&std::fs::read_to_string(axe).expect("run `npm ci` in apps/serve/page"));
        for theme in ["dark", "light"] {
            let faults = self.value(&format!(
                "document.documentElement.dataset.theme = '{theme}';
                 axe.run({{runOnly: ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa']}}).then(({{violations}}) =>
                     violations.flatMap(({{nodes}}) => nodes.map((node) => node.html + node.failureSummary)).join('\\n'))"
            ));
            assert_eq!(faults, "", "{theme}");
        }
        self
    }

    /// Opens the same address in another tab, as it stands in the address bar.
    pub(crate) fn in_new_tab(self) -> Self {
        let (mut page, address) = (self, |page: &Self| page.tab.get_url());
        let tab = page.browser.new_tab().unwrap();
        tab.navigate_to(&address(&page)).unwrap();
        page.tab = tab;
        page
    }

    pub(crate) fn press(&self, key: &str) -> &Self {
        self.tab.press_key(key).unwrap();
        self
    }
}
