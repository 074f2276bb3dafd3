//! Keeping commands to the loopback on Linux. divvy makes each of their network sockets, and ties it to that interface.

use std::fs::File;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileExt;

use libc::{c_int, seccomp_notif, sock_filter};
use rustix::event::{PollFd, PollFlags, poll};

use super::RefusedHosts;

/// As the kernel's audit names this processor.
const ARCHITECTURE: Option<u32> = match () {
    () if cfg!(target_arch = "x86_64") => Some(0xc000_003e),
    () if cfg!(target_arch = "aarch64") => Some(0xc000_00b7),
    () => None,
};
/// From here on, the numbers are those of another calling convention.
const FOREIGN_CALLS: u32 = 0x4000_0000;
/// Whoever can speak to one of these can do anything on the machine.
const ENGINES: [&str; 3] = ["docker.sock", "podman.sock", "containerd.sock"];
const NAME_SERVICE: u16 = 53;

/// Holds for this thread and all that it starts. The listener must be [`supervise`]d by another.
pub(super) fn filter_this_thread() -> io::Result<OwnedFd> {
    let step = |code: u32, k: u32, jt: u8, jf: u8| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let when = |test, value: u32, answer| {
        [step(libc::BPF_JMP | test, value, 0, 1), step(libc::BPF_RET, answer, 0, 0)]
    };
    let unless = |value: u32, answer| {
        [step(libc::BPF_JMP | libc::BPF_JEQ, value, 1, 0), step(libc::BPF_RET, answer, 0, 0)]
    };
    let (allow, ask, absent) = (
        libc::SECCOMP_RET_ALLOW,
        libc::SECCOMP_RET_USER_NOTIF,
        libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32,
    );
    let mut steps = [
        &[load(4)][..],
        &unless(ARCHITECTURE.ok_or(io::ErrorKind::Unsupported)?, absent),
        &[load(0)],
        &when(libc::BPF_JGE, FOREIGN_CALLS, absent),
        // A ring can make sockets with no system call.
        &when(libc::BPF_JEQ, libc::SYS_io_uring_setup as u32, absent),
        &when(libc::BPF_JEQ, libc::SYS_connect as u32, ask),
        &unless(libc::SYS_socket as u32, allow),
        &[load(16)],
        &when(libc::BPF_JEQ, libc::AF_UNIX as u32, allow),
        &when(libc::BPF_JEQ, libc::AF_NETLINK as u32, allow),
        &[step(libc::BPF_RET, ask, 0, 0)],
    ]
    .concat();
    let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    rustix::thread::set_no_new_privs(true)?;
    // SAFETY: the program and its steps outlive the call, which gives a new descriptor.
    unsafe {
        owned(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
            as c_int)
    }
}

/// # Safety
/// `result` is that of a call which gives a new descriptor.
unsafe fn owned(result: c_int) -> io::Result<OwnedFd> {
    // SAFETY: nothing else has the descriptor.
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(unsafe { OwnedFd::from_raw_fd(result) }) }
}

/// Answers until no thread is left that has the filter.
pub(super) fn supervise(listener: &OwnedFd, refused: &RefusedHosts) {
    loop {
        let mut waiting = [PollFd::new(listener, PollFlags::IN)];
        if poll(&mut waiting, None).is_ok() && !waiting[0].revents().contains(PollFlags::IN) {
            return;
        }
        // SAFETY: it is plain numbers, and the kernel wants them zero.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        if waiting[0].revents().is_empty()
            || tell(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call).is_err()
        {
            continue;
        }
        let outcome = match i64::from(call.data.nr) {
            libc::SYS_socket => match hand_over_socket(listener, &call) {
                Ok(()) => continue,
                failed => failed,
            },
            _ => look_at_address(&call, refused),
        };
        let (error, flags) = match outcome {
            Ok(()) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(error) => (-error.raw_os_error().unwrap_or(libc::EACCES), 0),
        };
        _ = tell(
            listener,
            libc::SECCOMP_IOCTL_NOTIF_SEND,
            &mut libc::seccomp_notif_resp { id: call.id, val: 0, error, flags },
        );
    }
}

fn tell<T>(listener: &OwnedFd, request: libc::Ioctl, message: &mut T) -> io::Result<()> {
    // SAFETY: each caller gives the structure that its request takes.
    if unsafe { libc::ioctl(listener.as_raw_fd(), request, std::ptr::from_mut(message)) } < 0 {
        Err(io::Error::last_os_error())
    } else {
        Ok(())
    }
}

/// Only one who may use raw sockets can untie it again.
fn hand_over_socket(listener: &OwnedFd, call: &seccomp_notif) -> io::Result<()> {
    let [family, kind, protocol] = [0, 1, 2].map(|at| call.data.args[at] as c_int);
    if ![libc::AF_INET, libc::AF_INET6].contains(&family)
        || ![libc::SOCK_STREAM, libc::SOCK_DGRAM].contains(&(kind & 0xf))
        || ![0, libc::IPPROTO_TCP, libc::IPPROTO_UDP].contains(&protocol)
    {
        return Err(io::Error::from_raw_os_error(libc::EPROTONOSUPPORT));
    }
    // SAFETY: the call takes only numbers, and gives a new descriptor.
    let socket = unsafe { owned(libc::socket(family, kind | libc::SOCK_CLOEXEC, protocol)) }?;
    // SAFETY: the name is two bytes long, and outlives the call.
    if unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_BINDTODEVICE,
            c"lo".as_ptr().cast(),
            2,
        )
    } < 0
    {
        return Err(io::Error::last_os_error());
    }
    let mut handover = libc::seccomp_notif_addfd {
        id: call.id,
        flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
        srcfd: socket.as_raw_fd() as u32,
        newfd: 0,
        newfd_flags: (kind & libc::SOCK_CLOEXEC) as u32,
    };
    tell(listener, libc::SECCOMP_IOCTL_NOTIF_ADDFD, &mut handover)
}

/// A tied socket would wait for minutes, and say nothing of why. A name server on the loopback would pass a question on.
fn look_at_address(call: &seccomp_notif, refused: &RefusedHosts) -> io::Result<()> {
    let (mut bytes, length) = ([0; 128], (call.data.args[2] as usize).min(128));
    let memory = File::open(format!("/proc/{}/mem", call.pid));
    _ = memory.and_then(|memory| memory.read_exact_at(&mut bytes[..length], call.data.args[1]));
    let port = u16::from_be_bytes([bytes[2], bytes[3]]);
    let address = match c_int::from(u16::from_ne_bytes([bytes[0], bytes[1]])) {
        libc::AF_INET => IpAddr::from(std::array::from_fn::<u8, 4, _>(|at| bytes[4 + at])),
        libc::AF_INET6 => IpAddr::from(std::array::from_fn::<u8, 16, _>(|at| bytes[8 + at])).to_canonical(),
        libc::AF_UNIX if ENGINES.iter().any(|name| String::from_utf8_lossy(&bytes).contains(name)) => {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        _ => return Ok(()),
    };
    match port {
        NAME_SERVICE => refused.note("a name server".to_owned()),
        _ if address.is_loopback() || address.is_unspecified() => return Ok(()),
        _ => refused.note(format!("the address {}", SocketAddr::new(address, port))),
    }
    Err(io::ErrorKind::PermissionDenied.into())
}
