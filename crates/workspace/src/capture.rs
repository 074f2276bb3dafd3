//! A command's output, of which the start and the end are kept.

use std::collections::VecDeque;

/// Each half holds the per-test lines of some 40,000 tests.
const HALF: usize = 4 << 20;
const AT_ONCE: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    pub(crate) total: u64,
}

impl Capture {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, tail) = bytes.split_at(bytes.len().min(HALF - self.head.len()));
        self.head.extend(head);
        self.tail.drain(..(self.tail.len() + tail.len()).saturating_sub(HALF).min(self.tail.len()));
        self.tail.extend(tail);
    }

    /// The whole lines after the first `shown` bytes, which then moves on. Of many, only the last.
    pub(crate) fn new_lines(&self, shown: &mut usize) -> String {
        let (new, is_end) = (&self.head[*shown..], |byte: &u8| b"\r\n".contains(byte));
        let lines = &new[..new.iter().rposition(is_end).map_or(0, |at| at + 1)];
        *shown += lines.len();
        let start =
            lines.len().checked_sub(AT_ONCE).map(|at| at + lines[at..].iter().position(is_end).unwrap_or(0));
        String::from_utf8_lossy(&lines[start.unwrap_or(0)..]).into_owned()
    }

    pub(crate) fn text(&self) -> String {
        let left_out = self.total - (self.head.len() + self.tail.len()) as u64;
        let gap = if left_out == 0 { String::new() } else { format!("\n[{left_out} bytes left out]\n") };
        let (early, late) = self.tail.as_slices();
        String::from_utf8_lossy(&[&self.head, gap.as_bytes(), early, late].concat()).into_owned()
    }
}
