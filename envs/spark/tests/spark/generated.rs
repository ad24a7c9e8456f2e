//! Generated boards are what their pool says, and each recipe plays in a way of its own.

use bitgym_gym::{Action, Budget, Definition, Env, Rng, Start, Status, Task};
use bitgym_spark::Spark;
use serde_json::Value;

use crate::spark;

fn task(option: &str, value: impl ToString) -> Task {
    spark().option(option, value).option("split", "test").build().unwrap()
}

fn each_level(task: &Task) -> impl Iterator<Item = Box<dyn Env>> {
    (0..task.num_levels()).map(|index| {
        let mut env = task.env(0);
        env.reset(Start::next().on_level(index)).unwrap();
        env
    })
}

/// Plays the witness, which must win at par, and returns its events.
fn witness(env: &mut dyn Env) -> Vec<Value> {
    let solution = env.solve(&Budget::default(), 0);
    assert_eq!(solution.par(), env.episode().par);
    let events =
        solution.actions.iter().flat_map(|&a| env.step_with_events(a).unwrap().1).collect();
    assert_eq!(env.episode().status, Status::Won);
    events
}

#[test]
fn boards_follow_their_row_of_the_table() {
    let table = [
        ("easy", "9x7", 4, 12, 0, ""),
        ("medium", "13x9", 8, 20, 1, "#"),
        ("hard", "16x12", 14, 35, 3, "#12C"),
    ];
    for (difficulty, size, particles, seconds, sparks, parts) in table {
        let task = task("difficulty", difficulty);
        for (env, index) in each_level(&task).zip(0..200) {
            let (state, level) = (env.describe(), task.level(index).unwrap());
            let board = state["board"].to_string();
            assert_eq!(level.size().to_string(), size);
            assert_eq!(state["particles"], particles);
            assert_eq!(state["clock"], 60 * seconds);
            assert_eq!(state["sparks"].as_array().unwrap().len(), sparks);
            assert_eq!(String::from_iter("#12C".chars().filter(|&c| board.contains(c))), parts);
            assert_eq!(board.contains(['^', '>', 'v', '<']), difficulty != "easy");
            assert!(Spark.prove(&level).unwrap().rejection.is_none());
        }
    }
}

#[test]
fn the_planner_clears_all_of_medium_where_chance_and_idleness_clear_hardly_any() {
    let (task, mut rng) = (task("difficulty", "medium"), Rng::new(0));
    each_level(&task).for_each(|mut env| _ = witness(env.as_mut()));
    // Even actions do not flip.
    for (player, mask) in [("random", 15), ("random without flips", 14), ("idle", 0)] {
        let wins = each_level(&task).map(|mut env| {
            while !env.step(rng.below(16) as Action & mask).unwrap().status.is_over() {}
            usize::from(env.episode().status == Status::Won)
        });
        let wins: usize = wins.sum();
        println!("{player} clears {wins} of {}", task.num_levels());
        assert!(20 * wins < task.num_levels());
    }
}

#[test]
fn every_stage_has_its_pools_and_only_a_chase_has_no_par() {
    for stage in 1..=30 {
        let task = task("stage", stage);
        let train = task.to_builder().option("split", "train").build().unwrap();
        assert_eq!([task.num_levels(), train.num_levels()], [1000; 2]);
        for mut env in each_level(&task).step_by(100) {
            witness(env.as_mut());
            assert_eq!(env.episode().par.is_none(), [18, 24, 30].contains(&stage));
        }
        let level = task.level(3).unwrap();
        assert_eq!(spark().read_levels(level.name()).unwrap(), [level]);
    }
}

/// One statistic of the witness for each recipe, in the order of the recipes that should maximise
/// them: broken switches, vias, diodes, discharges, moves of hostile sparks, the share of the clock
/// used, and the share of turns at switches that the player made.
fn signature(env: &mut dyn Env) -> [f64; 7] {
    let start = env.describe();
    let was = |cell: &Value| {
        let [x, y] = [0, 1].map(|axis| cell[axis].as_u64().unwrap() as usize);
        char::from(start["board"][y].as_str().unwrap().as_bytes()[x])
    };
    let events = witness(env);
    let count = |is_it: &dyn Fn(&Value) -> bool| events.iter().filter(|e| is_it(e)).count() as f64;
    let own = |e: &Value| e["event"] == "moved" && e["spark"].is_null();
    let turns = count(&|e| own(e) && e["turned"] == true);
    [
        count(&|e| e["event"] == "broke"),
        count(&|e| own(e) && !e["via"].is_null()),
        count(&|e| own(e) && "^>v<".contains(was(&e["to"]))),
        count(&|e| e["event"] == "discharged"),
        count(&|e| e["event"] == "moved" && !own(e)) / count(&own),
        1.0 - env.describe()["clock"].as_f64().unwrap() / start["clock"].as_f64().unwrap(),
        count(&|e| own(e) && e["turned"] == true && !"/\\".contains(was(&e["to"]))) / turns,
    ]
}

/// With `--nocapture` it prints the figures of `docs/spark.md`.
#[test]
fn every_witness_of_every_recipe_clears_and_each_recipe_leads_in_its_own_idea() {
    let recipes = [
        "arc_light",
        "via_maze",
        "diode_grid",
        "capacitor_rain",
        "spark_storm",
        "blitz",
        "the_yard",
    ];
    let means = recipes.map(|recipe| {
        let task = task("recipe", recipe);
        let add = |sum: [f64; 7], one: [f64; 7]| std::array::from_fn(|i| sum[i] + one[i] / 1000.0);
        let mean = each_level(&task).map(|mut env| signature(env.as_mut())).fold([0.0; 7], add);
        println!("{recipe}: {mean:.2?} on {} boards", task.num_levels());
        mean
    });
    for (own, recipe) in recipes.into_iter().enumerate() {
        let others = (0..7).filter(|&other| other != own).map(|other| means[other][own]);
        assert!(means[own][own] > 1.2 * others.fold(0.0, f64::max), "{recipe}");
    }
}
