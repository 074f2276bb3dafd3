//! The copy of the project that a step works in: a mirror, or in place the workspace itself.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use divvy_task_model::{Event, FileChange, State, between};
use divvy_workspace::{Files, Touched, Workbench, Workplace, mirror_hazard};

use crate::error::{EngineError, Flow};
use crate::sync::{blocking, lock};
use crate::workdir::root::Workdir;

/// Goes back to the run when it is dropped.
pub(crate) struct WorkCopy<'a> {
    pub(crate) root: PathBuf,
    pub(crate) in_place: bool,
    workbench: Arc<Mutex<Workbench>>,
    workdir: &'a Workdir,
    /// The attempt's own changes, while other work is done that may hide them.
    covered: Mutex<Option<Vec<FileChange>>>,
}

impl WorkCopy<'_> {
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Workbench) -> std::io::Result<T> + Send + 'static,
    ) -> Flow<T> {
        let workbench = self.workbench.clone();
        blocking(move || work(&mut lock(&workbench))).await
    }

    /// What the attempt has changed. One of its `outputs` is wanted even where git ignores it.
    pub(crate) async fn changes(&self, files: &Files, outputs: &[String]) -> Flow<Vec<FileChange>> {
        if self.in_place {
            return Ok(self.workdir.log.read(State::unsettled_changes));
        }
        let (mut touched, store) = (files.touched(), self.workdir.log.store.clone());
        let declared = outputs.iter().filter(|_| touched.anything).flat_map(|path| files.resolve(path));
        touched.paths.extend(declared.collect::<Vec<_>>());
        self.with(move |copy| copy.changes(&touched, &store)).await
    }

    /// Equal only for copies with the same files. `None` where that cannot be told.
    pub(crate) async fn fingerprint(&self) -> Flow<Option<String>> {
        self.with(Workbench::fingerprint).await
    }

    /// Writes changes of the harness's own into the copy.
    pub(crate) fn apply(&self, files: &Files, changes: &[FileChange]) -> Flow<()> {
        changes.iter().for_each(|change| files.touch(&change.path));
        if self.in_place {
            self.workdir.log.emit(Event::Wrote { changes: changes.to_vec() })?;
        }
        Ok(divvy_workspace::apply(&self.root, changes, &self.workdir.log.store).map(drop)?)
    }

    /// Like [`Self::changes`], but right even if [`Self::without_traces`] has been cut short.
    pub(crate) async fn own_changes(&self, files: &Files, outputs: &[String]) -> Flow<Vec<FileChange>> {
        let covered = lock(&self.covered).clone();
        match covered {
            Some(changes) => Ok(changes),
            None => self.changes(files, outputs).await,
        }
    }

    /// Does the work, and takes back what it has written. In place, that is only what the harness has written.
    pub(crate) async fn without_traces<T>(
        &self,
        files: &Files,
        work: impl Future<Output = Flow<T>>,
    ) -> Flow<T> {
        let before = self.all_changes(files).await?;
        *lock(&self.covered) = Some(before.clone());
        let result = work.await?;
        self.rewind(files, &before).await.map(|()| result)
    }

    /// Leaves the copy with these changes, and no others.
    pub(crate) async fn rewind(&self, files: &Files, wanted: &[FileChange]) -> Flow<()> {
        let steps = between(&self.all_changes(files).await?, wanted);
        if self.in_place && !steps.is_empty() {
            self.workdir.log.emit(Event::Wrote { changes: steps.clone() })?;
        }
        wanted.iter().for_each(|change| files.touch(&change.path));
        divvy_workspace::apply(&self.root, &steps, &self.workdir.log.store)?;
        *lock(&self.covered) = None;
        Ok(())
    }

    async fn all_changes(&self, files: &Files) -> Flow<Vec<FileChange>> {
        if self.in_place {
            return self.changes(files, &[]).await;
        }
        let (touched, store) =
            (Touched { anything: true, ..files.touched() }, self.workdir.log.store.clone());
        self.with(move |copy| copy.changes(&touched, &store)).await
    }
}

impl Drop for WorkCopy<'_> {
    fn drop(&mut self) {
        lock(&self.workdir.copies.free).push(self.workbench.clone());
    }
}

impl Workdir {
    pub(crate) fn is_in_place(&self) -> bool {
        self.config.in_place || self.log.is_direct()
    }

    /// At the end of a run. A dead run's snapshot is spared, since only it has those files as they were.
    pub(crate) fn remove_secrets(&self) {
        if !self.pulse().exists() {
            lock(&self.copies.free).iter().for_each(|workbench| lock(workbench).remove_secrets());
        }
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
        Workbench::new(
            &self.path,
            &self.scratch.join(number.to_string()).join(name),
            self.hidden.clone(),
            match in_place {
                true => Workplace::InPlace,
                false if self.shell.has_namespaces() => Workplace::Mounted,
                false => Workplace::Linked,
            },
        )
    }

    /// A copy with the workspace as it is now, and what `look` saw in the state at the same moment.
    pub(crate) async fn fresh_copy<T>(&self, look: impl FnOnce(&State) -> T) -> Flow<(WorkCopy<'_>, T)> {
        let (home, in_place) = (&self.copies, self.is_in_place());
        let free = lock(&home.free).pop();
        let workbench = match free {
            Some(workbench) => workbench,
            None => {
                Arc::new(Mutex::new(self.workbench(home.made.fetch_add(1, Ordering::Relaxed), in_place)?))
            }
        };
        let root = lock(&workbench).root().to_owned();
        let copy = WorkCopy { root, in_place, workbench, workdir: self, covered: Mutex::default() };
        let _steady = home.merging.lock().await;
        copy.with(Workbench::reset).await?;
        let goal = self.log.read(|state| {
            let outputs = state.tree.nodes().iter().flat_map(|node| node.task.outputs.clone());
            outputs.chain([state.users_words()]).collect::<Vec<_>>().join("\n")
        });
        lock(&copy.workbench).set_goal(&goal);
        self.shell.share(lock(&copy.workbench).shared_folders());
        if !in_place {
            home.trusted.get_or_try_init(|| self.refuse_hazard(&copy.root)).await?;
        }
        Ok((copy, self.log.read(look)))
    }
}
