//! Tests that stand inside a source of the product, as Rust's do.

use divvy_syntax::{Item, Kind, Language, outline};

/// The text of `product`, with the tests of another version of the same file in place of their namesakes.
/// `None` if that makes no difference.
pub fn with_tests_of(path: &str, product: &str, other: &str) -> Option<String> {
    let language = Language::of(path)?;
    let (own, mut mixed) = (outline(language, product.as_bytes()), product.to_owned());
    let (mut replacements, mut missing) = (Vec::new(), String::new());
    for test in outermost_tests(language, other) {
        let text = &other[test.span.clone()];
        match own.iter().find(|item| item.kind != Kind::Import && item.path() == test.path()) {
            Some(namesake) => replacements.push((namesake.span.clone(), text)),
            None => missing += &format!("\n{text}\n"),
        }
    }
    replacements.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    replacements.dedup_by(|earlier, later| earlier.0.end > later.0.start);
    replacements.into_iter().for_each(|(span, text)| mixed.replace_range(span, text));
    Some(mixed + &missing).filter(|mixed| mixed != product)
}

fn outermost_tests(language: Language, text: &str) -> Vec<Item> {
    let mut tests = outline(language, text.as_bytes());
    tests.retain(|item| match item.kind {
        Kind::Container => language.is_suite(item),
        Kind::Test => language.conventions().declares_tests,
        _ => false,
    });
    tests.dedup_by(|inner, outer| inner.span.start < outer.span.end);
    tests
}

/// Whether an example in the documentation, which a runner may check, was changed or removed.
pub(super) fn changes_examples(path: &str, old: &str, new: &str) -> bool {
    Language::of(path).is_some_and(|language| {
        let mut kept = language.examples(new).into_iter();
        !language.examples(old).into_iter().all(|line| kept.any(|own| own == line))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_product_stays_and_its_tests_are_the_others() {
        let file = |product: &str, tests: &str| {
            format!(
                "fn f() {{ {product} }}\n\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn t() {{ {tests} }}\n}}\n"
            )
        };
        assert_eq!(with_tests_of("a.rs", &file("1", "a"), &file("2", "b")), Some(file("1", "b")));
        assert_eq!(with_tests_of("a.rs", &file("1", "a"), &file("2", "a")), None);
        assert_eq!(with_tests_of("a.rs", "fn f() { 1 }\n", &file("2", "b")), Some(file("1", "b")));
    }
}
