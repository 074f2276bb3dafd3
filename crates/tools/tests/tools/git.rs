//! Git, in a repository with no commit, a subfolder and a worktree.

use super::*;

#[tokio::test]
async fn git_is_read_wherever_the_workspace_lies() {
    let mut desk = Desk::roomy(&[("main/top", "top\n"), ("main/sub/a", "one\n")]);
    let top = desk.folder.path().to_owned();
    let sh = |script: &str| {
        let script = format!("git() {{ command git -c user.name=Ada -c user.email=a@b \"$@\"; }}; {script}");
        assert!(
            std::process::Command::new("sh")
                .args(["-ec", &script])
                .current_dir(top.join("main"))
                .status()
                .unwrap()
                .success()
        );
    };
    let within = |folder: &str| {
        let files = Files::open(&top.join(folder), Vec::new()).unwrap();
        let processes = Shell::new(files.root(), Default::default()).scope(files.root());
        ToolContext::new(files, processes, 2000)
    };
    sh("git init -qb work; git add top");
    desk.context = within("main");
    desk.gives("git_status", json!({}), "## work, with no commit yet\n?? sub/a\nA  top").await;
    desk.gives("git_log", json!({}), "There are no such commits.").await;
    sh("git commit -qm first; git add .; git commit -qm second --date=2020-01-02T12:00Z; git worktree add -qb other ../tree
        for place in . ../tree; do (cd $place; echo two >> sub/a; git add sub; echo three >> sub/a; echo more >> top); done");
    for (folder, branch) in [("main/sub", "work"), ("tree/sub", "other")] {
        desk.context = within(folder);
        desk.gives("git_status", json!({}), &format!("## {branch}\nMM a")).await;
        desk.gives("git_diff", json!({}), "--- a/a\n+++ b/a\n@@ -1,2 +1,3 @@\n one\n two\n+three").await;
        desk.gives(
            "git_diff",
            json!({"staged": true, "path": "a"}),
            "--- a/a\n+++ b/a\n@@ -1 +1,2 @@\n one\n+two",
        )
        .await;
        assert_eq!(&desk.call("git_log", json!({})).await.unwrap()[8..], " 2020-01-02 Ada: second\n");
    }
}
