//! All that differs between Unix and Windows.

pub(crate) use imp::*;
pub use imp::{hide_arguments, ignores_hangup, make_private};

#[cfg(unix)]
mod imp {
    use std::fs::{Metadata, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::path::{Path, PathBuf};

    use process_wrap::tokio::{CommandWrap, ProcessSession};
    use rustix::process::{Pid, Signal, kill_process, test_kill_process_group};

    pub(crate) const PROGRAM_ENDINGS: &[&str] = &[""];

    pub(crate) fn find_shell(find: impl Fn(&str) -> Option<PathBuf>) -> PathBuf {
        find("bash").unwrap_or_else(|| "/bin/sh".into())
    }

    pub(crate) fn is_executable(metadata: &Metadata) -> bool {
        metadata.mode() & 0o100 != 0
    }

    /// Nanoseconds that move with every change, even one that keeps the modification time.
    pub(crate) fn change_time(metadata: &Metadata) -> i128 {
        i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec())
    }

    pub(crate) fn with_executable(permissions: Permissions, executable: bool) -> Permissions {
        let mode = permissions.mode();
        Permissions::from_mode(match (executable, mode & 0o100 != 0) {
            (true, false) => mode | (mode & 0o444) >> 2,
            (false, true) => mode & !0o111,
            _ => mode,
        })
    }

    pub(crate) fn mode(metadata: &Metadata) -> Option<u32> {
        Some(metadata.mode() & 0o777)
    }

    pub(crate) fn user_id() -> u32 {
        rustix::process::geteuid().as_raw()
    }

    /// Gives a new file the owner of `model`, as far as this user may.
    pub(crate) fn own_like(path: &Path, model: &Metadata) {
        _ = std::os::unix::fs::lchown(path, Some(model.uid()), Some(model.gid()));
    }

    /// Only its owner can then read or enter it.
    pub fn make_private(path: &Path) -> io::Result<()> {
        std::fs::set_permissions(path, Permissions::from_mode(path.metadata()?.mode() & 0o700))
    }

    /// Overwrites these texts in this process's arguments, which any other may read. Only Linux allows that.
    pub fn hide_arguments(secrets: &[String]) {
        use std::os::unix::fs::FileExt;

        use bstr::ByteSlice;

        const START_FIELD: usize = 45;
        let hide = || {
            let (arguments, status) =
                (std::fs::read("/proc/self/cmdline").ok()?, std::fs::read_to_string("/proc/self/stat").ok()?);
            let start: u64 = status.rsplit_once(") ")?.1.split(' ').nth(START_FIELD)?.parse().ok()?;
            let mut places = secrets
                .iter()
                .flat_map(|secret| arguments.find_iter(secret).map(|at| (at as u64, secret.len())));
            let memory = || std::fs::File::options().write(true).open("/proc/self/mem");
            places.try_for_each(|(at, length)| memory()?.write_all_at(&vec![b'x'; length], start + at)).ok()
        };
        hide();
    }

    /// Whether this process was started to outlive its terminal, as by `nohup`.
    pub fn ignores_hangup() -> bool {
        // SAFETY: the structure is plain data, and the call only fills it in.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(libc::SIGHUP, std::ptr::null(), &raw mut action) == 0
                && action.sa_sigaction == libc::SIG_IGN
        }
    }

    pub(crate) fn with_mode(permissions: Permissions, mode: Option<u32>) -> Permissions {
        mode.map_or(permissions, |mode| Permissions::from_mode(mode & 0o777))
    }

    /// A temporary file with the permissions of any new file.
    pub(crate) fn ordinary_file() -> tempfile::Builder<'static, 'static> {
        let mut builder = tempfile::Builder::new();
        builder.permissions(Permissions::from_mode(0o666));
        builder
    }

    pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }

    /// A session has no terminal, and is one group to kill.
    pub(crate) fn detach(command: &mut CommandWrap) {
        command.wrap(ProcessSession);
    }

    pub(crate) fn group_lives(leader: u32) -> bool {
        Pid::from_raw(leader as i32).is_some_and(|group| test_kill_process_group(group).is_ok())
    }

    /// Ends the processes that have left their group, which are known by the start of a variable that they inherited.
    /// Only Linux shows that.
    pub(crate) fn kill_marked(assignment: &str) {
        for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let pid = entry.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
            let Some(pid) = pid else { continue };
            let environment = std::fs::read(entry.path().join("environ")).unwrap_or_default();
            if environment
                .split(|&byte| byte == 0)
                .any(|variable| variable.starts_with(assignment.as_bytes()))
            {
                _ = kill_process(pid, Signal::KILL);
            }
        }
    }
}

#[cfg(windows)]
mod imp {
    use std::fs::{Metadata, Permissions};
    use std::io;
    use std::os::windows::fs::{MetadataExt, symlink_dir, symlink_file};
    use std::path::{Path, PathBuf};

    use process_wrap::tokio::{CommandWrap, JobObject};

    pub(crate) const PROGRAM_ENDINGS: &[&str] = &[".exe", ".cmd", ".bat"];

    /// Git's `sh`, which is seldom on the path. The `bash` there is WSL's, and sees other files.
    pub(crate) fn find_shell(find: impl Fn(&str) -> Option<PathBuf>) -> PathBuf {
        let beside_git = find("git").and_then(|git| {
            git.ancestors().take(4).map(|folder| folder.join("bin/sh.exe")).find(|shell| shell.is_file())
        });
        beside_git.or_else(|| find("pwsh")).unwrap_or_else(|| "powershell.exe".into())
    }

    pub(crate) fn is_executable(_: &Metadata) -> bool {
        false
    }

    pub(crate) fn change_time(metadata: &Metadata) -> i128 {
        const TICKS_TO_1970: i128 = 116_444_736_000_000_000;
        (i128::from(metadata.last_write_time()) - TICKS_TO_1970) * 100
    }

    pub(crate) fn with_executable(permissions: Permissions, _: bool) -> Permissions {
        permissions
    }

    pub(crate) fn mode(_: &Metadata) -> Option<u32> {
        None
    }

    pub(crate) fn user_id() -> u32 {
        0
    }

    pub(crate) fn own_like(_: &Path, _: &Metadata) {}

    /// A user's folders are private there already.
    pub fn make_private(_: &Path) -> io::Result<()> {
        Ok(())
    }

    pub fn hide_arguments(_: &[String]) {}

    pub fn ignores_hangup() -> bool {
        false
    }

    pub(crate) fn with_mode(permissions: Permissions, _: Option<u32>) -> Permissions {
        permissions
    }

    pub(crate) fn ordinary_file() -> tempfile::Builder<'static, 'static> {
        tempfile::Builder::new()
    }

    pub(crate) fn symlink(target: &Path, link: &Path) -> io::Result<()> {
        let is_folder = link.parent().is_some_and(|parent| parent.join(target).is_dir());
        if is_folder { symlink_dir(target, link) } else { symlink_file(target, link) }
    }

    pub(crate) fn detach(command: &mut CommandWrap) {
        command.wrap(JobObject);
    }

    /// A job is held by its handle, so it cannot be mistaken for another.
    pub(crate) fn group_lives(_: u32) -> bool {
        true
    }

    /// Nothing leaves a job.
    pub(crate) fn kill_marked(_: &str) {}
}
