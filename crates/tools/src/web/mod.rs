//! Requests to the public web.

mod dial;
mod policy;
mod results;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Bytes};
use hyper::header::{CONTENT_TYPE, HOST, HeaderMap, LOCATION, USER_AGENT};
use hyper::{Method, StatusCode};
use url::{Position, Url};

pub(crate) use dial::Dialler;

use crate::ToolError;
use crate::error::refuse;

const DUCKDUCKGO: &str = "https://lite.duckduckgo.com/lite/?q={query}";
const MAX_BODY: usize = 20_000_000;
/// Laying out HTML takes many times its size.
const MAX_HTML: usize = 2 << 20;
const MAX_REDIRECTS: usize = 10;
const TIME_LIMIT: Duration = Duration::from_secs(120);
const WIDTH: usize = 400;

#[derive(Clone)]
pub struct Web {
    pub(crate) dialler: Dialler,
    search_url: Option<String>,
}

pub(crate) struct Query {
    pub(crate) url: Url,
    pub(crate) method: Method,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

pub(crate) struct Page {
    pub(crate) url: Url,
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

/// An address with no scheme gets https.
pub(crate) fn web_url(text: &str) -> Result<Url, ToolError> {
    let whole =
        if text.contains("://") { text.trim().to_owned() } else { format!("https://{}", text.trim()) };
    let url = Url::parse(&whole).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| ToolError(format!("`{text}` is no http or https address")))
}

impl Query {
    pub(crate) fn get(url: &str) -> Result<Self, ToolError> {
        Ok(Self { url: web_url(url)?, method: Method::GET, headers: HeaderMap::new(), body: Bytes::new() })
    }

    fn redirect(&mut self, status: StatusCode, location: &str) -> Result<(), ToolError> {
        let url = web_url(self.url.join(location).as_ref().map_or(location, Url::as_str))?;
        // A header may be a credential, which is for the first host alone.
        if url.origin() != self.url.origin() {
            self.headers.clear();
        }
        if status == StatusCode::SEE_OTHER || (self.method == Method::POST && status.as_u16() < 307) {
            (self.method, self.body) = (Method::GET, Bytes::new());
        }
        self.url = url;
        Ok(())
    }

    async fn follow(mut self, dialler: &Dialler) -> Result<Page, ToolError> {
        for _ in 0..=MAX_REDIRECTS {
            let (head, body) = self.send(dialler).await.map_err(ToolError)?.into_parts();
            if let Some(location) = head.headers.get(LOCATION).filter(|_| head.status.is_redirection()) {
                self.redirect(head.status, &String::from_utf8_lossy(location.as_bytes()))?;
                continue;
            }
            if body.size_hint().lower() > MAX_BODY as u64 {
                return refuse("the answer is over the limit of 20 MB");
            }
            let body = Limited::new(body, MAX_BODY).collect().await;
            let body = body.map_err(|error| {
                ToolError(format!("the answer broke off, or is over the limit of 20 MB: {error}"))
            })?;
            return Ok(Page {
                url: self.url,
                status: head.status,
                headers: head.headers,
                body: body.to_bytes(),
            });
        }
        refuse(format!("it redirects more than {MAX_REDIRECTS} times"))
    }

    async fn send(&self, dialler: &Dialler) -> Result<hyper::Response<hyper::body::Incoming>, String> {
        let url = &self.url;
        let stream = dialler
            .dial(url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
            .await?;
        let request = hyper::Request::builder()
            .method(&self.method)
            .uri(&url[Position::BeforePath..Position::AfterQuery])
            .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
            .header(USER_AGENT, concat!("divvy/", env!("CARGO_PKG_VERSION")));
        let mut request = request.body(Full::new(self.body.clone())).map_err(|error| error.to_string())?;
        request.headers_mut().extend(self.headers.clone());
        divvy_llm_client::send_over(stream, url, request).await
    }

    async fn run(self, dialler: &Dialler) -> Result<Page, ToolError> {
        let page = tokio::time::timeout(TIME_LIMIT, self.follow(dialler)).await;
        page.unwrap_or_else(|_| refuse(format!("there was no whole answer in {TIME_LIMIT:?}")))
    }
}

impl Page {
    pub(crate) fn successful(self) -> Result<Self, ToolError> {
        if self.status.is_success() {
            Ok(self)
        } else {
            refuse(format!("{} answered {}", self.url, self.status))
        }
    }

    pub(crate) fn text(&self) -> String {
        match self.body.contains(&0) {
            true => format!("[{} bytes that are not text; download_file saves them.]", self.body.len()),
            false => String::from_utf8_lossy(&self.body).into_owned(),
        }
    }

    /// HTML as its text.
    pub(crate) fn readable(&self) -> Result<String, ToolError> {
        let kind = self.headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
        if !kind.to_lowercase().contains("html") {
            return Ok(self.text());
        }
        let layout = html2text::config::plain().raw_mode(true).allow_width_overflow().link_footnotes(true);
        let text = layout.string_from_read(&self.body[..self.body.len().min(MAX_HTML)], WIDTH);
        text.map_err(|error| {
            ToolError(format!("the page cannot be read: {error}; http_request gives its source"))
        })
    }
}

impl Web {
    /// `search_url` has `{query}` in it. The `local_hosts`, each with or without a port, may be reached whatever their address.
    pub fn new(search_url: Option<String>, local_hosts: &[String]) -> Result<Self, String> {
        match search_url.as_deref().filter(|url| !url.contains("{query}") || web_url(url).is_err()) {
            Some(url) => Err(format!("`{url}` is no http or https address with {{query}} in it")),
            None => Ok(Self { dialler: Dialler::new(local_hosts), search_url }),
        }
    }

    /// In place of the system's.
    pub fn with_resolver(
        mut self,
        resolver: impl Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static,
    ) -> Self {
        self.dialler.resolver = Arc::new(resolver);
        self
    }

    pub(crate) async fn request(&self, query: Query) -> Result<Page, ToolError> {
        query.run(&self.dialler).await
    }

    /// The user's own engine is exempt from the policy, for searches alone.
    pub(crate) async fn search(&self, words: &str) -> Result<Vec<String>, ToolError> {
        let encoded =
            url::form_urlencoded::byte_serialize(words.as_bytes()).collect::<String>().replace('+', "%20");
        let query =
            Query::get(&self.search_url.as_deref().unwrap_or(DUCKDUCKGO).replace("{query}", &encoded))?;
        let (mut dialler, url) = (self.dialler.clone(), &query.url);
        let engine = url.host_str().zip(url.port_or_known_default()).filter(|_| self.search_url.is_some());
        dialler.exempt.extend(engine.map(|(host, port)| format!("{host}:{port}")));
        results::of(&query.run(&dialler).await?.successful()?)
    }
}
