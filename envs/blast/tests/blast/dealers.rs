//! What each dealer promises, and the original game's figures for a random player.

use bitgym_blast::{Objective, Position};
use bitgym_gym::{Action, Env, Rng, Start};
use serde_json::{Value, json};

use crate::{blast, env_on, on, position, random_position};

/// Pieces placed and lines cleared in a game, on average.
fn random_play(dealer: &str) -> (f64, f64) {
    const GAMES: u64 = 50_000;
    let mut env =
        blast().options([("dealer", dealer), ("revives", "false")]).build().unwrap().env(0);
    let (mut rng, mut placed, mut lines) = (Rng::new(0), 0, 0);
    for seed in 0..GAMES {
        env.reset(Start::seed(seed)).unwrap();
        while !env.episode().status.is_over() {
            let legal = env.legal_actions();
            for event in env.step_with_events(legal[rng.below(legal.len())]).unwrap().1 {
                let count = |key: &str| event[key].as_array().map_or(0, Vec::len);
                lines += count("rows") + count("columns");
            }
            placed += 1;
        }
    }
    let means = (f64::from(placed) / GAMES as f64, lines as f64 / GAMES as f64);
    println!("{dealer}: {:.3} pieces and {:.3} lines a game", means.0, means.1);
    means
}

#[test]
fn a_random_player_scores_as_in_the_original_game() {
    let (placed, lines) = random_play("original");
    assert!((placed - 15.21).abs() <= 0.3 && (lines - 2.45).abs() <= 0.12, "{placed} {lines}");
}

#[test]
fn a_random_player_fares_worse_under_the_blind_dealer() {
    assert!((random_play("blind").0 - 12.2).abs() <= 0.3);
}

/// The first trays that a dealer gives on a board, for many seeds.
fn deals(dealer: &str, rows: &[&str], more: Value) -> impl Iterator<Item = Box<dyn Env>> {
    let task = on(&position(rows, &[], more)).option("dealer", dealer).build().unwrap();
    (0..4000).map(move |seed| task.env(seed))
}

fn best(env: &dyn Env) -> bitgym_blast::Round {
    Position::of(env).unwrap().solve(Objective::Lines)
}

#[test]
fn the_fair_dealer_deals_again_what_cannot_be_placed() {
    let rows = [
        "#.#.#.#.", ".#.#.#.#", "#.#.#.#.", ".#.#.#.#", "#.#.#.#.", "....#..#", "#.#..#..",
        ".#.#...#",
    ];
    let stuck = |dealer| {
        deals(dealer, &rows, json!({})).filter(|env| best(env.as_ref()).placed < 3).count() as f64
            / 4000.0
    };
    let (blind, fair) = (stuck("blind"), stuck("fair"));
    // Thirteen blind deals in a row must all have failed.
    assert!(blind > 0.6 && (fair - blind.powi(13)).abs() < 0.04, "{blind} {fair}");
}

#[test]
fn every_dealer_puts_a_jewel_on_six_free_pieces_in_a_hundred() {
    for dealer in ["original", "blind", "fair"] {
        let jewels: usize = deals(dealer, &[], json!({}))
            .map(|env| env.describe()["tray"].to_string().matches('*').count())
            .sum();
        assert!((640..800).contains(&jewels), "{dealer}: {jewels} of 12,000");
    }
}

#[test]
fn a_sweep_ignores_the_cooldown_and_help_waits_for_it() {
    let led = |rows: &[&str], more| {
        deals("original", rows, more).filter(|env| env.describe()["cooldown"] == 1).count() as f64
            / 4000.0
    };
    let near = |share: f64, expected: f64| {
        assert!((share - expected).abs() < 0.025, "{share} for {expected}")
    };
    near(led(&["#####..."], json!({"cooldown": 1})), 0.6);
    // Too many blocks to sweep, and a gap that a single cell fills.
    let mut rows = vec!["#######."; 4];
    rows.push("#.......");
    near(led(&rows, json!({"round": 9, "cooldown": 1})), 0.0);
    near(led(&rows, json!({"round": 9})), 0.3);
    near(led(&rows, json!({"round": 9, "combo": 1})), 0.5);
    near(led(&rows, json!({"round": 3})), 0.6);
    near(led(&rows, json!({"round": 4})), 0.3);
    rows.push("#######.");
    near(led(&rows, json!({"round": 9, "cooldown": 0})), 0.6);
}

#[test]
fn after_a_revive_all_three_can_be_placed_with_a_line_cleared() {
    const ACCEPT: Action = 192;
    let (mut rng, mut revived) = (Rng::new(0), 0);
    while revived < 500 {
        let mut stuck = random_position(&mut rng);
        (stuck["tray"], stuck["revives"]) = (json!(["###/###/###"]), json!(1));
        let mut env = env_on(&stuck);
        if !env.step(ACCEPT).unwrap().illegal {
            let round = best(env.as_ref());
            assert!(round.placed == 3 && round.lines > 0, "{}", env.describe());
            revived += 1;
        }
    }
}
