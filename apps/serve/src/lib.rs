//! divvy's web page and its API. The server only sends commands to the engine, and relays its events.

mod api;
mod command;
mod feed;
mod guard;
mod hunks;
mod images;
mod page;
mod problem;
mod runs;
mod stream;
mod summary;
mod view;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::DefaultBodyLimit;
use axum::middleware::from_fn_with_state;
use divvy_engine::{EngineError, Sessions};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

pub use command::{arguments, serve};
pub use divvy_settings::Sources;

const MAX_REQUEST_BYTES: usize = 1 << 20;
/// For the streams to tell how each session ended.
const FAREWELL: Duration = Duration::from_secs(1);

struct App {
    sources: Sources,
    workdir: PathBuf,
    sessions: Sessions,
    guard: guard::Guard,
    feeds: feed::Feeds,
    runs: runs::Runs,
    images: images::Images,
    closing: CancellationToken,
}

pub struct Server {
    listener: TcpListener,
    app: Arc<App>,
}

impl Server {
    /// On 127.0.0.1. With a `port` of 0, any that is free.
    pub async fn bind(sources: Sources, port: u16) -> Result<Self, EngineError> {
        let settings = sources.settings(&Value::Null)?;
        std::fs::create_dir_all(settings.workdir())?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
            EngineError::new(
                format!("port {port} cannot be used: {error}"),
                "name another with --port, or none",
            )
        })?;
        let app = App {
            sources,
            workdir: settings.workdir(),
            sessions: Sessions::of(&settings.config()),
            guard: guard::Guard::new(listener.local_addr()?.port())?,
            feeds: Default::default(),
            runs: Default::default(),
            images: Default::default(),
            closing: CancellationToken::new(),
        };
        Ok(Self { listener, app: app.into() })
    }

    /// The page's address, with the token.
    pub fn url(&self) -> String {
        self.app.guard.url()
    }

    /// Once `stop` is ready, it saves the sessions that run, and returns what that gave.
    pub async fn run<T>(self, stop: impl Future<Output = T>) -> T {
        let Self { listener, app } = self;
        let router = page::routes()
            .nest("/api", api::routes())
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .layer(from_fn_with_state(app.clone(), guard::admit))
            .with_state(app.clone());
        let serving = axum::serve(
            axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true)),
            router,
        );
        let mut serving =
            tokio::spawn(serving.with_graceful_shutdown(app.closing.clone().cancelled_owned()).into_future());
        let stopped = stop.await;
        app.runs.interrupt_all().await;
        app.closing.cancel();
        _ = tokio::time::timeout(FAREWELL, &mut serving).await;
        serving.abort();
        stopped
    }
}
