//! Generated castles are what their difficulty says.

use bitgym_castle::Castle;
use bitgym_gym::{Action, Budget, Definition, Env, Rng, Start, Status, Task};

use crate::model::{Model, ahead};
use crate::solver::play_planner;
use crate::{castle, level};

fn task(difficulty: &str) -> Task {
    castle().options([("difficulty", difficulty), ("split", "test")]).build().unwrap()
}

/// The share of a task's levels for which `play` says yes.
fn share(task: &Task, mut play: impl FnMut(&mut dyn Env, &mut Rng) -> bool) -> f64 {
    let (mut env, mut rng) = (task.env(0), Rng::new(0));
    let yes = (0..task.num_levels()).filter(|&index| {
        env.reset(Start::next().on_level(index)).unwrap();
        play(env.as_mut(), &mut rng)
    });
    let share = yes.count() as f64 / task.num_levels() as f64;
    println!("{task}: {share}");
    share
}

/// Whether there is something to walk round: a piece of wall that does not touch the outer one,
/// and is more than a pillar.
fn has_loop(plan: &Model) -> bool {
    let mut inner = plan.find("#SX");
    let mut outer = vec![inner.swap_remove(0)];
    while let Some((x, y)) = outer.pop() {
        outer.extend(inner.extract_if(.., |&mut (a, b)| (a - x).abs() <= 1 && (b - y).abs() <= 1));
    }
    inner.iter().any(|&wall| (0..4).any(|dir| inner.contains(&ahead(wall, dir, 1))))
}

#[test]
fn castles_follow_their_row_of_the_table_and_their_locks_are_in_sequence() {
    let table = [
        ("easy", "15x11", 1, "a", 1, 256),
        ("medium", "17x13", 1, "ab", 2, 384),
        ("hard", "19x17", 2, "ab", 4, 640),
        ("expert", "31x23", 4, "abcd", 8, 2000),
    ];
    for (difficulty, size, prisoners, keys, guards, limit) in table {
        let task = task(difficulty);
        assert_eq!((task.max_steps(), task.num_levels()), (limit, 1000));
        for generated in (0..200).map(|index| task.level(index).unwrap()) {
            let text = Castle.write_level(&generated, "txt").unwrap();
            let counts = ["P", "G"].map(|symbol| text.matches(symbol).count());
            assert_eq!((generated.size().to_string(), counts), (size.into(), [prisoners, guards]));
            assert_eq!(text.matches(char::is_lowercase).count(), keys.len());
            assert!(has_loop(&Model::new(&text, 0)), "{text}");
            // Without a key, the next one is out of reach, and without the last, a prisoner is.
            for (key, next) in keys.chars().zip(keys.chars().skip(1).chain(['P'])) {
                let keyless = text.replace(key, ".");
                let cut_off = Castle.prove(&level(&keyless)).unwrap().rejection.unwrap().cut_off;
                let plan = Model::new(&keyless, 0);
                assert!(
                    cut_off.iter().any(|c| plan.at((c.x as i32, c.y as i32)) == next),
                    "{text}"
                );
            }
        }
    }
}

/// The pools hold only castles that the planner has already won, so this uses unfiltered ones.
#[test]
fn the_planner_gets_out_of_hard_castles() {
    let (generator, _) = castle().option("difficulty", "hard").generator().unwrap();
    let levels = (1 << 40..).filter_map(|seed| generator.propose(seed)).take(1000).collect();
    let task = castle().levels(levels).option("max_steps", 640).build().unwrap();
    assert!(share(&task, |env, rng| play_planner(env, rng) == Status::Won) >= 0.99);
}

#[test]
fn random_play_seldom_gets_out_of_easy_castles() {
    let wins = share(&task("easy"), |env, rng| {
        while !env.step(rng.below(6) as Action).unwrap().status.is_over() {}
        env.episode().status == Status::Won
    });
    assert!(wins < 0.05);
}

#[test]
fn the_par_route_is_hurt_in_most_medium_raids() {
    let hurt = share(&task("medium"), |env, _| {
        let route = env.solve(&Budget::default(), 0);
        assert_eq!(route.par(), env.episode().par);
        route.actions.into_iter().for_each(|action| _ = env.step(action).unwrap());
        env.describe()["health"] != 100
    });
    assert!(hurt > 0.5);
}
