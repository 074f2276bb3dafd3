//! A picture in a message.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

/// The least that hosted servers take.
const MAX_BYTES: usize = 5 << 20;
/// The formats that servers take: a media type, and the bytes that its files have at some offset.
const FORMATS: &[(&str, usize, &[u8])] = &[
    ("image/png", 0, b"\x89PNG\r\n"),
    ("image/jpeg", 0, b"\xff\xd8\xff"),
    ("image/gif", 0, b"GIF89a"),
    ("image/gif", 0, b"GIF87a"),
    ("image/webp", 8, b"WEBPVP8"),
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// A `data:` address.
    url: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ImageError {
    #[error("is no PNG, JPEG, GIF or WebP image")]
    NoImage,
    #[error("is over the limit of 5 MiB for an image")]
    TooLarge,
}

impl Image {
    /// A reader needs no more of a file than this, to have it taken or refused.
    pub const READ_BYTES: u64 = MAX_BYTES as u64 + 1;

    pub fn new(bytes: &[u8]) -> Result<Self, ImageError> {
        let has = |at: usize, mark: &[u8]| bytes.get(at..).is_some_and(|rest| rest.starts_with(mark));
        match FORMATS.iter().find(|(_, at, mark)| has(*at, mark)) {
            None => Err(ImageError::NoImage),
            Some(_) if bytes.len() > MAX_BYTES => Err(ImageError::TooLarge),
            Some((kind, ..)) => Ok(Self { url: format!("data:{kind};base64,{}", STANDARD.encode(bytes)) }),
        }
    }

    pub fn from_base64(text: &str) -> Result<Self, ImageError> {
        Self::new(&STANDARD.decode(text.trim()).map_err(|_| ImageError::NoImage)?)
    }

    pub(crate) fn url(&self) -> &str {
        &self.url
    }
}
