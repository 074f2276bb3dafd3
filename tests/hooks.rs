//! The user's own commands, after an edit and at the end of a run.

use divvy_testkit::ScriptedServer;

use crate::harness::*;

const STAMP: &str = r#"--after-edit=for file in $DIVVY_HOOK_FILES; do echo '# seen' >> "$file"; done"#;

#[test]
fn what_a_hook_makes_of_an_edit_is_delivered_and_the_model_hears_of_one_that_fails() {
    for flags in [&["--strategy=tools"][..], &["--strategy=tools", "--in-place"], &["--strategy=draft"]] {
        let replies = if flags[0].ends_with("tools") {
            vec![write("calc.py", RIGHT), finish()]
        } else {
            vec![code(RIGHT)]
        };
        let (project, server) = (Project::new(&[STUB, TEST]), ScriptedServer::replies(replies));
        project
            .run(&server, &[&["Implement add", STAMP, "--after-edit=echo too long; false"], flags].concat())
            .ends("verified");
        assert!(project.read("calc.py").ends_with("a + b\n# seen\n"), "{flags:?}");
        assert!(flags[0].ends_with("draft") || answers(&server)[0].contains("exited with 1: too long"));
        project.divvy(&["undo"]).exits(0);
        assert_eq!(project.read("calc.py"), STUB.1);
    }
}

#[test]
fn a_projects_hook_runs_at_the_end_only_once_the_project_is_trusted() {
    let project = Project::new(&[(
        "divvy.toml",
        "after-run = ['echo $DIVVY_HOOK_STATUS $DIVVY_HOOK_FILES > ~/told; false']\n",
    )]);
    project.run(&obedient(), &["touch a", "--check=test -f a"]).says("divvy trust").ends("verified");
    assert!(!project.home.join("told").exists());
    project.divvy(&["trust"]).exits(0);
    project.run(&obedient(), &["touch b", "--check=test -f b"]).says("your hook").ends("verified");
    assert_eq!(std::fs::read_to_string(project.home.join("told")).unwrap(), "verified b\n");
}
