//! Each rule on a small board.

use bitgym_gym::Status::{self, Lost, Playing, Won};
use bitgym_gym::{Definition, Env};
use bitgym_lava::Lava;

use crate::{env_on, lava, level, moves};

fn play(board: &str, letters: &str) -> Box<dyn Env> {
    let mut env = env_on(level(board));
    moves(letters).for_each(|action| _ = env.step(action).unwrap());
    env
}

#[track_caller]
fn becomes(before: &str, letters: &str, after: &str) {
    let env = play(before, letters);
    let drawn = |level| Lava.write_level(&level, "txt").unwrap();
    assert_eq!(env.episode().status, Playing);
    assert_eq!(drawn(level(&env.describe().to_string())), drawn(level(after)));
}

#[track_caller]
fn ends(board: &str, letters: &str, status: Status, why: Option<&str>) {
    let env = play(board, letters);
    assert_eq!((env.episode().status, env.episode().length as usize), (status, letters.len()));
    assert_eq!(env.scene().message.as_deref(), why);
}

#[test]
fn a_row_of_boxes_moves_as_one() {
    becomes("U B B B . G", "r", ". U B B B G");
    becomes("U B B B . G", "rr", ". . U B B BG");
}

#[test]
fn boxes_stop_at_the_edge_and_at_anything_solid() {
    for end in ["B", "#", "I", "9"] {
        let env = play(&format!("G U B B {end}"), "");
        assert_eq!(env.legal_actions(), [3], "{end}");
    }
}

#[test]
fn an_illegal_move_spreads_nothing_and_ticks_nothing() {
    becomes("U . 3 . L . G", "lud", "U . 3 . L . G");
}

#[test]
fn a_box_destroys_fluid_and_hides_an_orb() {
    becomes("U B L # G", "r", ". U B # G");
    becomes("U B A # G", "r", ". U B # G");
    becomes("U B * . G", "r", ". U B* . G");
    becomes("U B * . G", "rr", ". . U B G");
}

#[test]
fn a_goal_needs_every_orb() {
    becomes("U G *", "r", ". UG *");
    ends("U G *", "rrl", Won, None);
    ends("U G* .", "r", Won, None);
}

#[test]
fn lava_on_a_goal_burns_but_can_be_smothered() {
    ends("U GL", "r", Lost, Some("caught by the lava"));
    ends("U B GL . / # # # #", "rr", Won, None);
}

#[test]
fn a_win_comes_before_the_spread() {
    ends("U G L", "r", Won, None);
}

#[test]
fn fluids_pass_cracked_walls_but_not_walls_boxes_or_doors() {
    becomes("U . # L I . G", "rl", "U . # L IL L G");
    becomes("U . B A 9 . G", "rl", "U . B A 7 . G");
}

#[test]
fn water_does_no_harm() {
    becomes("U . A G", "r", ". UA A GA");
}

#[test]
fn where_the_fluids_meet_a_wall_forms() {
    // Water moves first, so it takes the lava's cell; fresh water is then met by the lava.
    becomes("A L . # U . G", "r", "A # . # . U G");
    becomes("A . L # U . G", "r", "A # L # . U G");
    becomes("A I L # U . G", "r", "A # L # . U G");
}

#[test]
fn a_door_with_one_move_left_still_dams() {
    becomes("L 1 . # U . G", "r", "L . . # . U G");
    becomes("L 1 . # U . G", "rl", "L L . # U . G");
}

#[test]
fn every_way_to_lose() {
    ends("U . L G", "r", Lost, Some("caught by the lava"));
    ends("A . L / # U G", "u", Lost, Some("buried in a new wall"));
    ends("A G L # U .", "r", Lost, Some("no goal is left"));
    ends("A * L # U . G", "r", Lost, Some("an orb is walled in"));
    ends("G # # # / # A U . / # # L #", "r", Lost, Some("no move is left"));
}

#[test]
fn shaping_never_pays_for_an_early_death() {
    let task = lava().options([("step_cost", 0.125), ("orb_reward", 0.5), ("max_steps", 8.0)]);
    let total = |letters| {
        let levels = vec![level("* U G / . . . / # # 1 / # # L")];
        let mut env = task.clone().levels(levels).build().unwrap().env(0);
        moves(letters).for_each(|action| _ = env.step(action).unwrap());
        (env.episode().status, env.episode().total_reward)
    };
    assert_eq!(total("lrr"), (Won, 1.0 + 0.5 - 3.0 * 0.125));
    assert_eq!(total("drd"), (Lost, -1.0));
    assert_eq!(total("uuuuuuuu"), (Status::Truncated, -1.0));
}

#[test]
fn a_move_reports_what_happened() {
    let (_, events) = env_on(level("U B* L # A L 1 G")).step_with_events(1).unwrap();
    let names: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(names, ["moved", "pushed", "smothered", "collected", "hardened", "door_opened"]);
    assert_eq!(events[4]["at"], serde_json::json!([5, 0]));
}
