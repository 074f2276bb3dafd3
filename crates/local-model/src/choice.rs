//! Which model runs when the user names none.

use crate::LoadError;
use crate::backend::{self, Machine};

/// For when the hub refuses the chosen model.
pub const FALLBACK_MODEL: &str = "HuggingFaceTB/SmolLM2-1.7B-Instruct";

const GB: u64 = 1_000_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recommended {
    /// What follows `builtin:`.
    pub source: &'static str,
    /// Of its download.
    pub bytes: u64,
    /// The least, which leaves room for the project's builds.
    pub memory: u64,
    /// With fewer, and no GPU, it is too slow for many tries.
    pub cores: usize,
    /// A later upload may need a later llama.cpp.
    commit: &'static str,
}

/// The best first.
const TABLE: [Recommended; 4] = [
    Recommended {
        source: "unsloth/Qwen3.6-35B-A3B-GGUF:Q4_K_M",
        bytes: 22_100_000_000,
        memory: 40 * GB,
        cores: 8,
        commit: "a483e9e6cbd595906af30beda3187c2663a1118c",
    },
    Recommended {
        source: "unsloth/Qwen3.5-9B-GGUF:Q4_K_M",
        bytes: 5_700_000_000,
        memory: 15 * GB,
        cores: 12,
        commit: "3885219b6810b007914f3a7950a8d1b469d598a5",
    },
    Recommended {
        source: "unsloth/Qwen3.5-4B-GGUF:Q4_K_M",
        bytes: 2_700_000_000,
        memory: 7 * GB,
        cores: 4,
        commit: "e87f176479d0855a907a41277aca2f8ee7a09523",
    },
    Recommended {
        source: "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF:Q4_K_M",
        bytes: 1_100_000_000,
        memory: 0,
        cores: 0,
        commit: "f86cb2c1fa58255f8052cc32aeede1b7482d4361",
    },
];

impl Recommended {
    pub fn all() -> &'static [Self] {
        &TABLE
    }

    fn fits(&self, machine: &Machine) -> bool {
        self.memory <= machine.memory && (self.cores <= machine.cores || self.bytes < machine.gpu_memory)
    }
}

/// The best that fits this machine.
pub fn recommended() -> Result<Recommended, LoadError> {
    Ok(best_for(&backend::machine()?))
}

fn best_for(machine: &Machine) -> Recommended {
    TABLE.into_iter().find(|row| row.fits(machine)).unwrap_or(TABLE[TABLE.len() - 1])
}

/// `OWNER/NAME`, without any `:QUANT`.
pub(crate) fn repository_of(source: &str) -> &str {
    source.split_once(':').map_or(source, |(name, _)| name)
}

/// The commit of a recommended repository. Any other is taken as it is now.
pub(crate) fn pinned_commit(repository: &str) -> Option<&'static str> {
    TABLE.iter().find(|row| repository_of(row.source) == repository).map(|row| row.commit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_fits_by_memory_and_by_cores_or_a_gpu() {
        for (memory, gpu, cores, size) in
            [(4, 0, 8, "1.5B"), (64, 0, 2, "1.5B"), (16, 0, 8, "4B"), (16, 11, 8, "9B"), (64, 0, 16, "35B")]
        {
            let machine = Machine { memory: memory * GB, gpu_memory: gpu * GB, cores };
            assert!(best_for(&machine).source.contains(&format!("-{size}-")), "{size}");
        }
    }
}
