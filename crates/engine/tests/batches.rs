//! A model that samples in batches, which no server does.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use divvy_engine::{
    Config, Engine, Event, Model, ModelError, ModelInfo, Observer, Plan, Reply, Request, Status, async_trait,
};

const BATCH: usize = 4;
const SOURCE: &str = "def add(a, b):\n    return join(a, b)\n\n\ndef join(a, b):\n    return a - b\n";
const TEST: &str = "import unittest\nfrom calc import add\n\n\nclass T(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n";

/// Copies `add` back in its first reply. Of the batch for `join` that follows, only the last is right.
#[derive(Default)]
struct Sampler(AtomicUsize);

#[async_trait]
impl Model for Sampler {
    fn name(&self) -> &str {
        "sampler"
    }

    async fn info(&self) -> ModelInfo {
        ModelInfo { batch: Some(BATCH), parameters: Some(1 << 30), ..ModelInfo::default() }
    }

    async fn complete(&self, _: &Request, _: &mut dyn Observer) -> Result<Reply, ModelError> {
        let sign = ["+", "-", "*", "%"][self.0.fetch_add(1, Ordering::Relaxed) % BATCH];
        Ok(Reply { text: format!("```python\n{}```", SOURCE.replace('-', sign)), ..Reply::default() })
    }
}

#[tokio::test]
async fn a_suspects_spare_drafts_are_tried_before_the_next_suspect() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let project = folder.path().join("project");
    std::fs::create_dir(&project)?;
    std::fs::write(project.join("calc.py"), SOURCE)?;
    std::fs::write(project.join("test_calc.py"), TEST)?;
    let mut config = Config::new(project, folder.path().join("mirrors"), std::env::vars().collect());
    config.without = vec![divvy_engine::Technique::Repair];
    let session =
        Engine::new(config, Arc::new(Sampler::default())).start(Plan::new("Fix the failing tests"))?;
    let mut events = session.events();
    let drafted = async {
        let mut targets = Vec::new();
        while let Some(record) = events.next().await {
            if let Event::Drafted { target, .. } = record.event {
                targets.push(target);
            }
        }
        targets
    };
    let (outcome, targets) = tokio::join!(session.run(), drafted);
    assert_eq!(outcome?.status, Status::Verified);
    assert_eq!(targets, ["add", "join", "join", "join"]);
    Ok(())
}
