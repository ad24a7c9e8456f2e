//! Fuzz targets for every parser and decoder. No input may cause a panic.
//!
//! A target fixes up checksums, which a fuzzer could never guess, and then uses whatever was
//! accepted. `fuzz/run.sh` saves each crashing input in `fuzz/findings`, where this crate's test
//! runs it again.

mod agents;
mod common;
mod levels;
mod replays;
mod service;
mod states;

/// A parser or decoder to fuzz.
pub struct Target {
    /// What `fuzz/run.sh` calls it.
    pub name: &'static str,
    /// Uses an input, and returns whether it was accepted.
    pub run: fn(&[u8]) -> bool,
    /// Valid inputs, for the initial corpus.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

macro_rules! level_file {
    ($game:literal) => {
        Target {
            name: concat!($game, "_file"),
            run: |input| levels::file($game, input),
            seeds: || levels::file_seeds($game),
        }
    };
}

/// Every target.
pub static TARGETS: [Target; 12] = [
    level_file!("lava"),
    level_file!("blast"),
    level_file!("castle"),
    level_file!("spark"),
    level_file!("sokoban"),
    Target { name: "level_data", run: levels::data, seeds: levels::data_seeds },
    Target {
        name: "snapshot_and_pool",
        run: states::snapshot_or_pool,
        seeds: states::snapshot_and_pool_seeds,
    },
    Target { name: "replay_file", run: replays::file, seeds: replays::file_seeds },
    Target { name: "replay_segment", run: replays::segment, seeds: replays::segment_seeds },
    Target { name: "checkpoint", run: agents::checkpoint, seeds: agents::checkpoint_seeds },
    Target { name: "settings_and_options", run: agents::settings, seeds: agents::settings_seeds },
    Target { name: "service_request", run: service::request, seeds: service::request_seeds },
];

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use bitgym_gym::Rng;

    use super::*;

    #[test]
    fn seeds_are_accepted_and_no_mutant_or_finding_panics() {
        let mut rng = Rng::new(0);
        for Target { name, run, seeds } in &TARGETS {
            let seeds = seeds();
            seeds.iter().for_each(|seed| assert!(run(seed), "{name}: {}", seed.escape_ascii()));
            let mutants = (0..100).map(|_| {
                let mut mutant = seeds[rng.below(seeds.len())].clone();
                let offset = rng.below(mutant.len());
                mutant[offset] ^= 1 << rng.below(8);
                mutant
            });
            assert!(mutants.filter(|mutant| !run(mutant)).count() > 0, "{name}");

            let findings = Path::new(env!("CARGO_MANIFEST_DIR")).join("findings").join(name);
            for file in fs::read_dir(findings).into_iter().flatten() {
                run(&fs::read(file.unwrap().path()).unwrap());
            }
        }
    }
}
