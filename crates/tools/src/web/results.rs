//! Reading a search engine's answer: JSON as SearXNG gives it, DuckDuckGo's lite page, or any other page as text.

use html2text::{Element, Handle};
use itertools::Itertools;
use serde_json::Value;

use super::Page;
use crate::ToolError;

const MAX_SNIPPET: usize = 300;

fn entry(title: &str, url: &str) -> String {
    format!("{}\n{url}", plain(title))
}

fn plain(text: &str) -> String {
    text.split_whitespace().join(" ").chars().take(MAX_SNIPPET).collect()
}

/// Each is a title, an address and a snippet, on a line each.
pub(super) fn of(page: &Page) -> Result<Vec<String>, ToolError> {
    if let Ok(json) = serde_json::from_slice::<Value>(&page.body) {
        let list = [&json["results"], &json["items"], &json["web"]["results"], &json]
            .into_iter()
            .find_map(Value::as_array);
        let results = list
            .ok_or(ToolError("the search engine's JSON has no list of `results`".into()))?
            .iter()
            .map(|result| {
                let field =
                    |names: &[&str]| names.iter().find_map(|name| result[name].as_str()).unwrap_or_default();
                let snippet = plain(field(&["content", "snippet", "description"]));
                format!("{}\n{snippet}", entry(field(&["title"]), field(&["url", "link"])))
            });
        return Ok(results.collect());
    }
    let results = lite_results(page);
    Ok(if results.is_empty() { vec![page.readable()?] } else { results })
}

fn attribute(node: &Handle, wanted: &str) -> Option<String> {
    let Element { attrs, .. } = &node.data else { return None };
    attrs
        .borrow()
        .iter()
        .find(|attribute| &*attribute.name.local == wanted)
        .map(|attribute| attribute.value.to_string())
}

fn text(node: &Handle) -> String {
    let mut html = Vec::new();
    _ = node.serialize(&mut html);
    let layout = html2text::config::with_decorator(html2text::render::TrivialDecorator::new());
    layout.string_from_read(&html[..], super::WIDTH).unwrap_or_default()
}

fn lite_results(page: &Page) -> Vec<String> {
    let Ok(dom) = html2text::config::plain().parse_html(&page.body[..page.body.len().min(super::MAX_HTML)])
    else {
        return Vec::new();
    };
    let (mut results, mut nodes) = (Vec::<String>::new(), vec![dom.document.clone()]);
    while let Some(node) = nodes.pop() {
        match attribute(&node, "class").as_deref() {
            Some("result-sponsored") => {}
            Some("result-link") => {
                let link = attribute(&node, "href").and_then(|link| page.url.join(&link).ok());
                // Links lead through a redirect, which names the real one.
                let real = |link: url::Url| {
                    link.query_pairs()
                        .find(|(name, _)| name == "uddg")
                        .map_or(link.to_string(), |(_, real)| real.into())
                };
                results.extend(link.map(|link| entry(&text(&node), &real(link))));
            }
            Some("result-snippet") => {
                results.last_mut().into_iter().for_each(|last| *last += &format!("\n{}", plain(&text(&node))))
            }
            _ => nodes.extend(node.children.borrow().iter().rev().cloned()),
        }
    }
    results
}
