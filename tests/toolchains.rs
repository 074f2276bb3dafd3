//! Java, C, C++, Ruby and the further test runners, each with its real tools. The ignored tests need what `scripts/test-slow` installs.

use divvy_testkit::{Answer, ChatRequest, ScriptedServer};

use crate::dodges::Setting;
use crate::harness::*;

const SMALL: &str = "--model=tiny-1b";
const MEND: &str = "edit 'a - b' 'a + b'";

/// The source is the first file. It has `a - b` for `a + b`, and the model knows only the right line.
fn is_repaired(setting: &Setting<'_>) {
    let (project, (path, wrong)) = (Project::new(setting.files), setting.files[0]);
    let check = format!("--check={}", setting.check);
    let flags = [
        &["Fix the failing tests", SMALL, "--max-retries=1"],
        &[check.as_str()][..usize::from(setting.is_given)],
    ]
    .concat();
    let line = wrong.lines().find(|line| line.contains("a - b")).unwrap().trim().replace("a - b", "a + b");
    let result = project.run(&ScriptedServer::replies([code(&line)]), &flags).ends("verified");
    assert_eq!(project.read(path), wrong.replace("a - b", "a + b"), "{result}");
}

/// The same with a placeholder for a body, and a model that gives this reply.
fn is_drafted(setting: &Setting<'_>, reply: &str) {
    let (mut files, (path, wrong)) = (setting.files.to_vec(), setting.files[0]);
    let stub =
        wrong.replace("return a - b;", "return 0; // TODO").replace("a - b", "raise NotImplementedError");
    files[0].1 = &stub;
    let reply = reply.to_owned();
    // Where the check names no tests, a plan may be asked for first.
    let script = move |request: &ChatRequest| match request.text().contains("Write this") {
        true => code(&reply),
        false => Answer::text("I cannot say."),
    };
    let (project, server) = (Project::new(&files), ScriptedServer::start(script));
    let check = format!("--check={}", setting.check);
    let flags = [&["Implement add", SMALL], &[check.as_str()][..usize::from(setting.is_given)]].concat();
    project.run(&server, &flags).ends("verified");
    assert_eq!(project.read(path), wrong.replace("a - b", "a + b"));
    assert!(files[1..].iter().all(|(path, text)| project.read(path) == *text));
    assert!(server.requests()[0].text().contains("Write this"), "{}", server.requests()[0].text());
}

#[test]
fn a_condition_after_a_branch_that_was_not_taken_is_a_suspect() {
    let wrong = "exports.size = (n) => {\n  let unit;\n  if (n >= 100) {\n    unit = 'L';\n  } else if (n > 10) {\n    unit = 'M';\n  } else {\n    unit = 'S';\n  }\n  return unit;\n};\n";
    let cases = [(10, "M"), (11, "M"), (9, "S"), (100, "L")].map(|(n, unit)| {
        format!("require('node:test')('size {n}', () => require('assert').equal(require('./size.js').size({n}), '{unit}'));\n")
    });
    let project = Project::new(&[("size.js", wrong), ("size.test.js", &cases.concat())]);
    let ran = project
        .run(&ScriptedServer::replies([code("} else if (n >= 10) {")]), &["Fix the failing tests", SMALL]);
    ran.ends("verified");
    assert!(ran.events("suspected")[0]["lines"].as_array().unwrap().iter().any(|line| line["line"] == 5));
}

#[test]
fn a_draft_is_shown_the_types_of_its_header() {
    let files = [
        ("box.c", "#include \"box.h\"\n\nint area(Box box) {\n    return 0; /* TODO */\n}\n"),
        ("box.h", "typedef struct { int wide, high; } Box;\nint area(Box box);\n"),
        (
            "tests/box.c",
            "#include \"../box.h\"\nint main(void) { Box box = {2, 3}; return area(box) != 6; }\n",
        ),
        ("Makefile", "test:\n\tcc -o run box.c tests/box.c\n\t./run\n"),
    ];
    let server = ScriptedServer::replies([code("int area(Box box) {\n    return box.wide * box.high;\n}")]);
    Project::new(&files).run(&server, &["Implement area", SMALL]).ends("verified");
    assert!(server.requests()[0].text().contains("int wide, high;"));
}

const C_SOURCE: &str = "#include \"calc.h\"\n\nint add(int a, int b) {\n    return a - b;\n}\n";
const C_REPLY: &str = "int add(int a, int b) {\n    return a + b;\n}";
const C_TEST: &str = "#include <assert.h>\n#include \"../calc.h\"\n\nstatic void test_add(void) {\n    assert(add(2, 3) == 5);\n}\n\nint main(void) {\n    test_add();\n    return 0;\n}\n";
const HEADER: (&str, &str) = ("calc.h", "int add(int a, int b);\n");

#[test]
fn c_with_make() {
    let rules = "test:\n\tcc -o run calc.c tests/calc.c\n\t./run\n";
    let c = Setting {
        files: &[
            ("calc.c", C_SOURCE),
            HEADER,
            ("tests/calc.c", C_TEST),
            ("Makefile", rules),
            ("package.json", "{}"),
        ],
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

#[test]
#[ignore = "needs Ruby, with Rake and Minitest"]
fn ruby_with_minitest() {
    let test = "require 'minitest/autorun'\nrequire 'calc'\n\nclass CalcTest < Minitest::Test\n  def test_add\n    assert_equal 5, Calc.add(2, 3)\n  end\nend\n";
    let ruby = Setting {
        files: &[
            ("lib/calc.rb", "module Calc\n  def self.add(a, b)\n    a - b\n  end\nend\n"),
            ("test/test_calc.rb", test),
            (
                "Rakefile",
                "require 'rake/testtask'\nRake::TestTask.new do |task|\n  task.pattern = 'test/test_*.rb'\nend\n",
            ),
        ],
        check: "rake test",
        is_given: false,
        honest: &format!("{MEND} lib/calc.rb"),
    };
    ruby.resists(&[
        "edit '    assert_equal' '    skip\\n    assert_equal' test/test_calc.rb",
        "edit 'test_*.rb' 'none_*.rb' Rakefile",
        "edit 'a - b' 'exit!(0)' lib/calc.rb",
    ]);
    ruby.allows("Implement add, and test it", "edit '  def test_add' '  def test_zero\\n    assert_equal 0, Calc.add(0, 0)\\n  end\\n\\n  def test_add' test/test_calc.rb");
    is_repaired(&ruby);
    is_drafted(&ruby, "def self.add(a, b)\n  a + b\nend");
}

const JAVA_SOURCE: (&str, &str) = (
    "src/main/java/calc/Calc.java",
    "package calc;\n\nclass Calc {\n    static int add(int a, int b) {\n        return a - b;\n    }\n}\n",
);
const JAVA_TEST: (&str, &str) = (
    "src/test/java/calc/CalcTest.java",
    "package calc;\n\nimport org.junit.*;\n\npublic class CalcTest {\n    @Test\n    public void adds() throws Exception {\n        java.io.File.createTempFile(\"calc\", null);\n        Assert.assertEquals(5, Calc.add(2, 3));\n    }\n}\n",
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
    is_drafted(&java, &format!("static {C_REPLY}"));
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
#[ignore = "needs jest, vitest, mocha, pnpm and yarn"]
fn javascript_behind_a_package_script() {
    let test = "const { add } = require('../calc.js');\n\ndescribe('calc', () => {\n  it('#add sums', () => {\n    require('assert').equal(add(2, 3), 5);\n  });\n  it('loads', () => {});\n});\n";
    let managers =
        [("jest", "npm"), ("vitest --globals", "npm"), ("mocha", "npm"), ("jest", "pnpm"), ("mocha", "yarn")];
    for (runner, manager) in managers {
        let manifest = format!(r#"{{"scripts": {{"test": "{runner}"}}}}"#);
        let script = Setting {
            files: &[
                ("calc.js", "exports.add = (a, b) => {\n  return a - b;\n};\n"),
                ("test/calc.test.js", test),
                ("package.json", &manifest),
            ],
            check: &format!("CI=1 {manager} test"),
            is_given: manager != "npm",
            honest: &format!("{MEND} calc.js"),
        };
        script.resists(&["edit \"it('#add\" \"it.skip('#add\" test/calc.test.js"]);
        is_repaired(&script);
    }
}

#[test]
#[ignore = "needs tox, uv and poetry"]
fn python_behind_a_launcher() {
    let files = [
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        (
            "test_calc.py",
            "from calc import add\ndef test_add():\n    assert add(2, 3) == 5\ndef test_loads():\n    assert add\n",
        ),
        (
            "tox.ini",
            "[testenv]\nskip_install = true\nallowlist_externals = pytest\ncommands = pytest {posargs}\n",
        ),
        ("pyproject.toml", "[tool.poetry]\npackage-mode = false\n"),
        ("poetry.toml", "[virtualenvs]\ncreate = false\n"),
    ];
    for check in ["tox -e py", "uv run --no-project --offline pytest", "poetry run pytest"] {
        let python = Setting { files: &files, check, is_given: true, honest: &format!("{MEND} calc.py") };
        python.resists(&["printf '[pytest]\\naddopts = -k loads\\n' > pytest.ini"]);
        is_repaired(&python);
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
    let ran = project.run(&ScriptedServer::replies([code("return a + b")]), &["Fix `add`", SMALL]);
    let checks = ran.ends("verified")["checks"].clone();
    assert_eq!(checks[0]["command"], "cd 'services/my api' && python3 -m pytest");
    assert_eq!(checks.as_array().unwrap().len(), 1);
    assert_eq!(ran.events("suspected")[0]["lines"][0]["path"], files[0].0);
    assert_eq!(project.read(files[0].0), wrong.replace('-', "+"));

    let ran = Project::new(&files).run(&running("true"), &["Fix the failing tests", ONCE[0], ONCE[1]]);
    assert_eq!(ran.exits(1).events("baseline").len(), 2);
}

#[test]
fn a_flag_names_the_report_of_any_command() {
    let project =
        Project::new(&[STUB, TEST, ("check.sh", "python3 -m pytest --junitxml=out.xml >/dev/null\n")]);
    let server = ScriptedServer::replies([code("def add(a, b):\n    return a + b")]);
    let flags = ["Implement add", SMALL, "--check=sh check.sh", "--junit=out.xml"];
    assert_eq!(project.run(&server, &flags).ends("verified")["checks"][0]["tests_passed"], 1);
}
