//! What is done with any bytes at all, for each parser and decoder. A panic is a finding.
//!
//! A target repairs checksums, which a fuzzer could never hit, and then uses what was accepted.
//! `fuzz/run.sh` leaves each finding in `fuzz/findings`, where the test of this crate runs it.

mod agents;
mod levels;
mod replays;
mod service;
mod states;

/// A reader to be fuzzed.
pub struct Target {
    /// What `fuzz/run.sh` calls it.
    pub name: &'static str,
    /// Uses an input, and returns whether it was accepted.
    pub run: fn(&[u8]) -> bool,
    /// Inputs that are accepted, to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

macro_rules! level_file {
    ($game:literal) => {
        Target {
            name: concat!($game, "_file"),
            run: |input| levels::file($game, input),
            seeds: || levels::files($game),
        }
    };
}

/// Every target.
pub static TARGETS: [Target; 11] = [
    level_file!("lava"),
    level_file!("blast"),
    level_file!("castle"),
    level_file!("spark"),
    Target { name: "level_data", run: levels::data, seeds: levels::all_data },
    Target { name: "snapshot_and_pool", run: states::sealed, seeds: states::all_sealed },
    Target { name: "replay_file", run: replays::file, seeds: replays::files },
    Target { name: "replay_segment", run: replays::segment, seeds: replays::segments },
    Target { name: "checkpoint", run: agents::checkpoint, seeds: agents::headers },
    Target { name: "settings_and_options", run: agents::settings, seeds: agents::all_settings },
    Target { name: "service_request", run: service::request, seeds: service::requests },
];

/// What a reader accepted. Its refusals have to be fit for a terminal.
fn accepted<T>(result: Result<T, impl ToString>) -> Option<T> {
    let is_plain = |message: String| !message.contains(|c: char| c.is_control() && c != '\n');
    result.inspect_err(|error| assert!(is_plain(error.to_string()), "{:?}", error.to_string())).ok()
}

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
                let place = rng.below(mutant.len());
                mutant[place] ^= 1 << rng.below(8);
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
