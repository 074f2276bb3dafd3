//! Linux namespaces: a network of loopback alone, and mounts over what must be held back.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, open};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind_recursive, mount_change};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{chdir, getegid, geteuid};
use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

#[derive(Clone)]
pub(super) struct Namespaces {
    /// In the order in which they must be entered.
    handles: Arc<[File]>,
    root: CString,
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl Namespaces {
    /// A process with threads cannot make a user namespace, so a child makes them, and they outlive it by their handles.
    pub(super) fn new(
        root: &Path,
        offline: bool,
        [read_only, reopened]: [&[PathBuf]; 2],
        covered: &[&PathBuf],
    ) -> io::Result<Self> {
        let kinds = [
            ("user", UnshareFlags::NEWUSER, !geteuid().is_root()),
            ("net", UnshareFlags::NEWNET, offline),
            ("mnt", UnshareFlags::NEWNS, true),
        ];
        let kinds = kinds.into_iter().filter(|(.., is_wanted)| *is_wanted);
        let flags: UnshareFlags = kinds.clone().map(|(_, flag, _)| flag).collect();
        let [user, group] = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        let mounts =
            read_only.iter().map(|path| (path, true)).chain(reopened.iter().map(|path| (path, false)));
        let mounts =
            mounts.map(|(path, is_closed)| Ok((c_path(path)?, is_closed))).collect::<io::Result<Vec<_>>>()?;
        let covered =
            covered.iter().map(|path| Ok((c_path(path)?, path.is_dir()))).collect::<io::Result<Vec<_>>>()?;
        let furnish = move || {
            // SAFETY: this is unsafe only for the flag that unshares file descriptors.
            unsafe { unshare_unsafe(flags) }?;
            if flags.contains(UnshareFlags::NEWUSER) {
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", &user)?;
                write(c"/proc/self/gid_map", &group)?;
            }
            mount_change(c"/", MountPropagationFlags::REC | MountPropagationFlags::DOWNSTREAM)?;
            mounts.iter().try_for_each(|(path, is_closed)| set_read_only(path, *is_closed))?;
            covered.iter().try_for_each(|(path, is_folder)| cover(path, *is_folder))?;
            if offline { raise_loopback() } else { Ok(()) }
        };
        let mut maker = Command::new("/bin/sh");
        maker.args(["-c", "read line"]).env_clear().stdin(Stdio::piped());
        // SAFETY: `furnish` only makes system calls; it takes no lock and allocates nothing.
        let mut maker = unsafe { maker.pre_exec(furnish) }.spawn()?;
        let handles: io::Result<_> =
            kinds.map(|(name, ..)| File::open(format!("/proc/{}/ns/{name}", maker.id()))).collect();
        maker.wait()?;
        Ok(Self { handles: handles?, root: c_path(root)? })
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        self.handles.iter().try_for_each(|handle| move_into_link_name_space(handle.as_fd(), None))?;
        Ok(chdir(&*self.root)?)
    }
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())?;
    Ok(())
}

/// A path that is gone lies under one that is covered already.
fn cover(path: &CStr, is_folder: bool) -> io::Result<()> {
    let covered = match is_folder {
        true => mount(c"none", path, c"tmpfs", MountFlags::RDONLY, None),
        false => mount_bind_recursive(c"/dev/null", path),
    };
    Ok(covered.or_else(|error| if error == rustix::io::Errno::NOENT { Ok(()) } else { Err(error) })?)
}

fn set_read_only(path: &CStr, is_on: bool) -> io::Result<()> {
    mount_bind_recursive(path, path)?;
    let (attr_set, attr_clr) =
        if is_on { (libc::MOUNT_ATTR_RDONLY, 0) } else { (0, libc::MOUNT_ATTR_RDONLY) };
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    // SAFETY: the path and `change` outlive the call, and the size is that of `change`.
    checked(
        unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                libc::AT_FDCWD,
                path.as_ptr(),
                libc::AT_RECURSIVE,
                &raw const change,
                size_of_val(&change),
            )
        } >= 0,
    )
}

fn raise_loopback() -> io::Result<()> {
    let socket = socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
    let request = libc::ifreq {
        ifr_name: std::array::from_fn(|at| b"lo".get(at).map_or(0, |&letter| letter as _)),
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as _ },
    };
    // SAFETY: this request reads one `ifreq`, which outlives the call.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &raw const request) } >= 0)
}

fn checked(succeeded: bool) -> io::Result<()> {
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}
