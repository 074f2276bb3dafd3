//! The workbenches of a run, one for each step that is under way.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use divvy_task_model::{FileChange, State};
use divvy_workspace::{Files, Workbench, mirror_hazard};
use tokio::sync::OnceCell;

use crate::error::Flow;
use crate::run::{Run, blocking, lock};

pub(crate) struct Benches {
    folder: PathBuf,
    in_place: OnceCell<bool>,
    made: AtomicUsize,
    free: Mutex<Vec<Arc<Mutex<Workbench>>>>,
}

impl Benches {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, in_place: OnceCell::new(), made: AtomicUsize::new(0), free: Mutex::default() }
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }
}

/// Goes back to the run when it is dropped.
pub(crate) struct Bench<'a> {
    pub(crate) root: PathBuf,
    pub(crate) in_place: bool,
    workbench: Arc<Mutex<Workbench>>,
    home: &'a Benches,
}

impl Bench<'_> {
    pub(crate) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Workbench) -> std::io::Result<T> + Send + 'static,
    ) -> Flow<T> {
        let workbench = self.workbench.clone();
        blocking(move || work(&mut lock(&workbench))).await
    }

    /// What the attempt has changed. One of its `outputs` is wanted even where git ignores it.
    pub(crate) async fn changes(
        &self,
        run: &Run,
        files: &Files,
        outputs: &[String],
    ) -> Flow<Vec<FileChange>> {
        if self.in_place {
            return Ok(run.read(State::unsettled_changes));
        }
        let (mut touched, store) = (files.touched(), run.store.clone());
        let declared = outputs.iter().filter(|_| touched.anything).flat_map(|path| files.resolve(path));
        touched.paths.extend(declared.collect::<Vec<_>>());
        self.with(move |bench| bench.changes(&touched, &store)).await
    }

    /// Does the work in a mirror, and takes back what it has written.
    pub(crate) async fn without_traces<T>(
        &self,
        run: &Run,
        files: &Files,
        work: impl Future<Output = Flow<T>>,
    ) -> Flow<T> {
        let all_changes = || {
            let (mut touched, store) = (files.touched(), run.store.clone());
            touched.anything = true;
            self.with(move |bench| bench.changes(&touched, &store))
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
        divvy_workspace::apply(&self.root, &undoing, &run.store)?;
        Ok(result)
    }
}

impl Drop for Bench<'_> {
    fn drop(&mut self) {
        lock(&self.home.free).push(self.workbench.clone());
    }
}

impl Run {
    pub(crate) async fn is_in_place(&self) -> Flow<bool> {
        let decide = || async {
            let is_chosen = self.config().in_place || self.is_direct();
            let hazard = if is_chosen { None } else { mirror_hazard(&self.workspace, &self.shell).await };
            if let Some(hazard) = &hazard {
                self.warn(format!("working in place, one leaf at a time, since a copy of the workspace cannot be tested: {hazard}"))?;
            }
            Flow::Ok(is_chosen || hazard.is_some())
        };
        self.benches.in_place.get_or_try_init(decide).await.copied()
    }

    pub(crate) fn workbench(&self, number: usize, in_place: bool) -> std::io::Result<Workbench> {
        // Tools take a project's name from its folder's.
        let name = self.workspace.file_name().unwrap_or("workspace".as_ref());
        Workbench::new(
            &self.workspace,
            &self.benches.folder.join(number.to_string()).join(name),
            self.hidden.clone(),
            in_place,
        )
    }

    /// A bench with the workspace as it is now, and what `look` saw in the state at the same moment.
    pub(crate) async fn fresh_bench<T>(&self, look: impl FnOnce(&State) -> T) -> Flow<(Bench<'_>, T)> {
        let (home, in_place) = (&self.benches, self.is_in_place().await?);
        let free = lock(&home.free).pop();
        let workbench = match free {
            Some(workbench) => workbench,
            None => {
                Arc::new(Mutex::new(self.workbench(home.made.fetch_add(1, Ordering::Relaxed), in_place)?))
            }
        };
        let root = lock(&workbench).root().to_owned();
        let bench = Bench { root, in_place, workbench, home };
        let _steady = self.merging.lock().await;
        bench.with(Workbench::reset).await?;
        self.shell.allow_writing(lock(&bench.workbench).dependency_folders());
        Ok((bench, self.read(look)))
    }
}
