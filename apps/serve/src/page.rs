//! The page's files. `npm run build` in `page/` makes them, and they are committed so that Cargo needs no Node.

use std::sync::Arc;

use axum::http::header;
use axum::{Router, routing};

use crate::App;

const FILES: &[(&str, &str, &str)] = &[
    ("/", "text/html; charset=utf-8", include_str!("../dist/index.html")),
    ("/main.js", "text/javascript; charset=utf-8", include_str!("../dist/main.js")),
    ("/main.css", "text/css; charset=utf-8", include_str!("../dist/main.css")),
    ("/icon.svg", "image/svg+xml", include_str!("../dist/icon.svg")),
];

pub(crate) fn is_public(path: &str) -> bool {
    FILES.iter().any(|(known, ..)| *known == path)
}

pub(crate) fn routes() -> Router<Arc<App>> {
    FILES.iter().fold(Router::new(), |router, &(path, kind, text)| {
        router.route(path, routing::get(move || async move { ([(header::CONTENT_TYPE, kind)], text) }))
    })
}
