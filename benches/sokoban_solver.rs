//! Sokoban's solver on one thread: on the test split of the pool `hard`, and on Boxoban's test levels
//! if `BITGYM_CONFORMANCE` names the folder that has them. Each set is solved once.

use std::path::PathBuf;
use std::time::Instant;

use bitgym::{Budget, Start, TaskBuilder};

fn solve_all(name: &str, game: TaskBuilder) {
    let (name, mut words) = (format!("sokoban_solver/{name}"), std::env::args().skip(1));
    if words.find(|word| !word.starts_with('-')).is_some_and(|filter| !name.contains(&filter)) {
        return;
    }
    let task = game.option("split", "test").build().unwrap();
    let (mut env, began, mut states) = (task.env(0), Instant::now(), 0);
    for index in 0..task.num_levels() {
        env.reset(Start::next().on_level(index)).unwrap();
        let solution = env.solve(&Budget::default(), 0);
        assert!(solution.par().is_some());
        states += solution.states;
    }
    let seconds = began.elapsed().as_secs_f64();
    println!("{name}: {} levels, {states} states, {seconds:.2} s", task.num_levels());
}

fn main() {
    let game = bitgym::registry().task("sokoban").unwrap();
    solve_all("hard", game.clone().option("difficulty", "hard"));
    let Some(folder) = std::env::var_os("BITGYM_CONFORMANCE").map(PathBuf::from) else { return };
    let boxoban = game.dataset(folder.join("boxoban")).unwrap();
    for tier in ["unfiltered", "hard"] {
        solve_all(&format!("boxoban/{tier}"), boxoban.clone().option("difficulty", tier));
    }
}
