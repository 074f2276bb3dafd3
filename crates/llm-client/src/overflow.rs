//! Telling from a server's token count that it has cut a prompt, where it does so without a word.

use crate::{Message, Request};

/// No server in use has a smaller window.
pub(crate) const SMALLEST_WINDOW: u32 = 2048;
/// When Ollama halves a prompt, it keeps so many tokens over half of the window, give or take one.
const OVER_HALF: u32 = 2;

/// The window at which the prompt was cut, if the server has `counted` what such a cut leaves.
pub(crate) fn cut_at(counted: u32, estimate: u32, window: Option<u32>) -> Option<u32> {
    let is_half_of = |window: &u32| counted.abs_diff(window / 2 + OVER_HALF) <= 1;
    match window {
        Some(window) if counted.abs_diff(window) <= 1 => Some(window),
        Some(window) => Some(window).filter(|window| is_half_of(window) && estimate > counted + counted / 4),
        None if estimate <= counted + counted / 2 => None,
        None if counted.is_power_of_two() => Some(counted).filter(|&window| window >= SMALLEST_WINDOW),
        None => counted
            .checked_next_power_of_two()
            .filter(|window| *window >= SMALLEST_WINDOW && is_half_of(window)),
    }
}

/// What a reply may use of the `room` that the prompt seems to leave. The estimate may be low, and a server such as
/// vLLM refuses a request that could run past its window.
pub(crate) fn with_margin(room: u32, estimate: u32) -> u32 {
    room - (estimate / 4 + 64).min(room / 2)
}

/// A prompt that a server has counted.
#[derive(Clone)]
pub(crate) struct Counted {
    pub(crate) messages: Vec<Message>,
    pub(crate) tokens: u32,
}

impl Counted {
    /// Whether the request is this prompt with more after it.
    pub(crate) fn is_start_of(&self, request: &Request) -> bool {
        request.messages.len() > self.messages.len() && request.messages.starts_with(&self.messages)
    }
}
