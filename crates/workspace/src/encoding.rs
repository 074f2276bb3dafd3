//! Files in UTF-16, which their byte-order mark shows.

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

fn utf16(content: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_bom(content).map(|(encoding, _)| encoding).filter(|&encoding| encoding != UTF_8)
}

/// UTF-16 text becomes UTF-8, and keeps its mark. All else stays as it is.
pub fn as_utf8(content: Vec<u8>) -> Vec<u8> {
    let text =
        utf16(&content).and_then(|from| from.decode_without_bom_handling_and_without_replacement(&content));
    text.map(|text| text.into_owned().into_bytes()).unwrap_or(content)
}

/// The way back from [`as_utf8`], for the new content of a file.
pub fn in_encoding_of(old: &[u8], new: &[u8]) -> Vec<u8> {
    let (Some(encoding), Ok(text)) = (utf16(old), str::from_utf8(new)) else { return new.to_vec() };
    let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    [0xfeff].into_iter().chain(text.trim_start_matches('\u{feff}').encode_utf16()).flat_map(bytes).collect()
}
