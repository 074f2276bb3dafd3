//! Keeping a file's line ends.

/// The text with the line ends that most of `source` has.
pub fn with_line_ends_of(source: &[u8], text: &str) -> String {
    let crlf = source.windows(2).filter(|pair| pair == b"\r\n").count();
    let unix = text.replace("\r\n", "\n");
    if 2 * crlf > source.iter().filter(|&&byte| byte == b'\n').count() {
        unix.replace('\n', "\r\n")
    } else {
        unix
    }
}
