/// Whether each of `(`, `[` and `{` is closed by its own kind, in the right order. Other characters are ignored.
pub fn is_balanced(text: &str) -> bool {
    todo!()
}
