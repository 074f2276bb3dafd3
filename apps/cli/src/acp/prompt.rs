//! An editor's prompt and MCP servers, as the engine takes them.

use agent_client_protocol::v1::schema::{ContentBlock, EmbeddedResourceResource, McpServer};
use divvy_engine::{Files, Image, Prompt};
use serde_json::{Map, Value, json};
use url::Url;

use super::updates::fenced;
use crate::Error;

/// A file's name stands in the words where the user mentioned it.
pub(super) fn prompt_of(blocks: &[ContentBlock], files: &Files) -> Prompt {
    let (mut prompt, mut words) = (Prompt::default(), Vec::new());
    for block in blocks {
        let (uri, text) = match block {
            ContentBlock::Text(text) => {
                words.push(text.text.trim_matches(' ').to_owned());
                continue;
            }
            ContentBlock::ResourceLink(link) => (&link.uri, None),
            ContentBlock::Resource(embedded)
                if let EmbeddedResourceResource::TextResourceContents(part) = &embedded.resource =>
            {
                (&part.uri, Some(&part.text))
            }
            _ => continue,
        };
        let path = path_of(uri, files);
        let name = path.as_ref().unwrap_or(uri);
        // A selection, or a buffer that is not saved.
        let own = text.filter(|text| files.read_text(name).ok().as_ref() != Some(text));
        prompt
            .notes
            .extend(own.map(|text| format!("The user points at this in {name}:\n{}", fenced("", text))));
        words.push(name.clone());
        prompt.files.extend(path);
    }
    prompt.words = words.join(" ");
    prompt
}

pub(super) fn images_of(blocks: &[ContentBlock]) -> Result<Vec<Image>, Error> {
    let given = blocks.iter().filter_map(|block| match block {
        ContentBlock::Image(image) => Some(Image::from_base64(&image.data)),
        _ => None,
    });
    let images: Result<_, _> = given.collect();
    images.map_err(|error| {
        Error::new(format!("the attachment {error}"), "attach a smaller one, as a PNG or JPEG")
    })
}

fn path_of(uri: &str, files: &Files) -> Option<String> {
    let file = Url::parse(uri).ok()?.to_file_path().ok()?;
    files.resolve(dunce::canonicalize(file).ok()?.to_str()?).ok()
}

/// Its name, and its entry as in `mcpServers`.
pub(super) fn server_entry(server: &McpServer) -> Option<(String, Value)> {
    match server {
        McpServer::Stdio(server) => {
            let env: Map<_, _> =
                server.env.iter().map(|variable| (variable.name.clone(), json!(variable.value))).collect();
            Some((server.name.clone(), json!({"command": server.command, "args": server.args, "env": env})))
        }
        McpServer::Http(server) => {
            let headers: Map<_, _> =
                server.headers.iter().map(|header| (header.name.clone(), json!(header.value))).collect();
            Some((server.name.clone(), json!({"url": server.url, "headers": headers})))
        }
        _ => None,
    }
}
