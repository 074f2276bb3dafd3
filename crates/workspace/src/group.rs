//! A command together with all that it starts.

use std::io;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::process::Command;
use tokio::runtime::Handle;

use crate::launcher::Launcher;
use crate::platform;

/// Dropping it kills them all.
pub(crate) struct Group {
    leader: u32,
    pub(crate) child: Box<dyn ChildWrapper>,
    _launcher: Option<Launcher>,
}

impl Group {
    /// Linux kills a sandboxed command when the thread that started it ends, so its `launcher` lasts as long as the group.
    pub(crate) fn start(command: Command, launcher: Option<&Launcher>) -> io::Result<Self> {
        let runtime = Handle::try_current().map_err(io::Error::other)?;
        // The command holds copies of the child's pipes, which close when this drops it.
        let spawn = move || {
            let _entered = runtime.enter();
            let mut command = CommandWrap::from(command);
            platform::detach(&mut command);
            command.spawn()
        };
        let child = match launcher {
            Some(launcher) => launcher.run(spawn)??,
            None => spawn()?,
        };
        Ok(Self { leader: child.id().unwrap_or_default(), child, _launcher: launcher.cloned() })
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
