//! The copy of the project that a step works in: a mirror, or in place the workspace itself.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use divvy_task_model::{Event, FileChange, State};
use divvy_workspace::{Files, Workbench, mirror_hazard};

use crate::error::Flow;
use crate::sync::{blocking, lock};
use crate::workdir::root::Workdir;

/// Goes back to the run when it is dropped.
pub(crate) struct WorkCopy<'a> {
    pub(crate) root: PathBuf,
    pub(crate) in_place: bool,
    workbench: Arc<Mutex<Workbench>>,
    workdir: &'a Workdir,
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

    /// Writes changes of the harness's own into the copy.
    pub(crate) fn apply(&self, files: &Files, changes: &[FileChange]) -> Flow<()> {
        changes.iter().for_each(|change| files.touch(&change.path));
        if self.in_place {
            self.workdir.log.emit(Event::Wrote { changes: changes.to_vec() })?;
        }
        Ok(divvy_workspace::apply(&self.root, changes, &self.workdir.log.store).map(drop)?)
    }

    /// Does the work in a mirror, and takes back what it has written.
    pub(crate) async fn without_traces<T>(
        &self,
        files: &Files,
        work: impl Future<Output = Flow<T>>,
    ) -> Flow<T> {
        let all_changes = || {
            let (mut touched, store) = (files.touched(), self.workdir.log.store.clone());
            touched.anything = true;
            self.with(move |copy| copy.changes(&touched, &store))
        };
        let (kept, result) = (all_changes().await?, work.await?);
        let back = |now: FileChange| {
            let wanted = kept
                .iter()
                .find(|change| change.path == now.path)
                .map_or(now.before, |change| change.after.clone());
            FileChange { path: now.path, before: now.after, after: wanted }
        };
        let undoing: Vec<FileChange> = all_changes().await?.into_iter().map(back).collect();
        divvy_workspace::apply(&self.root, &undoing, &self.workdir.log.store)?;
        Ok(result)
    }
}

impl Drop for WorkCopy<'_> {
    fn drop(&mut self) {
        lock(&self.workdir.copies.free).push(self.workbench.clone());
    }
}

impl Workdir {
    pub(crate) async fn is_in_place(&self) -> Flow<bool> {
        let decide = || async {
            let is_chosen = self.config.in_place || self.log.is_direct();
            let hazard = if is_chosen { None } else { mirror_hazard(&self.path, &self.shell).await };
            if let Some(hazard) = &hazard {
                self.log.warn(format!("working in place, one leaf at a time, since a copy of the workspace cannot be tested: {hazard}"))?;
            }
            Flow::Ok(is_chosen || hazard.is_some())
        };
        self.copies.in_place.get_or_try_init(decide).await.copied()
    }

    pub(crate) fn workbench(&self, number: usize, in_place: bool) -> std::io::Result<Workbench> {
        // Tools take a project's name from its folder's.
        let name = self.path.file_name().unwrap_or("workspace".as_ref());
        Workbench::new(
            &self.path,
            &self.scratch.join(number.to_string()).join(name),
            self.hidden.clone(),
            in_place,
        )
    }

    /// A copy with the workspace as it is now, and what `look` saw in the state at the same moment.
    pub(crate) async fn fresh_copy<T>(&self, look: impl FnOnce(&State) -> T) -> Flow<(WorkCopy<'_>, T)> {
        let (home, in_place) = (&self.copies, self.is_in_place().await?);
        let free = lock(&home.free).pop();
        let workbench = match free {
            Some(workbench) => workbench,
            None => {
                Arc::new(Mutex::new(self.workbench(home.made.fetch_add(1, Ordering::Relaxed), in_place)?))
            }
        };
        let root = lock(&workbench).root().to_owned();
        let copy = WorkCopy { root, in_place, workbench, workdir: self };
        let _steady = home.merging.lock().await;
        copy.with(Workbench::reset).await?;
        self.shell.allow_writing(lock(&copy.workbench).dependency_folders());
        Ok((copy, self.log.read(look)))
    }
}
