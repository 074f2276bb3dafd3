//! CMake's ctest, for which a test is mostly a whole program.

use std::io;
use std::path::Path;

use super::settings::{Lines, Settings};
use super::{Finished, Report, Runner, has_word, junit, quoted};

pub(super) struct Ctest;

impl Runner for Ctest {
    fn names(&self) -> &'static [&'static str] {
        &["ctest"]
    }

    fn reporting(&self, arguments: &str, folder: &Path) -> io::Result<String> {
        Ok(format!("{arguments} --output-junit {}", quoted(folder.join(junit::FILE))))
    }

    fn read(&self, run: &Finished<'_>) -> Option<Report> {
        junit::report(&run.folder.join(junit::FILE))
    }

    fn names_tests(&self, arguments: &str) -> bool {
        !has_word(arguments, &["-N", "--show-only", "--version"])
    }

    fn settings(&self) -> &'static [Settings] {
        const PATHS: &str = "CMakeLists.txt .cmake";
        &[
            Settings { paths: PATHS, lines: Lines::Keeping("add_test discover_tests enable_testing") },
            Settings {
                paths: PATHS,
                lines: Lines::Holding(
                    "WILL_FAIL _REGULAR_EXPRESSION SKIP_RETURN_CODE DISABLED NDEBUG CMAKE_BUILD_TYPE",
                ),
            },
        ]
    }
}
