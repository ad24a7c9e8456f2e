//! The rules that are easy to get wrong, each on a plan that can be read.

use bitgym_gym::{Env, Status};
use serde_json::{Value, json};

use crate::{actions, env_on, on};

fn play(env: &mut dyn Env, letters: &str) -> Value {
    actions(letters).for_each(|action| _ = env.step(action).unwrap());
    env.describe()
}

fn after(plan: &str, letters: &str) -> Value {
    play(env_on(plan).as_mut(), letters)
}

/// One field of the state after each action.
fn history(plan: &str, letters: &str, field: &str) -> Value {
    let mut env = env_on(plan);
    letters.matches(|_| true).map(|a| play(env.as_mut(), a).pointer(field).cloned()).collect()
}

/// Whether the first guard has seen the player in step 0.
fn sees(plan: &str) -> bool {
    let mut env = env_on(plan);
    let (_, events) = env.step_with_events(5).unwrap();
    events.iter().any(|event| event["event"] == "sighted" && event["guard"] == 0)
}

#[test]
fn a_guard_faces_its_first_open_way_and_the_player_faces_right() {
    let facing = |plan| after(plan, "")["guards"][0]["facing"].clone();
    let plans = ["S..X/.G./...", "SX#/.G./...", "SX#/.G#/...", "SX#/.G#/.##", "SX#/#G#"];
    assert_eq!(plans.map(facing), ["up", "right", "down", "left", "up"]);
    assert_eq!(facing("aA#/SG./X##"), "right", "a shut door is no way");
    assert_eq!(after("XS", "")["facing"], "right");
}

#[test]
fn a_guard_sees_seven_cells_and_no_more() {
    assert!(sees("GSX") && sees("G......SX") && !sees("G.......SX"));
    assert!(sees("XS......G") && !sees("XS.......G"));
    assert!(sees("G/././././././S/X") && !sees("G/./././././././S/X"));
    assert!(sees("X/S/././././././G") && !sees("X/S/./././././././G"));
}

#[test]
fn a_guard_sees_nothing_sideways_behind_or_diagonally() {
    assert!(sees("#SX/.G./..."));
    for plan in ["..X/SG./...", "..X/.GS/...", "..X/.G./.S.", "S.X/.G./...", "X.S/.G./..."] {
        assert!(!sees(plan), "{plan}");
    }
}

#[test]
fn walls_shut_doors_and_the_exit_stop_sight_and_nothing_else_does() {
    assert!(!sees("G.#.SX") && !sees("G.A.SaX") && !sees("G.X.S"));
    assert!(sees("G.a.SX") && sees("G.P.SX") && sees("G.G.SX"));
    // The guard is shut in, and looks up, until the door above it opens in step 1.
    assert_eq!(history("XSa/##A/##G", "rd", "/guards/0/target"), json!([null, [2, 0]]));
}

#[test]
fn sight_does_not_run_round_the_edge_of_the_board() {
    assert!(!sees("##G./S.X#"));
}

#[test]
fn a_chase_rests_every_fourth_step_and_ends_at_the_last_sighting() {
    let (plan, hide) = ("G.....S./######.#/######X#", ".d.......");
    let columns = history(plan, hide, "/guards/0/position/0");
    assert_eq!(columns.as_array().unwrap()[..7], [1, 2, 3, 3, 4, 5, 6]);
    let targets = history(plan, hide, "/guards/0/target");
    assert_eq!((&targets[5], &targets[6]), (&json!([6, 0]), &Value::Null));
}

#[test]
fn a_patrol_moves_on_odd_steps_and_turns_back_only_at_a_dead_end() {
    let columns = history("G..#SX", "............", "/guards/0/position/0");
    assert_eq!(columns, json!([0, 1, 1, 2, 2, 1, 1, 0, 0, 1, 1, 2]));
}

#[test]
fn a_patrol_picks_evenly_among_its_ways_onward() {
    let (task, mut counts) = (on("#.##S/.G.#X/#.###").build().unwrap(), [0; 4]);
    for seed in 0..3000 {
        let facing = play(task.env(seed).as_mut(), "..")["guards"][0]["facing"].clone();
        counts[["up", "right", "left", "down"].iter().position(|&dir| facing == dir).unwrap()] += 1;
    }
    assert!(counts[..3].iter().all(|n| (900..1100).contains(n)) && counts[3] == 0, "{counts:?}");
}

#[test]
fn the_player_is_hit_on_walking_into_a_guard_that_then_walks_away() {
    // The guard faces away, and leaves the cell in the same step.
    let state = after("SG./#../#X#", ".r");
    assert_ne!(state["guards"][0]["position"], state["position"]);
    assert_eq!(state["health"], 80);
}

#[test]
fn the_two_cannot_pass_through_each_other_unharmed() {
    assert_eq!(history("G..SX", "ll", "/health"), json!([100, 80]));
    assert_eq!(history("G.SX", "l", "/health"), json!([80]));
}

#[test]
fn a_hit_protects_for_six_steps_and_the_fifth_loses() {
    // A guard that is shut in with the player comes back again and again.
    let mut env = env_on("GSX");
    let (mut hits, mut health) = (Vec::new(), json!(100));
    while !env.episode().status.is_over() {
        let now = env.describe();
        let stays = now["guards"][0]["position"] == now["position"];
        let toward_guard = if now["position"][0] == 0 { "r" } else { "l" };
        let state = play(env.as_mut(), if stays { "." } else { toward_guard });
        if state["health"] != health {
            hits.push(env.episode().length - 1);
            health = state["health"].clone();
        }
    }
    assert_eq!((hits, env.episode().status), (vec![0, 7, 14, 21, 28], Status::Lost));
}

#[test]
fn a_door_takes_a_step_and_only_that_one_opens() {
    assert_eq!(history("SaA.AX", "rrrrrrr", "/position/0"), json!([1, 1, 2, 3, 3, 4, 5]));
    assert_eq!(after("SaA.AX", "rr")["plan"], json!([".S..AX"]));
    assert_eq!(after("SaA.AX", "r!.")["plan"], json!([".SA.AX"]), "only a direction opens it");
}

#[test]
fn a_door_stays_shut_without_its_own_key() {
    let state = after("bSaBX", "rrr");
    assert_eq!(state["plan"], json!(["b.SBX"]));
    assert_eq!(state["message"], "the door is locked: it takes key b");
}

#[test]
fn the_exit_is_a_wall_while_a_prisoner_remains_and_a_bump_says_so() {
    let mut env = env_on("PPSX");
    assert_eq!(env.scene().message, None);
    let (step, events) = env.step_with_events(1).unwrap();
    let two = "the exit is locked: 2 prisoners are still to be freed";
    let event = json!({"event": "exit_locked", "cell": [3, 0], "prisoners": 2, "message": two});
    assert_eq!((step.status, step.reward, events), (Status::Playing, 0.0, vec![event]));
    assert_eq!(play(env.as_mut(), "..")["position"], json!([2, 0]));
    assert_eq!(env.scene().message.as_deref(), Some(two), "it stays while the player waits");
    assert_eq!(play(env.as_mut(), "l")["message"], Value::Null);
    let one = "the exit is locked: 1 prisoner is still to be freed";
    assert_eq!(play(env.as_mut(), "rr")["message"], one);
    assert_eq!(play(env.as_mut(), "llrrr")["score"], 2 * 500 + 1000 + 5 * 100);
    assert_eq!(env.episode().status, Status::Won);
}

#[test]
fn the_exit_wins_before_any_guard_moves() {
    assert_eq!(after("GSX", "r")["score"], 1500);
    assert_eq!(after("GSX", ".r")["score"], 1400);
}

#[test]
fn a_shot_flies_five_cells_and_removes_the_nearest_guard_only() {
    let left = |plan| after(plan, "!")["guards"].as_array().unwrap().clone();
    assert!(left("XS....G").is_empty() && left("XS.....G").len() == 1);
    assert_eq!(Vec::from_iter(left("XS.G.G").iter().map(|g| &g["number"])), [1]);
    assert!(["XS#G", "SXG", "XS.AG/#a###"].into_iter().all(|plan| left(plan).len() == 1));
    assert!(left("XSaPG").is_empty());
}

#[test]
fn the_next_shot_is_ready_three_steps_later() {
    assert_eq!(history("XS...GG", "!!!!", "/score"), json!([150, 150, 150, 300]));
    assert_eq!(history("XS", "!!!!.", "/reload"), json!([2, 1, 0, 2, 1]), "a miss counts too");
}

#[test]
fn guards_pay_only_under_reward_score() {
    for (reward, expected) in [("rescue", [0.0, 0.25, 0.5]), ("score", [0.15, 0.25, 0.5])] {
        let mut env = on("XSaPG").option("reward", reward).build().unwrap().env(0);
        assert_eq!(Vec::from_iter(actions("!rr").map(|a| env.step(a).unwrap().reward)), expected);
    }
}

#[test]
fn a_view_reaches_round_a_corner_but_not_back_behind_a_wall() {
    let env =
        on("......./.####../.#P..../.###.S./...X...").option("view", 4).build().unwrap().env(0);
    let rows = Vec::from_iter(env.scene().to_text().lines().map(str::to_owned));
    assert_eq!(
        rows,
        ["  . . . . . .", "    ######. .", "  ##P . . . .", "      ##. @>.", "      XX. . ."]
    );
}

#[test]
fn nothing_that_is_out_of_sight_changes_an_observation() {
    let plans =
        ["..S..#......./.#####.#####./.......#####X", "..S..#.G.aAPP/.#####.#####./.......#G...X"];
    let [mut plain, mut busy] =
        plans.map(|plan| on(plan).option("view", 15).build().unwrap().env(0));
    for action in actions("rr!r.u") {
        assert_eq!(plain.step(action).unwrap(), busy.step(action).unwrap());
        assert_eq!(plain.observe(), busy.observe());
    }
}
