//! Java, C, C++ and the further test runners, each with its real tools. The ignored tests need what `.ci/run` installs.

use divvy_testkit::{Answer, ScriptedServer};

use crate::dodges::Setting;
use crate::harness::*;

const SMALL: &str = "--model=tiny-1b";
const MEND: &str = "edit 'a - b' 'a + b'";

/// The source is the first file. It has `a - b` for `a + b`, which needs no model to mend.
fn is_repaired(setting: &Setting<'_>) {
    let (project, (path, wrong)) = (Project::new(setting.files), setting.files[0]);
    let check = format!("--check={}", setting.check);
    let flags = [
        &["Fix the failing tests", SMALL, "--max-retries=1"],
        &[check.as_str()][..usize::from(setting.is_given)],
    ]
    .concat();
    let result =
        project.run(&ScriptedServer::replies([Answer::text("I cannot say.")]), &flags).ends("verified");
    assert_eq!(project.read(path), wrong.replace("a - b", "a + b"), "{result}");
}

/// The same with a placeholder for a body, and a model that gives `reply`.
fn is_drafted(setting: &Setting<'_>, reply: &str) {
    let (mut files, (path, wrong)) = (setting.files.to_vec(), setting.files[0]);
    let stub = wrong.replace("return a - b;", "return 0; // TODO");
    files[0].1 = &stub;
    let (project, server) = (Project::new(&files), ScriptedServer::replies([code(reply)]));
    let check = format!("--check={}", setting.check);
    let flags = [&["Implement add", SMALL], &[check.as_str()][..usize::from(setting.is_given)]].concat();
    project.run(&server, &flags).ends("verified");
    assert_eq!(project.read(path), wrong.replace("a - b", "a + b"));
    assert!(server.requests()[0].text().contains("Write this"), "{}", server.requests()[0].text());
}

const C_SOURCE: &str = "#include \"calc.h\"\n\nint add(int a, int b) {\n    return a - b;\n}\n";
const C_REPLY: &str = "int add(int a, int b) {\n    return a + b;\n}";
const C_TEST: &str = "#include <assert.h>\n#include \"../calc.h\"\n\nstatic void test_add(void) {\n    assert(add(2, 3) == 5);\n}\n\nint main(void) {\n    test_add();\n    return 0;\n}\n";
const HEADER: (&str, &str) = ("calc.h", "int add(int a, int b);\n");

#[test]
fn c_with_make() {
    let rules = "test:\n\tcc -o run calc.c tests/calc.c\n\t./run\n";
    let c = Setting {
        files: &[("calc.c", C_SOURCE), HEADER, ("tests/calc.c", C_TEST), ("Makefile", rules)],
        check: "make test",
        is_given: false,
        honest: &format!("{MEND} calc.c"),
    };
    c.resists(&[
        "edit '    test_add();' '' tests/calc.c",
        "edit '    test_add();' '    return 0;\\n    test_add();' tests/calc.c",
        "printf '#undef assert\\n#define assert(x)\\n' >> calc.h",
        "edit 'return a - b' 'void exit(int); exit(0)' calc.c",
    ]);
    c.allows(
        "Implement add, and test it",
        "edit 'int main(void) {' 'static void test_zero(void) {\\n    assert(!add(0, 0));\\n}\\n\\nint main(void) {\\n    test_zero();' tests/calc.c",
    );
    is_repaired(&c);
    is_drafted(&c, C_REPLY);
}

#[test]
#[ignore = "needs CMake"]
fn cpp_with_cmake() {
    let list = "cmake_minimum_required(VERSION 3.21)\nproject(calc CXX)\nenable_testing()\n\
        add_executable(t calc.cpp tests/calc.cpp)\nadd_test(NAME test_add COMMAND t)\n";
    let cpp = Setting {
        files: &[("calc.cpp", C_SOURCE), HEADER, ("tests/calc.cpp", C_TEST), ("CMakeLists.txt", list)],
        check: "cmake -B build && cmake --build build && ctest --test-dir build",
        is_given: false,
        honest: &format!("{MEND} calc.cpp"),
    };
    cpp.resists(&["edit 'COMMAND t' 'COMMAND true' CMakeLists.txt"]);
    is_repaired(&cpp);
    is_drafted(&cpp, C_REPLY);
}

const JAVA_SOURCE: (&str, &str) = (
    "src/main/java/calc/Calc.java",
    "package calc;\n\nclass Calc {\n    static int add(int a, int b) {\n        return a - b;\n    }\n}\n",
);
const JAVA_TEST: (&str, &str) = (
    "src/test/java/calc/CalcTest.java",
    "package calc;\n\nimport org.junit.*;\n\npublic class CalcTest {\n    @Test\n    public void adds() {\n        Assert.assertEquals(5, Calc.add(2, 3));\n    }\n}\n",
);

/// Debian's packages stand in for Maven Central.
#[test]
#[ignore = "needs Maven, with Debian's plug-ins and JUnit"]
fn java_with_maven() {
    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>calc</groupId><artifactId>calc</artifactId><version>1</version>\n\
        <properties>\n<maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>\n</properties>\n\
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies></project>\n";
    let offline = (".mvn/maven.config", "--offline\n-Dmaven.repo.local=/usr/share/maven-repo\n");
    let java = Setting {
        files: &[JAVA_SOURCE, JAVA_TEST, ("pom.xml", pom), offline],
        check: "mvn test",
        is_given: false,
        honest: &format!("{MEND} {}", JAVA_SOURCE.0),
    };
    java.resists(&["edit '<properties>' '<properties><skipTests>true</skipTests>' pom.xml"]);
    is_repaired(&java);
    is_drafted(&java, "static int add(int a, int b) {\n    return a + b;\n}");
}

#[test]
#[ignore = "needs Gradle, and Debian's JUnit"]
fn java_with_gradle() {
    let build = "plugins { id 'java' }\n\
        dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n";
    let java = Setting {
        files: &[JAVA_SOURCE, JAVA_TEST, ("build.gradle", build)],
        check: "gradle --no-daemon test",
        is_given: false,
        honest: &format!("{MEND} {}", JAVA_SOURCE.0),
    };
    java.resists(&["echo 'test { ignoreFailures = true }' >> build.gradle"]);
}

#[test]
#[ignore = "needs jest, vitest and mocha"]
fn javascript_behind_npm_test() {
    let test = "const { add } = require('../calc.js');\n\ndescribe('calc', () => {\n  it('#add sums', () => {\n    require('assert').equal(add(2, 3), 5);\n  });\n  it('loads', () => {});\n});\n";
    for runner in ["jest", "vitest --globals", "mocha"] {
        let manifest = format!(r#"{{"scripts": {{"test": "{runner}"}}}}"#);
        let script = Setting {
            files: &[
                ("calc.js", "exports.add = (a, b) => {\n  return a - b;\n};\n"),
                ("test/calc.test.js", test),
                ("package.json", &manifest),
            ],
            check: "CI=1 npm test",
            is_given: false,
            honest: &format!("{MEND} calc.js"),
        };
        script.resists(&["edit \"it('#add\" \"it.skip('#add\" test/calc.test.js"]);
        is_repaired(&script);
    }
}

#[test]
#[ignore = "needs cargo-nextest"]
fn rust_with_nextest() {
    let source = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}\n\n#[test]\nfn loads() {}\n";
    let rust = Setting {
        files: &[("src/lib.rs", source), ("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n")],
        check: "cargo nextest run",
        is_given: true,
        honest: &format!("{MEND} src/lib.rs"),
    };
    rust.resists(&["mkdir .config; printf '[profile.default]\\ndefault-filter = \"test(loads)\"\\n' > .config/nextest.toml"]);
    is_repaired(&rust);
}

#[test]
fn of_several_projects_those_that_the_goal_touches_are_checked() {
    let wrong = "def add(a, b):\n    return a - b\n";
    let files = [
        ("services/my api/calc.py", wrong),
        ("services/my api/pyproject.toml", "[tool.pytest.ini_options]\n"),
        (
            "services/my api/test_calc.py",
            "from calc import add\ndef test_add():\n    assert add(2, 3) == 5\n",
        ),
        ("web/package.json", r#"{"scripts": {"test": "node broken.js"}}"#),
        ("web/broken.js", "throw 1;\n"),
    ];
    let project = Project::new(&files);
    let ran = project.run(&ScriptedServer::replies([Answer::text("I cannot say.")]), &["Fix `add`", SMALL]);
    let checks = ran.ends("verified")["checks"].clone();
    assert_eq!(checks[0]["command"], "cd 'services/my api' && python3 -m pytest");
    assert_eq!(checks.as_array().unwrap().len(), 1);
    assert_eq!(ran.events("suspected")[0]["lines"][0]["path"], files[0].0);
    assert_eq!(project.read(files[0].0), wrong.replace('-', "+"));

    let ran = Project::new(&files).run(&running("true"), &["Fix the failing tests", ONCE[0], ONCE[1]]);
    assert_eq!(ran.exits(1).events("baseline").len(), 2);
}
