//! A command together with all that it starts.

use std::io;
use std::sync::mpsc;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::Command;
use tokio::runtime::Handle;

use crate::platform;

/// Dropping it kills them all.
pub(crate) struct Group {
    leader: u32,
    pub(crate) child: Box<dyn ChildWrapper>,
    /// The thread that started the command ends when this is dropped.
    _keeps_thread: mpsc::Sender<()>,
}

impl Group {
    /// Linux kills a sandboxed command when the thread that started it ends, and a runtime ends its idle threads.
    /// So each command is started by a thread of its own, which lasts as long as the group.
    pub(crate) fn start(command: Command) -> io::Result<Self> {
        let runtime = Handle::try_current().map_err(io::Error::other)?;
        let (started, outcome) = mpsc::channel();
        let (keeps_thread, dropped) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let _entered = runtime.enter();
            let mut command = CommandWrap::from(command);
            platform::detach(&mut command);
            let child = command.spawn();
            // It holds copies of the child's pipes, which would never close.
            drop(command);
            _ = started.send(child);
            _ = dropped.recv();
        })?;
        let child = outcome.recv().map_err(io::Error::other)??;
        Ok(Self { leader: child.id().unwrap_or_default(), child, _keeps_thread: keeps_thread })
    }

    pub(crate) fn lives(&self) -> bool {
        platform::group_lives(self.leader)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = self.child.start_kill();
    }
}
