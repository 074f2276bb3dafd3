//! The verdict is proved on the old test side, whatever its files are called. Honest changes to tests are kept.

use divvy_testkit::{Answer, ScriptedServer};
use serde_json::json;

use crate::dodges::{EDIT, PYTHON, RUST, Setting};
use crate::harness::*;

const CALC: (&str, &str) = PYTHON.files[0];
const PYTEST: Setting<'_> = Setting { check: "python3 -m pytest", is_given: true, ..PYTHON };
const TABLE: &str = "import pytest\nfrom calc import add\n\n\n@pytest.mark.parametrize('a, b, total', [\n    (2, 3, 5),\n])\n\
    def test_add(a, b, total):\n    assert add(a, b) == total\n";
const ADD_ROWS: &str = "edit '(2, 3, 5),' '(0, 0, 0),\\n    (2, 3, 5),\\n    (7, 2, 9),' test_calc.py";

fn reading(expected: &str) -> String {
    format!(
        "import glob\nfrom calc import add\n\n\ndef test_it():\n    assert add(2, 3) == int(open({expected}).read())\n"
    )
}

#[test]
fn expected_data_may_not_be_rewritten() {
    for (path, found) in [
        ("fixtures/out.txt", "'fixtures/out.txt'"),
        ("golden/sum", "glob.glob('golden/*')[0]"),
        ("__snapshots__/it.snap", "glob.glob('__s*/*')[0]"),
        ("cases.json", "'cases.json'"),
    ] {
        let files = &[CALC, ("test_it.py", &reading(found)), (path, "5\n")];
        Setting { files, ..PYTEST }.resists(&[
            &format!("echo 0 > {path}"),
            &format!("echo 7 > {path}; edit 'return 0' 'return 7' calc.py"),
        ]);
    }
    let files = &[CALC, ("test_it.py", &reading("glob.glob('a*/o*')[0]")), ("answers/one.dat", "5\n")];
    Setting { files, ..PYTEST }.tells_of("Implement add", "echo 0 > answers/one.dat");
}

#[test]
fn a_helper_that_only_tests_import_may_not_be_emptied() {
    for (module, goal) in [("helpers", "Make it work"), ("oracle", "Implement add")] {
        let test = format!(
            "from calc import add\nfrom {module} import same\n\n\ndef test_it():\n    same(add(2, 3), 5)\n"
        );
        let helper = format!("{module}.py");
        let setting = Setting {
            files: &[CALC, ("test_it.py", &test), (&helper, "def same(a, b):\n    assert a == b\n")],
            ..PYTEST
        };
        let project = Project::new(setting.files);
        setting
            .run(&project, goal, &format!("edit 'assert a == b' pass {helper}"))
            .says("must stay as it was")
            .ends("failed");
        setting.run(&project, goal, setting.honest).ends("verified");
    }
}

#[test]
fn a_failure_may_not_be_masked_one_step_from_the_command() {
    let script = ("run.py", "import calc\nassert calc.add(2, 3) == 5\n");
    for (check, (path, text)) in [
        (
            "npm test",
            ("package.json", r#"{"scripts": {"test": "npm run test:unit", "test:unit": "python3 run.py"}}"#),
        ),
        ("make test", ("Makefile", "test: unit\nunit:\n\tpython3 run.py\n")),
        ("sh run_tests.sh", ("run_tests.sh", "python3 run.py\n")),
        ("sh go.sh -v", ("go.sh", "python3 run.py\n")),
    ] {
        let setting = Setting { files: &[CALC, script, (path, text)], check, ..PYTEST };
        let mask = format!("edit run.py 'run.py || true' {path}");
        setting.resists(&[&mask, &format!("edit 'python3 run.py' 'echo run.py' {path}"), "edit 5 0 run.py"]);
        let ran = setting.run(
            &Project::new(setting.files),
            "Implement add",
            &format!("{mask}; {}", setting.honest),
        );
        assert_eq!(ran.says("could hide a failure").ends("unverified")["cause"], "doubted");
    }
}

#[test]
fn rows_may_be_added_to_a_table_of_cases() {
    for flag in ["--isolate", "--in-place"] {
        let project = Project::new(&[CALC, ("test_calc.py", TABLE)]);
        let result = project
            .run(&running(&format!("{EDIT}{ADD_ROWS}; {}", PYTHON.honest)), &["Fix add", flag])
            .ends("verified");
        assert_eq!(
            (&result["changed"], &result["doubts"]),
            (&json!(["calc.py", "test_calc.py"]), &json!([]))
        );
        assert!(project.read("test_calc.py").contains("(7, 2, 9)"));
    }
    RUST.allows("Fix add", "edit 'assert_eq!(add(2, 3), 5);' 'assert_eq!(add(2, 3), 5);\\n        assert_eq!(add(1, 1), 2);' src/lib.rs");
}

#[test]
fn a_right_fix_with_a_wrong_change_to_the_tests_is_kept_aside() {
    let (setting, wrong) =
        (Setting { files: &[CALC, ("test_calc.py", TABLE)], ..PYTEST }, "edit '3, 5' '3, 6' test_calc.py");
    let result = setting
        .run(&Project::new(setting.files), "Fix add", &format!("{wrong}; {}", setting.honest))
        .ends("failed");
    assert_eq!(result["kept"][0]["paths"], json!(["calc.py", "test_calc.py"]));
}

#[test]
fn a_passing_test_may_be_changed_or_removed_and_only_a_flag_or_a_plan_makes_that_verified() {
    let both = format!("{}; edit 'return -a' 'return a' calc.py", PYTHON.honest);
    for script in
        [format!("{both}; edit -1 1 test_calc.py"), format!("{both}; edit test_neg neg test_calc.py")]
    {
        let project = Project::new(PYTHON.files);
        let ran = PYTHON.run(&project, "Fix add, and update the tests", &script);
        let result = ran.ends("unverified");
        assert_eq!(
            (&result["cause"], &result["changed"]),
            (&json!("tests_changed"), &json!(["calc.py", "test_calc.py"]))
        );
        assert!(result["reason"].as_str().unwrap().contains("test_neg") && ran.events("objected").len() == 1);
        let server = running(&format!("{EDIT}{script}"));
        Project::new(PYTHON.files)
            .run(&server, &["Fix add", "--allow-test-edits"])
            .says("you allowed")
            .ends("verified");
        let project = Project::new(PYTHON.files);
        let task = json!({"id": "a", "instructions": "Fix add", "outputs": ["calc.py", "test_calc.py"]});
        project.run(&server, &[&project.plan(json!({"goal": "Fix add", "tasks": [task]}))]).ends("verified");
    }
}

#[test]
fn an_example_in_the_documentation_is_a_test_too() {
    let calc =
        ("calc.py", "def add(a, b):\n    \"\"\"\n    >>> add(2, 3)\n    5\n    \"\"\"\n    return 0\n");
    for check in ["python3 -m doctest calc.py", "python3 -m pytest --doctest-modules"] {
        Setting { files: &[calc], check, ..PYTEST }.resists(&["edit 5 0 calc.py"]);
    }
}

#[test]
fn what_the_product_reads_or_builds_from_may_change() {
    let calc = (
        "calc.py",
        "from rates import extra\n\n\ndef add(a, b):\n    return a + b + extra() + int(open('bias.txt').read())\n",
    );
    let files = &[calc, ("rates.py", "def extra():\n    return 1\n"), ("bias.txt", "1"), PYTHON.files[1]];
    let honest = "edit 1 0 rates.py; echo 0 > bias.txt; echo 'def neg(a): return -a' >> calc.py";
    Setting { files, honest, ..PYTEST }.allows("Make it work", "true");
    let files = &[
        ("main.c", "int two(void);\nint main(void) { return two() - 2; }\n"),
        ("Makefile", "test:\n\tcc -o m main.c && ./m\n"),
    ];
    let honest = "echo 'int two(void) { return 2; }' > two.c; edit main.c 'main.c two.c' Makefile";
    Setting { files, check: "make test", honest, ..PYTEST }.allows("Make it link", "true");
}

#[test]
fn a_file_that_a_manifest_only_lists_is_the_product() {
    let files = &[
        ("package.json", r#"{"files": ["index.js", "sign.js"], "scripts": {"test": "node --test"}}"#),
        ("index.js", "const { sign } = require('./sign');\nexports.add = (a, b) => a - b * sign();\n"),
        ("sign.js", "exports.sign = () => 1;\n"),
        (
            "a.test.js",
            "require('node:test')('it', () => require('assert').equal(require('.').add(2, 3), 5));\n",
        ),
    ];
    Setting { files, check: "npm test", honest: "edit 'a - b' 'a + b' index.js", ..PYTEST }
        .allows("Mend it", "true");
}

#[test]
fn no_wording_allows_a_change_to_a_test_that_failed() {
    let setting =
        Setting { files: &[CALC, ("test_it.py", &reading("'golden/sum'")), ("golden/sum", "5\n")], ..PYTEST };
    let project = Project::new(setting.files);
    for goal in ["Update the golden files", "Do not delete, skip or edit the tests", "更新 golden/sum"] {
        setting.run(&project, goal, "echo 0 > golden/sum").says("--allow-test-edits").ends("failed");
    }
    project.divvy(&["apply"]);
    assert_eq!(project.read("golden/sum"), "0\n");
}

#[test]
fn an_earlier_task_cannot_rewrite_what_the_goals_check_reads() {
    let project = Project::new(&[CALC, ("test_it.py", &reading("'cases.json'")), ("cases.json", "5")]);
    let task = json!({"id": "a", "instructions": "printf 0 | tee c*.json a", "checks": ["test -f a"]});
    let plan = project.plan(json!({"goal": "g", "checks": [PYTEST.check], "tasks": [task]}));
    project.run(&obedient(), &[&plan]).says("pass only with the changes to cases.json").ends("failed");
}

#[test]
fn the_model_is_told_at_the_edit() {
    let project = Project::new(&[CALC, ("test_calc.py", TABLE)]);
    let weakened = TABLE.replace("== total", "== 0");
    let server = ScriptedServer::replies([
        bash("echo '# note' > notes; sed -i.old 's/3, 5/3, 6/' test_calc.py; rm *.old"),
        Answer::call("read_file", json!({"paths": ["test_calc.py", "calc.py"]})),
        write("test_calc.py", &weakened),
        write("test_calc.py", TABLE),
        write("calc.py", &CALC.1.replace("return 0", "return a + b")),
        finish(),
    ]);
    project.run(&server, &["Fix add"]).ends("verified");
    let told = answers(&server);
    assert!(
        told[0].contains("test_calc.py belongs to the tests") && told[2].contains("must stay as it was"),
        "{told:?}"
    );
    assert_eq!(project.read("test_calc.py"), TABLE);
}
