//! One HTTP request on its own connection, through a proxy and TLS where they apply.

use std::error::Error;
use std::sync::OnceLock;
use std::task::{Context, Poll};
use std::time::Duration;

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HOST, PROXY_AUTHORIZATION, USER_AGENT};
use hyper::{Method, Request, Response, Uri};
use hyper_rustls::{ConfigBuilderExt, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use itertools::Itertools;
use serde_json::Value;
use tokio::net::TcpStream;
use tower_service::Service;
use url::{Position, Url};

use crate::Endpoint;

type Failure = Box<dyn Error + Send + Sync>;

/// The only time-out besides the user's. A server that has accepted may take as long as it likes.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Finds a peer that vanished in a long silence.
const KEEPALIVE: Duration = Duration::from_secs(60);
pub(crate) const MAX_BODY: usize = 16 << 20;

/// A GET, or with a `body` a POST. The error is the whole chain of causes.
pub(crate) async fn send(
    endpoint: &Endpoint,
    url: &Url,
    body: Option<&Value>,
) -> Result<Response<Incoming>, String> {
    try_send(endpoint, url, body).await.map_err(|error| causes(&*error))
}

/// Sends a request on a connection that the caller has made and vouches for, with TLS for an https `url`.
pub async fn send_over(
    stream: TcpStream,
    url: &Url,
    request: Request<Full<Bytes>>,
) -> Result<Response<Incoming>, String> {
    let (connector, sent) = (Connected(Some(stream)), format!("{}/", url.origin().ascii_serialization()));
    let send = async {
        match url.scheme() {
            "https" => exchange(secured(connector)?, sent.parse()?, request).await,
            _ => exchange(connector, sent.parse()?, request).await,
        }
    };
    send.await.map_err(|error: Failure| causes(&*error))
}

struct Connected(Option<TcpStream>);

impl Service<Uri> for Connected {
    type Response = TokioIo<TcpStream>;
    type Error = Failure;
    type Future = std::future::Ready<Result<Self::Response, Failure>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        std::future::ready(self.0.take().map(TokioIo::new).ok_or("the connection is used up".into()))
    }
}

pub(crate) async fn text(response: Response<Incoming>) -> Result<String, String> {
    let body =
        Limited::new(response.into_body(), MAX_BODY).collect().await.map_err(|error| causes(&*error))?;
    Ok(String::from_utf8_lossy(&body.to_bytes()).into_owned())
}

pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).join(": ")
}

async fn try_send(
    endpoint: &Endpoint,
    url: &Url,
    body: Option<&Value>,
) -> Result<Response<Incoming>, Failure> {
    let uri: Uri = url.as_str().parse()?;
    let mut request = Request::builder()
        .method(if body.is_some() { Method::POST } else { Method::GET })
        .uri(&url[Position::BeforePath..])
        .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
        .header(USER_AGENT, concat!("divvy/", env!("CARGO_PKG_VERSION")))
        .header(CONTENT_TYPE, "application/json");
    if let Some(authorization) = &endpoint.authorization {
        request = request.header(AUTHORIZATION, authorization);
    }
    let body = Full::new(body.map(|body| Bytes::from(body.to_string())).unwrap_or_default());
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    tcp.set_keepalive(Some(KEEPALIVE));
    let proxy = endpoint.proxies.0.as_ref().and_then(|matcher| matcher.intercept(&uri));
    if proxy.as_ref().is_some_and(|proxy| proxy.uri().scheme_str() != Some("http")) {
        return Err("only http:// proxies are supported; name the host in NO_PROXY to go direct".into());
    }
    match (url.scheme(), proxy) {
        ("http", None) => exchange(tcp, uri, request.body(body)?).await,
        ("http", Some(proxy)) => {
            if let Some(credentials) = proxy.basic_auth() {
                request = request.header(PROXY_AUTHORIZATION, credentials);
            }
            exchange(tcp, proxy.uri().clone(), request.uri(uri).body(body)?).await
        }
        (_, None) => exchange(secured(tcp)?, uri, request.body(body)?).await,
        (_, Some(proxy)) => {
            let mut tunnel = Tunnel::new(proxy.uri().clone(), tcp);
            if let Some(credentials) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(credentials.clone());
            }
            exchange(secured(tunnel)?, uri, request.body(body)?).await
        }
    }
}

/// Reading the system's certificates takes longer than all the rest of start-up, so it waits for the first https.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without cmake")]
fn secured<C>(connector: C) -> Result<hyper_rustls::HttpsConnector<C>, Failure> {
    static CONFIG: OnceLock<Result<rustls::ClientConfig, rustls::Error>> = OnceLock::new();
    let config = CONFIG.get_or_init(|| {
        let builder =
            rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        Ok(builder.with_safe_default_protocol_versions()?.try_with_platform_verifier()?.with_no_client_auth())
    });
    Ok(HttpsConnectorBuilder::new()
        .with_tls_config(config.clone()?)
        .https_only()
        .enable_http1()
        .wrap_connector(connector))
}

async fn exchange<C>(
    mut connector: C,
    to: Uri,
    request: Request<Full<Bytes>>,
) -> Result<Response<Incoming>, Failure>
where
    C: Service<
            Uri,
            Error: Into<Failure>,
            Response: hyper::rt::Read + hyper::rt::Write + Unpin + Send + 'static,
        >,
{
    std::future::poll_fn(|context| connector.poll_ready(context)).await.map_err(Into::into)?;
    let stream = connector.call(to).await.map_err(Into::into)?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await?;
    // It ends when the response is dropped, and the closed socket tells the server to stop generating.
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?)
}
