//! How many wrong versions of a Python file are tried in a second, when the failing test takes 10 ms.

use std::error::Error;
use std::time::{Duration, Instant};

use divvy_task_model::TestStatus;
use divvy_testkit::write_files;
use divvy_verifier::{Trial, Trials, run_check};
use divvy_workspace::{Files, Shell};

const VERSIONS: u32 = 200;
const FUNCTIONS: u32 = 200;
const LIMIT: Duration = Duration::from_secs(60);
const TEST: &str =
    "import time\nfrom m import f0\ndef test_it():\n    time.sleep(0.01)\n    assert f0(0) == -1\n";

fn module(version: u32) -> String {
    let first = |number| if number == 0 { version } else { number };
    (0..FUNCTIONS)
        .map(|number| format!("def f{number}(x):\n    return x + {}\n\n\n", first(number)))
        .collect()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    write_files(folder.path(), &[("m.py", &module(0)), ("test_m.py", TEST)]);
    let files = Files::open(folder.path(), Vec::new())?;
    let processes = Shell::new(files.root(), std::env::vars().collect()).scope(files.root());
    let started = Instant::now();
    let before = run_check(&processes, "python3 -m pytest", LIMIT, true).await?.result;
    println!("the whole check: {:.1} a second", 1.0 / started.elapsed().as_secs_f64());
    let failing: Vec<String> = before.tests_with(TestStatus::Failed).map(str::to_owned).collect();
    let mut trials = Trials::start(processes, &files, &before, &failing, LIMIT).await?;
    if !trials.is_warm() {
        return Err("the warm runner did not start; install pytest".into());
    }
    let started = Instant::now();
    for version in 1..=VERSIONS {
        assert_eq!(trials.try_version("m.py", module(version).as_bytes()).await?, Trial::Fails);
    }
    println!("the warm runner: {:.1} a second", f64::from(VERSIONS) / started.elapsed().as_secs_f64());
    Ok(())
}
