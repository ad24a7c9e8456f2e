//! The shipped pools are what the rule sheet asks for.

use bitgym_gym::{Budget, Definition, Level, Rng, Status, Task, VecOptions};
use bitgym_lava::Lava;

use crate::{env_on, lava, level};

fn pool(difficulty: &str, split: &str) -> Task {
    lava().options([("difficulty", difficulty), ("split", split)]).build().unwrap()
}

/// Whether the shortest route of the board without its fluids also wins with them.
fn walking_wins(wet: Level) -> bool {
    let dry = level(&Lava.write_level(&wet, "txt").unwrap().replace(['L', 'A'], "."));
    let mut env = env_on(wet);
    env_on(dry).solve(&Budget::default(), 0).actions.into_iter().for_each(|a| _ = env.step(a));
    env.episode().status == Status::Won
}

#[test]
fn sizes_pars_limits_and_hazards() {
    for (difficulty, size, pars, limit, count, most_walks) in [
        ("easy", "8x8", 8..=20, 64, 100_000, 0.5),
        ("medium", "12x10", 18..=40, 128, 100_000, 0.2),
        ("hard", "16x12", 35..=256, 256, 20_000, 0.2),
    ] {
        let (train, test) = (pool(difficulty, "train"), pool(difficulty, "test"));
        assert_eq!((train.options().get("size"), train.max_steps()), (Some(size), limit));
        assert_eq!((train.num_levels(), test.num_levels()), (count, 1000));
        for task in [&train, &test] {
            assert!(task.pool().unwrap().1.entries().iter().all(|(_, par)| pars.contains(par)));
        }
        let levels: Vec<_> = (0..1000).map(|index| test.level(index).unwrap()).collect();
        let walks = levels.iter().filter(|&level| walking_wins(level.clone())).count();
        assert!((walks as f64) < most_walks * 1000.0, "{difficulty}: walking wins {walks}");
        println!("{difficulty}: walking wins {walks} of 1000");

        let drawn: Vec<_> = levels.iter().map(|l| Lava.write_level(l, "txt").unwrap()).collect();
        for symbols in ["L", "A", "B", "I", "*", "123456789"] {
            let with = drawn.iter().filter(|text| text.contains(|c| symbols.contains(c))).count();
            assert!(with > 250, "{difficulty}: {symbols} is in {with} levels");
        }
    }
}

#[test]
fn random_play_wins_under_five_percent_of_easy() {
    let mut batch = pool("easy", "test").vec_env(VecOptions::new(256)).unwrap();
    let (mut rng, mut actions, mut results) = (Rng::new(0), [0; 256], Vec::new());
    while results.len() < 20_000 {
        batch.sample_legal(&mut rng, &mut actions).unwrap();
        results.extend(batch.step(&actions).unwrap().episodes().map(|(_, episode)| episode.status));
    }
    let wins = results.iter().filter(|&&status| status == Status::Won).count();
    assert!(wins * 20 < results.len(), "{wins} wins");
}

#[test]
fn every_built_in_level_can_be_won() {
    for builtin in Lava.builtin_levels() {
        let env = lava().levels_from(builtin.name).unwrap().build().unwrap().env(0);
        assert!(env.solve(&Budget::default(), 0).par().is_some(), "{}", builtin.name);
    }
    assert!(!Lava.builtin_levels().is_empty());
}
