//! A thread that starts commands. On Linux they inherit its restrictions, and die with it.

use std::io;
use std::sync::mpsc;

type Job = Box<dyn FnOnce() + Send>;

/// The thread ends when the last copy is dropped.
#[derive(Clone)]
pub(crate) struct Launcher(mpsc::Sender<Job>);

impl Launcher {
    pub(crate) fn start(prepare: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        std::thread::Builder::new().spawn(move || {
            prepare();
            jobs.into_iter().for_each(|job| job());
        })?;
        Ok(Self(sender))
    }

    pub(crate) fn run<T: Send + 'static>(&self, job: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
        let (done, outcome) = mpsc::channel();
        _ = self.0.send(Box::new(move || _ = done.send(job())));
        outcome.recv().map_err(io::Error::other)
    }
}
