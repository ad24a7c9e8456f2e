//! Lava's solver, on one thread and on all, beside plain breadth-first search.
//!
//! It solves a level of its own, and two of the original game's if `BITGYM_CONFORMANCE` names their
//! folder. A search takes too long to be sampled, so each runs once.

#[path = "../envs/lava/tests/lava/plain.rs"]
mod plain;

use std::path::PathBuf;
use std::time::Instant;

use bitgym::{Budget, Level};

/// Prints the search's par, states and seconds, and returns the par and the seconds.
fn timed(name: &str, search: impl FnOnce() -> (Option<u32>, u64)) -> (u32, f64) {
    let began = Instant::now();
    let (par, states) = search();
    let seconds = began.elapsed().as_secs_f64();
    let par = par.expect("the level is solved within the default budget");
    println!("  {name:<20} par {par}, {states:>9} states, {seconds:.3} s");
    (par, seconds)
}

fn compare(name: &str, level: Level, has_plain: bool) {
    let (name, mut words) = (format!("lava_solver/{name}"), std::env::args().skip(1));
    if words.find(|word| !word.starts_with('-')).is_some_and(|filter| !name.contains(&filter)) {
        return;
    }
    println!("{name}");
    let game = bitgym::registry().task("lava").unwrap();
    let mut env = game.levels(vec![level]).build().unwrap().env(0);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let [alone, together] = [1, cores].map(|threads| {
        timed(&format!("solver, threads={threads}"), || {
            let solution = env.solve(&Budget::default().threads(threads), 0);
            (solution.par(), solution.states)
        })
    });
    assert_eq!(alone.0, together.0);
    if has_plain {
        let (par, seconds) = timed("plain", || {
            let (par, states) = plain::search(env.as_mut());
            (par, states as u64)
        });
        assert_eq!(par, alone.0);
        println!("  on one thread the solver is {:.1} times as fast", seconds / alone.1);
    }
}

fn main() {
    let game = bitgym::registry().task("lava").unwrap();
    compare("yard", game.definition().read_level(plain::YARD).unwrap(), true);
    let Some(folder) = std::env::var_os("BITGYM_CONFORMANCE").map(PathBuf::from) else { return };
    // The plain search is skipped on the second level, where it needs over 20 million states.
    for (file, has_plain) in [("level_15.json", true), ("grid_14.txt", false)] {
        let level = game.read_levels(folder.join("lava/levels").join(file)).unwrap().remove(0);
        compare(file, level, has_plain);
    }
}
