//! Rules and the classifier, on strings. Nothing here is ever run.

use divvy_tools::{Permission, Permissions, Rule, Toolbox, forbidden};

const HOME: &str = "/home/ada";

fn permissions(rules: &[&str]) -> Permissions {
    let rules = rules.iter().map(|rule| Rule::parse(rule, &Toolbox::default()).expect("a valid rule"));
    Permissions::new(rules.collect(), HOME)
}

#[test]
fn some_commands_never_run_however_they_are_spelt() {
    let all = permissions(&["allow bash"]);
    for command in [
        "rm -rf /",
        "rm -fr /*",
        "rm -r -f --no-preserve-root //",
        "sudo -u root /bin/rm -rf '/'",
        "rm -rf ~",
        "rm -rf ~/*",
        "rm -rf \"$HOME\"",
        "rm -rf ${HOME}/",
        "rm -rf /home/ada",
        "rm -rf /home",
        "rm -rf /usr/../",
        "cd / && rm -rf *",
        "cd; rm -rf .",
        "find / -delete",
        "echo $(rm -rf /)",
        "bash -c 'rm -rf ~'",
        "eval rm -rf /",
        "\\rm -rf /etc",
        ":(){ :|:& };:",
        "bomb() { bomb & bomb; }; bomb",
        "mkfs.ext4 /dev/sda1",
        "mkfs -t vfat x",
        "format C:",
        "dd if=/dev/zero of=/dev/sda",
        "cat image > /dev/nvme0n1",
        "pkill -f server",
        "killall node",
        "true; timeout 5 pkill x",
        "kill $(pgrep python)",
        "ps aux | grep node | awk '{print $2}' | xargs kill -9",
        "kill -9 -1",
        "taskkill /IM node.exe",
    ] {
        assert!(matches!(all.of_command(command), Permission::Denied(_)), "{command}");
    }
    assert!(forbidden(&"x".repeat(200_000), HOME).is_some_and(|why| why.contains("128 KiB")));
}

#[test]
fn commands_that_only_look_like_those_do_run() {
    for command in [
        "rm -rf build",
        "rm -rf ./*",
        "rm -rf /tmp/out",
        "rm ~/project/a.txt",
        "cd src && rm -rf *",
        "echo 'rm -rf /'",
        "grep -r mkfs .",
        "ruff format .",
        "git log --format=%h",
        "cargo fmt",
        "dd if=/dev/zero of=data bs=1 count=1",
        "ls 2>/dev/null >/dev/stderr",
        "kill $!",
        "kill -1 1234",
        "kill %1; ps | grep x",
        "f() { f; }",
        "find . -name '*.o' -delete",
        "cat > notes.md <<END\npkill is banned\nEND",
    ] {
        assert_eq!(forbidden(command, HOME), None, "{command}");
    }
}

#[test]
fn each_part_needs_its_own_leave_and_a_denial_wins() {
    let rules = permissions(&[
        "allow bash(git *)",
        " ALLOW  Bash( ls )",
        "allow bash(make > log)",
        "deny bash(curl *)",
        "deny run_bash(git push *)",
    ]);
    let (allowed, open, denied) = ("allowed", "open", "denied");
    for (command, expected) in [
        ("git status", allowed),
        ("git", allowed),
        ("git  commit -m 'a; b' && ls | git hash-object --stdin", allowed),
        ("make > log", allowed),
        ("gitk", open),
        ("ls -l", open),
        ("git status; rm x", open),
        ("git status\nrm x", open),
        ("git log $(rm x)", open),
        ("git log `rm x`", open),
        ("git log \"$X\"", open),
        ("git log > out", open),
        ("PATH=. git status", open),
        ("./git status", open),
        ("git log 'unclosed", open),
        ("echo curl", open),
        ("git push", denied),
        ("git status && curl x", denied),
        ("echo $(curl x)", denied),
        ("/usr/bin/curl x", denied),
        ("env A=1 curl x", denied),
        ("sh -c \"ls; c'ur'l x\"", denied),
        ("if true; then A=1 curl x >y; fi", denied),
    ] {
        let found = match rules.of_command(command) {
            Permission::Allowed => allowed,
            Permission::Open => open,
            _ => denied,
        };
        assert_eq!(found, expected, "{command}");
    }
}

#[test]
fn a_rule_on_writing_holds_for_every_tool_that_writes() {
    let rules = permissions(&[
        "allow write_file(src/*)",
        "deny edit_file(*.lock)",
        "deny read_file(secrets)",
        "deny list_dir",
    ]);
    let of = |tool, paths: &[&str]| {
        rules.of_paths(tool, &paths.iter().map(|path| path.to_string()).collect::<Vec<_>>())
    };
    assert_eq!(of("edit_file", &["src/a/b.rs"]), Permission::Allowed);
    assert_eq!(of("move_path", &["src/a", "b"]), Permission::Open);
    assert!(matches!(of("delete_path", &["src/Cargo.LOCK"]), Permission::Denied(_)));
    assert!(matches!(of("list_dir", &[]), Permission::Denied(_)));
    assert!(rules.unreadable().is_match("a/secrets/key") && !rules.unreadable().is_match("secrets.rs"));
}

#[test]
fn a_broken_rule_says_what_is_wrong() {
    for (rule, fault) in [
        ("permit bash(ls)", "allow or deny"),
        ("deny", "no tool"),
        ("deny bsah(ls)", "`bsah`"),
        ("deny bash(ls", "`)`"),
        ("deny bash()", "empty"),
    ] {
        assert!(Rule::parse(rule, &Toolbox::default()).is_err_and(|error| error.contains(fault)), "{rule}");
    }
}
