//! The copy of the project that a step works in: a mirror, or in place the workspace itself.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use divvy_task_model::{Event, FileChange, State, between};
use divvy_workspace::{Files, Processes, Scribe, Touched, Workbench, Workplace, mirror_hazard};
use itertools::Itertools;
use parking_lot::Mutex;

use crate::error::{EngineError, Flow};
use crate::sync::blocking;
use crate::workdir::root::Workdir;

/// Goes back to the run when it is dropped.
pub(crate) struct WorkCopy<'a> {
    /// In place, these announce each write.
    pub(crate) files: Arc<Files>,
    pub(crate) in_place: bool,
    workbench: Arc<Mutex<Workbench>>,
    pub(crate) workdir: &'a Workdir,
    /// The attempt's own changes, while other work is done that may hide them.
    covered: Mutex<Option<Vec<FileChange>>>,
}

impl WorkCopy<'_> {
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Workbench) -> std::io::Result<T> + Send + 'static,
    ) -> Flow<T> {
        let workbench = self.workbench.clone();
        blocking(move || work(&mut workbench.lock())).await
    }

    /// What the attempt has changed. One of its `outputs` is wanted even where git ignores it.
    pub(crate) async fn changes(&self, outputs: &[String]) -> Flow<Vec<FileChange>> {
        if self.in_place {
            return Ok(self.workdir.log.read(State::unsettled_changes));
        }
        let mut touched = self.files.touched();
        if touched.anything {
            touched.paths.extend(outputs.iter().flat_map(|path| self.files.resolve(path)));
        }
        self.compared(touched).await
    }

    async fn compared(&self, touched: Touched) -> Flow<Vec<FileChange>> {
        let store = self.workdir.log.store.clone();
        self.with(move |copy| copy.changes(&touched, &store)).await
    }

    /// By the files themselves, whoever has changed them since the last reset.
    pub(super) async fn changes_on_disk(&self) -> Flow<Vec<FileChange>> {
        self.compared(Touched { anything: true, ..self.files.touched() }).await
    }

    /// What is started in it ends with it.
    pub(crate) fn processes(&self) -> Processes {
        self.workdir.shell.scope(self.files.root())
    }

    /// Equal only for copies with the same files. `None` where that cannot be told.
    pub(crate) async fn fingerprint(&self) -> Flow<Option<String>> {
        self.with(Workbench::fingerprint).await
    }

    /// Writes changes of the harness's own into the copy.
    pub(crate) fn apply(&self, changes: &[FileChange]) -> Flow<()> {
        changes.iter().for_each(|change| self.files.touch(&change.path));
        if self.in_place {
            self.workdir.log.emit(Event::Wrote { changes: changes.to_vec() })?;
        }
        Ok(divvy_workspace::apply(self.files.root(), changes, &self.workdir.log.store).map(drop)?)
    }

    /// Like [`Self::changes`], but right even if [`Self::without_traces`] has been cut short.
    pub(crate) async fn own_changes(&self, outputs: &[String]) -> Flow<Vec<FileChange>> {
        let covered = self.covered.lock().clone();
        match covered {
            Some(changes) => Ok(changes),
            None => self.changes(outputs).await,
        }
    }

    /// Does the work, and takes back what it has written. In place, that is only what the harness has written.
    pub(crate) async fn without_traces<T>(&self, work: impl Future<Output = Flow<T>>) -> Flow<T> {
        let before = self.all_changes().await?;
        *self.covered.lock() = Some(before.clone());
        let result = work.await?;
        self.rewind(&before).await.map(|()| result)
    }

    /// Leaves the copy with these changes, and no others.
    pub(crate) async fn rewind(&self, wanted: &[FileChange]) -> Flow<()> {
        let steps = between(&self.all_changes().await?, wanted);
        if self.in_place && !steps.is_empty() {
            self.workdir.log.emit(Event::Wrote { changes: steps.clone() })?;
        }
        wanted.iter().for_each(|change| self.files.touch(&change.path));
        divvy_workspace::apply(self.files.root(), &steps, &self.workdir.log.store)?;
        *self.covered.lock() = None;
        Ok(())
    }

    async fn all_changes(&self) -> Flow<Vec<FileChange>> {
        if self.in_place { self.changes(&[]).await } else { self.changes_on_disk().await }
    }
}

impl Drop for WorkCopy<'_> {
    fn drop(&mut self) {
        self.workdir.copies.free.lock().push(self.workbench.clone());
    }
}

impl Workdir {
    pub(crate) fn is_in_place(&self) -> bool {
        self.config.in_place || self.log.is_direct()
    }

    /// At the end of a run. A dead run's snapshot is spared, since only it has those files as they were.
    pub(crate) fn remove_secrets(&self) {
        if !self.pulse().exists() {
            self.copies.free.lock().iter().for_each(|workbench| workbench.lock().remove_secrets());
        }
    }

    /// File tools and drafts announce each write.
    fn noted(&self, files: Files) -> Files {
        let (store, log) = (self.log.store.clone(), self.log.clone());
        let note = move |change| log.recorder().record(Event::Wrote { changes: vec![change] });
        files.with_scribe(Scribe { store, note: Box::new(note) })
    }

    async fn refuse_hazard(&self, mirror: &Path) -> Flow<()> {
        let Some(hazard) = mirror_hazard(mirror, &self.shell).await else { return Ok(()) };
        let cause = format!("with no mount namespace, a copy of the workspace cannot be tested: {hazard}");
        Err(EngineError::new(
            cause,
            "give --in-place, and divvy works in your files and takes back what fails",
        )
        .into())
    }

    pub(crate) fn workbench(&self, number: usize, in_place: bool) -> std::io::Result<Workbench> {
        // Tools take a project's name from its folder's.
        let name = self.path.file_name().unwrap_or("workspace".as_ref());
        let place = match in_place {
            true => Workplace::InPlace,
            false if self.shell.has_namespaces() => Workplace::Mounted,
            false => Workplace::Linked,
        };
        Workbench::new(
            &self.path,
            &self.scratch.join(number.to_string()).join(name),
            self.hidden.clone(),
            place,
        )
    }

    /// A copy with the workspace as it is now, and what `look` saw in the state at the same moment.
    pub(crate) async fn fresh_copy<T>(&self, look: impl FnOnce(&State) -> T) -> Flow<(WorkCopy<'_>, T)> {
        let (home, in_place) = (&self.copies, self.is_in_place());
        let free = home.free.lock().pop();
        let workbench = match free {
            Some(workbench) => workbench,
            None => {
                Arc::new(Mutex::new(self.workbench(home.made.fetch_add(1, Ordering::Relaxed), in_place)?))
            }
        };
        let files = self.files(workbench.lock().root())?;
        let files = Arc::new(if in_place { self.noted(files) } else { files });
        let copy = WorkCopy { files, in_place, workbench, workdir: self, covered: Mutex::default() };
        let _steady = home.merging.lock().await;
        copy.with(Workbench::reset).await?;
        let goal = self.log.read(|state| {
            let outputs = state.tree.nodes().iter().flat_map(|node| node.task.outputs.clone());
            outputs.chain([state.users_words()]).join("\n")
        });
        copy.workbench.lock().set_goal(&goal);
        self.shell.share(copy.workbench.lock().shared_folders());
        if !in_place {
            home.trusted.get_or_try_init(|| self.refuse_hazard(copy.files.root())).await?;
        }
        Ok((copy, self.log.read(look)))
    }
}
