//! Linux namespaces: a view of the files of a command's own, and a network of loopback alone.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, open};
use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

use super::mounts::Mount;

#[derive(Clone, Default)]
pub(super) struct Namespaces {
    user: Option<Arc<File>>,
    network: Option<Arc<File>>,
    files: Option<Arc<File>>,
}

impl Namespaces {
    /// New ones inside these, with further mounts. `look` gets the path under which their files can be opened meanwhile.
    /// A process with threads cannot make a user namespace, so a child makes them, and they outlive it by their handles.
    pub(super) fn nested<T>(
        &self,
        mounts: Vec<Mount>,
        offline: bool,
        look: impl FnOnce(&Path) -> T,
    ) -> io::Result<(Self, T)> {
        let mut flags = UnshareFlags::NEWNS;
        flags.set(UnshareFlags::NEWUSER, self.user.is_none() && !geteuid().is_root());
        flags.set(UnshareFlags::NEWNET, self.network.is_none() && offline);
        let [user, group] = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        let outer = self.clone();
        let furnish = move || {
            outer.enter()?;
            // SAFETY: this is unsafe only for the flag that unshares file descriptors.
            unsafe { unshare_unsafe(flags) }?;
            if flags.contains(UnshareFlags::NEWUSER) {
                write(c"/proc/self/setgroups", "deny")?;
                write(c"/proc/self/uid_map", &user)?;
                write(c"/proc/self/gid_map", &group)?;
            }
            mount_change(c"/", MountPropagationFlags::REC | MountPropagationFlags::DOWNSTREAM)?;
            mounts.iter().try_for_each(Mount::make)?;
            if flags.contains(UnshareFlags::NEWNET) { raise_loopback() } else { Ok(()) }
        };
        let mut maker = Command::new("/bin/sh");
        maker.args(["-c", "read line"]).env_clear().stdin(Stdio::piped());
        // SAFETY: `furnish` only makes system calls; it takes no lock and allocates nothing.
        let mut maker = unsafe { maker.pre_exec(furnish) }.spawn()?;
        let process = PathBuf::from(format!("/proc/{}", maker.id()));
        let handle = |name: &str, flag, old: &Option<Arc<File>>| match flags.contains(flag) {
            true => File::open(process.join("ns").join(name)).map(|file| Some(Arc::new(file))),
            false => Ok(old.clone()),
        };
        let (user, network) = (
            handle("user", UnshareFlags::NEWUSER, &self.user),
            handle("net", UnshareFlags::NEWNET, &self.network),
        );
        let (files, seen) = (handle("mnt", UnshareFlags::NEWNS, &None), look(&process.join("root")));
        maker.wait()?;
        Ok((Self { user: user?, network: network?, files: files? }, seen))
    }

    pub(super) fn with_network_of(&self, other: Option<&Self>) -> Self {
        Self { network: other.and_then(|other| other.network.clone()), ..self.clone() }
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        let mut handles = [&self.user, &self.network, &self.files].into_iter().flatten();
        Ok(handles.try_for_each(|handle| move_into_link_name_space(handle.as_fd(), None))?)
    }
}

pub(super) fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_encoded_bytes())?)
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    rustix::io::write(open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?, text.as_bytes())?;
    Ok(())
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

pub(super) fn checked(succeeded: bool) -> io::Result<()> {
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}
