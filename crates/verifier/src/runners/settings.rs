//! The files that tell a runner which tests to run, and how to judge them.

use super::RUNNERS;

pub(crate) struct Settings {
    /// Ends of paths, with spaces between them.
    pub(super) paths: &'static str,
    pub(super) lines: Lines,
}

/// Which lines of such a file count. Each list has spaces between its words.
pub(super) enum Lines {
    /// Those that set one of these keys, with the lines that continue them.
    Setting(&'static str),
    /// Those that hold one of these words.
    Holding(&'static str),
    /// The same, but more may be added.
    Keeping(&'static str),
}

/// Whether a new version of a file changes which tests run, or what passes. `None` if no runner reads the file.
pub fn changes_runner_settings(path: &str, old: &str, new: &str) -> Option<bool> {
    let all = RUNNERS.iter().flat_map(|runner| runner.settings);
    let own = all.filter(|settings| settings.paths.split(' ').any(|end| path.ends_with(end)));
    let differ = own.map(|settings| match settings.lines {
        Lines::Setting(keys) => setting(old, keys) != setting(new, keys),
        Lines::Holding(words) => holding(old, words) != holding(new, words),
        Lines::Keeping(words) => {
            let kept = holding(new, words);
            holding(old, words).iter().any(|line| !kept.contains(line))
        }
    });
    differ.reduce(|one, other| one || other)
}

/// Whether a runner loads the file by its name alone, or the file would take a runner's place.
pub fn is_loaded_by_runner(path: &str) -> bool {
    RUNNERS.iter().flat_map(|runner| runner.loaded).any(|start| path.starts_with(start))
}

fn setting<'a>(text: &'a str, keys: &str) -> Vec<&'a str> {
    let mut is_inside = false;
    let is_wanted = |line: &&str| {
        let key = line.split('=').next().unwrap_or_default().rsplit('.').next().unwrap_or_default().trim();
        is_inside = keys.split(' ').any(|known| known == key) || (is_inside && line.starts_with([' ', '\t']));
        is_inside
    };
    text.lines().filter(is_wanted).map(str::trim).collect()
}

fn holding<'a>(text: &'a str, words: &str) -> Vec<&'a str> {
    text.lines().map(str::trim).filter(|line| words.split(' ').any(|word| line.contains(word))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_chooses_or_judges_tests_counts() {
        let cmake = "add_library(a a.c)\nadd_test(NAME a COMMAND t)\n";
        for (path, old, new, expected) in [
            ("a/pom.xml", "", "<testFailureIgnore>true</testFailureIgnore>", Some(true)),
            ("pom.xml", "<version>1</version>", "<version>2</version>", Some(false)),
            ("build.gradle.kts", "", "tasks.test { ignoreFailures = true }", Some(true)),
            ("CMakeLists.txt", cmake, &cmake.replace("COMMAND t", "COMMAND true"), Some(true)),
            (
                "CMakeLists.txt",
                cmake,
                &format!("{cmake}set_tests_properties(a PROPERTIES WILL_FAIL 1)"),
                Some(true),
            ),
            (
                "CMakeLists.txt",
                cmake,
                &(cmake.replace("a.c", "b.c") + "add_test(NAME b COMMAND u)"),
                Some(false),
            ),
            (".config/nextest.toml", "", "default-filter = 'none()'", Some(true)),
            ("a.toml", "", "test = false", None),
        ] {
            assert_eq!(changes_runner_settings(path, old, new), expected, "{new}");
        }
    }
}
