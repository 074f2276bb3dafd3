//! What finding and loading a model needs from the program that asks for one.

pub const BUILTIN: &str = "builtin";

/// The program that wants a model, and through it any person.
pub trait Host {
    fn note(&mut self, text: &str);
    /// A long step has got so far.
    fn progress(&mut self, what: &str, done: u64, total: u64);
    fn confirm(&mut self, question: &str) -> bool;
    /// The command to run again, with these flags.
    fn command_with(&self, flags: &str) -> String;
}
