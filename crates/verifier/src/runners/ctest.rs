//! CMake's ctest, for which a test is mostly a whole program.

use super::settings::{Lines, Settings};
use super::{Runner, USUAL, has_word, junit, quoted};

const PATHS: &str = "CMakeLists.txt .cmake";

pub(super) const CTEST: Runner = Runner {
    names: &["ctest"],
    reporting: |arguments, folder| {
        Ok(format!("{arguments} --output-junit {}", quoted(folder.join(junit::FILE))))
    },
    read: |run| junit::report(&run.folder.join(junit::FILE)),
    names_tests: |arguments| !has_word(arguments, &["-N", "--show-only", "--version"]),
    settings: &[
        Settings { paths: PATHS, lines: Lines::Keeping("add_test discover_tests enable_testing") },
        Settings {
            paths: PATHS,
            lines: Lines::Holding(
                "WILL_FAIL _REGULAR_EXPRESSION SKIP_RETURN_CODE DISABLED NDEBUG CMAKE_BUILD_TYPE",
            ),
        },
    ],
    ..USUAL
};
