//! Projects below the root of a repository, and checks that run in their folders.

use std::cell::{LazyCell, OnceCell};
use std::path::Path;

use divvy_workspace::{Files, Shell, is_foreign};
use itertools::Itertools;

use crate::check_folder::CheckFolder;
use crate::runners::{package_json, unquoted};
use crate::toolchain::{Toolchain, detect, is_test_path, own_checks};

/// How far below the root a project's marker file is looked for.
const DEPTH: usize = 4;

/// The projects of a repository. Finding them may take several walks over all its files.
pub struct Projects<'a> {
    files: &'a Files,
    shell: &'a Shell,
    below: Vec<String>,
    /// The root's checks, if the root is a project.
    at_root: OnceCell<Option<Vec<String>>>,
}

impl<'a> Projects<'a> {
    pub fn of(files: &'a Files, shell: &'a Shell) -> Self {
        Self { files, shell, below: projects_below(files), at_root: OnceCell::new() }
    }

    fn at_root(&self) -> Option<Vec<String>> {
        let find = || is_project(self.files, &self.below).then(|| own_checks(self.files, self.shell));
        self.at_root.get_or_init(find).clone()
    }

    /// The checks of the root's project; or where the root is none, those of each project below it.
    /// Each fails on broken code, and passes in a sound project that has no tests.
    pub fn default_checks(&self) -> Vec<String> {
        self.at_root().unwrap_or_else(|| self.checks_below(&self.below))
    }

    /// The checks of the root's project, and of each project below it that holds one of the paths.
    pub fn checks_touching(&self, paths: &[String]) -> Vec<String> {
        [self.at_root().unwrap_or_default(), self.checks_below(paths)].concat()
    }

    /// The same, without the root's.
    pub fn checks_below(&self, paths: &[String]) -> Vec<String> {
        let is_touched = |folder: &&String| paths.iter().any(|path| Path::new(path).starts_with(folder));
        let touched = self.below.iter().filter(is_touched);
        touched.flat_map(|folder| checks_in(folder, self.files, self.shell)).collect()
    }
}

/// The later steps of a test script in `package.json`, each as a check. A step that fails keeps them from running.
pub fn checks_behind(check: &str, root: &Path) -> Vec<String> {
    let (folder, call) = CheckFolder::of(check);
    let manifest = package_json(&folder.under(root));
    let mut scripts = ["pretest", "test"].into_iter().filter_map(|name| manifest["scripts"][name].as_str());
    let script = scripts.join(" && ");
    let mask = unquoted(&script);
    // Such a step changes what the next ones mean.
    let is_chain = ["npm test", "pnpm test", "yarn test"].contains(&call)
        && !["cd ", "export ", "(", "|", ";"].iter().any(|sign| mask.contains(sign));
    let starts: Vec<usize> = mask.match_indices("&&").map(|(at, _)| at).filter(|_| is_chain).collect();
    let ends = starts.iter().copied().skip(1).chain([script.len()]);
    let entering = &check[..check.len() - call.len()];
    let step = |(start, end): (&usize, usize)| script[start + "&&".len()..end].trim();
    starts
        .iter()
        .zip(ends)
        .map(step)
        .map(|step| format!("{entering}PATH=node_modules/.bin:$PATH {step}"))
        .collect()
}

/// Whether the check is that of a project below the root which is no longer there.
pub fn has_lost_project(check: &str, root: &Path) -> bool {
    !CheckFolder::of(check).0.under(root).is_dir()
}

/// The outermost folders with a marker file, apart from those whose tests the root's own check runs.
fn projects_below(files: &Files) -> Vec<String> {
    let at_root = LazyCell::new(|| detect(files).filter(|toolchain| toolchain.is_marked(files)));
    let paths = files.walk("", Some(DEPTH)).into_iter().flatten();
    let marked = paths.filter(|path| !is_test_path(path) && !is_foreign(path, &[])).filter_map(|path| {
        let (folder, name) = path.rsplit_once('/')?;
        let toolchain = Toolchain::marked_by(name)?;
        let is_other = at_root.is_none_or(|root| root.name != toolchain.name);
        (is_other || (toolchain.stands_apart)(files, &path)).then(|| folder.to_owned())
    });
    let mut folders: Vec<String> = marked.collect();
    folders.sort_by(|one, other| Path::new(one).cmp(Path::new(other)));
    folders.dedup_by(|inner, outer| Path::new(inner).starts_with(&*outer));
    folders
}

/// Whether the root has a marker file, or sources that belong to no project below it.
fn is_project(files: &Files, below: &[String]) -> bool {
    let is_loose = |path: String| !below.iter().any(|folder| Path::new(&path).starts_with(folder));
    below.is_empty()
        || detect(files)
            .is_some_and(|toolchain| toolchain.is_marked(files) || toolchain.sources(files).any(is_loose))
}

fn checks_in(folder: &str, files: &Files, shell: &Shell) -> Vec<String> {
    let (Ok(own), Ok(quoted)) =
        (Files::open(&files.root().join(folder), Vec::new()), shlex::try_quote(folder))
    else {
        return Vec::new();
    };
    let dot = if folder.starts_with('-') { "./" } else { "" };
    own_checks(&own, shell).iter().map(|check| format!("cd {dot}{quoted} && {check}")).collect()
}
