//! Commands that never run, whatever the rules and the mode.

use super::invocations::Invocations;

/// Parsing more than this would be slow, and Linux takes no longer argument.
const MAX_BYTES: usize = 128 << 10;
const HOMES: &[&str] = &["~", "$HOME", "${HOME}", "$USERPROFILE"];
const SYSTEM_FOLDERS: &str = "bin boot dev etc home lib opt root sbin usr var Users System";
const HARMLESS_DEVICES: &str = "null zero full stdout stderr tty fd shm tcp udp";

/// Why it never runs. `home` is the path of the user's home folder.
pub fn forbidden(command: &str, home: &str) -> Option<String> {
    if command.len() > MAX_BYTES {
        return Some("it is over the limit of 128 KiB; write it to a file".to_owned());
    }
    let Invocations { script, all, nested } = Invocations::of(command);
    let scripts = || nested.iter().chain([&script]);
    let runs = |names: &[&str]| all.iter().any(|words| names.contains(&words[0].as_str()));
    let mut folder = String::new();
    let each = all.iter().find_map(|words| {
        let (program, arguments) = (words[0].as_str(), &words[1..]);
        let has = |flags: &[&str]| {
            arguments.iter().any(|word| flags.iter().any(|flag| word.eq_ignore_ascii_case(flag)))
        };
        let hits_vital = |arguments: &[String]| {
            arguments.iter().any(|word| !word.starts_with('-') && is_vital(&joined(&folder, word), home))
        };
        match program {
            "cd" => {
                folder = arguments.last().map_or("~".to_owned(), |to| joined(&folder, to));
                None
            }
            "rm" | "remove-item" if hits_vital(arguments) => {
                Some("it would remove the system or the home folder")
            }
            "find" if has(&["-delete", "rm"]) && hits_vital(&arguments[..1]) => {
                Some("it would remove the system or the home folder")
            }
            _ if program.starts_with("mkfs") => Some("it would format a disk"),
            "mke2fs" | "mkswap" | "wipefs" | "format" | "format-volume" => Some("it would format a disk"),
            "dd" if arguments.iter().filter_map(|word| word.strip_prefix("of=")).any(is_device) => {
                Some("it would write to a device")
            }
            "shred" | "tee" if arguments.iter().any(|word| is_device(word)) => {
                Some("it would write to a device")
            }
            "pkill" | "killall" | "killall5" => Some(BY_NAME),
            "taskkill" | "stop-process" if has(&["/im", "-name"]) => Some(BY_NAME),
            "kill"
                if runs(&["pgrep", "pidof"])
                    || (runs(&["ps"])
                        && runs(&["grep", "awk"])
                        && !arguments.iter().any(|word| is_one_process(word))) =>
            {
                Some(BY_NAME)
            }
            "kill" if arguments.iter().skip(1).any(|word| word == "-1") => {
                Some("it would kill every process")
            }
            _ => None,
        }
    });
    let whole = match () {
        () if scripts().any(|script| script.multiplies) => Some("it is a fork bomb"),
        () if scripts().flat_map(|script| &script.written).any(|path| is_device(path)) => {
            Some("it would write to a device")
        }
        () => None,
    };
    each.or(whole).map(|why| format!("{why}, and such a command never runs"))
}

const BY_NAME: &str = "it kills processes by name, not by the number from `$!`";

fn is_one_process(word: &str) -> bool {
    word == "$!" || word.starts_with('%') || word.parse::<u32>().is_ok()
}

fn joined(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~', '$']) {
        path.to_owned()
    } else {
        format!("{folder}/{path}")
    }
}

/// `/`, a system folder, the home folder or one above it; or all that is in one of these.
fn is_vital(path: &str, home: &str) -> bool {
    let home = if home.starts_with('/') { home } else { "/home/user" };
    let (start, rest) = path.split_once('/').unwrap_or((path, ""));
    let path = if HOMES.contains(&start) { format!("{home}/{rest}") } else { path.to_owned() };
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !["", ".", "*", ".*"].contains(part)) {
        if part == ".." { _ = parts.pop() } else { parts.push(part) }
    }
    let is_system = matches!(parts[..], [only] if SYSTEM_FOLDERS.split(' ').any(|name| name == only));
    path.starts_with('/')
        && (is_system
            || home.split('/').filter(|part| !part.is_empty()).collect::<Vec<_>>().starts_with(&parts))
}

fn is_device(path: &str) -> bool {
    let name = path.strip_prefix("/dev/").and_then(|rest| rest.split('/').next());
    name.is_some_and(|name| !HARMLESS_DEVICES.split(' ').any(|harmless| harmless == name))
}
