//! Each rule on a board that can be read. `N` stands for a backslash.

use bitgym_gym::Status;
use serde_json::{Value, json};

use crate::{env_on, history};

fn field(board: &str, letters: &str, name: &str) -> Value {
    history(env_on(board).as_mut(), letters, name)
}

fn last(board: &str, letters: &str, name: &str) -> Value {
    field(board, letters, name)[letters.len() - 1].clone()
}

fn path(board: &str, letters: &str) -> Value {
    field(board, letters, "position")
}

/// The status after the last action, and how many steps were played.
fn final_status(board: &str, letters: &str) -> (Status, u32) {
    let mut env = env_on(board);
    history(env.as_mut(), letters, "score");
    (env.episode().status, env.episode().length)
}

#[test]
fn trace_and_the_start_do_nothing() {
    assert_eq!(path("heading: left|.S.#o", "...."), json!([[0, 0], [0, 0], [1, 0], [2, 0]]));
}

#[test]
fn a_switch_turns_a_spark_and_a_flip_swings_every_switch() {
    let turn = |start: &str, rows: &str, action| {
        last(&format!("heading: {start}|{rows}"), action, "heading")
    };
    let sides = [
        ("right", "o..|S*.|..."),
        ("left", "o..|.*S|..."),
        ("down", "oS.|.*.|..."),
        ("up", "o..|.*.|.S."),
    ];
    let turns =
        |switch, action| sides.map(|(start, rows)| turn(start, &rows.replace('*', switch), action));
    assert_eq!(turns("/", "."), ["up", "down", "left", "right"]);
    assert_eq!(turns("N", "."), ["down", "up", "right", "left"]);
    assert_eq!((turns("/", "f"), turns("N", "f")), (turns("N", "."), turns("/", ".")));
    assert_eq!(field("S..|/No", "ff", "board/1"), json!(["\\/o", "/\\o"]));
    assert_eq!(field("S..|/No", "f.f", "phase"), json!([1, 1, 0]));
}

#[test]
fn a_particle_is_passed_straight_through_and_leaves_a_switch_of_the_phase() {
    assert_eq!(path("So.#o", ".."), json!([[1, 0], [2, 0]]));
    assert_eq!(
        field("Soo.#o", ".f.f", "board/0"),
        json!(["S/o.#o", "S\\\\.#o", "S\\\\.#o", "S//.#o"])
    );
}

#[test]
fn a_bounce_takes_a_move_and_a_switch_in_the_cell_turns_again() {
    assert_eq!(path("S.#o", "..."), json!([[1, 0], [1, 0], [0, 0]]));
    assert_eq!(field("oS", "..", "heading"), json!(["left", "left"]));
    // Turned up into the edge, back down onto `/`, and out to the left.
    assert_eq!(field("S/o", "..", "heading"), json!(["up", "left"]));
    assert_eq!(field("S/o", ".f", "heading"), json!(["up", "right"]));
    assert_eq!(field("So|o.", "..", "heading"), json!(["right", "down"]), "one just made");
}

#[test]
fn a_diode_passes_one_way_and_bounces_the_other_three() {
    let after = |diode| last(&format!("S{diode}.o"), ".", "position");
    assert_eq!([">", "<", "^", "v"].map(after), [[1, 0], [0, 0], [0, 0], [0, 0]].map(|c| json!(c)));
    assert_eq!(path("S>#o", "..."), json!([[1, 0], [1, 0], [0, 0]]), "it is left any way");
}

#[test]
fn a_via_leads_to_its_twin_in_the_same_move() {
    assert_eq!(path("S12.|2.1.|o...", "..."), json!([[2, 1], [3, 1], [3, 1]]));
    assert_eq!(path("S1o|..1", "..."), json!([[2, 1], [2, 1], [1, 1]]), "a bounce enters nothing");
}

#[test]
fn a_capacitor_drops_its_particles_once() {
    let board = "drops: 1,0 -> 0,1 1,1 2,1|SC.|...|..o";
    assert_eq!(field(board, "....", "particles"), json!([4, 4, 4, 4]));
    assert_eq!(last(board, ".", "board"), json!(["S..", "ooo", "..o"]));
    assert_eq!(final_status("SoC|...", "."), (Status::Won, 1), "it need not be spent");
}

#[test]
fn speeds_cost_fifteen_ten_and_six_ticks_and_the_clock_is_never_overrun() {
    assert_eq!(field("seconds: 2|S#o", "--++++", "clock"), json!([105, 90, 80, 74, 68, 62]));
    assert_eq!(final_status("seconds: 1|S.....o", "......"), (Status::Won, 6));
    assert_eq!(final_status("seconds: 1|S.....o", ".....-"), (Status::Lost, 6));
    assert_eq!(last("seconds: 1|S.....o", ".....-", "position"), json!([5, 0]));
}

#[test]
fn the_chain_window_is_120_ticks_inclusive() {
    let board = |gap: usize| format!("So{}o#o", ".".repeat(gap - 1));
    assert_eq!(last(&board(12), &".".repeat(13), "score"), 10 + 20);
    assert_eq!(last(&board(13), &".".repeat(14), "score"), 10 + 10);
    // 15 + 10 + 16 × 6 is 121, and 20 × 6 is 120.
    assert_eq!(last(&board(18), &format!(".-{}", "+".repeat(17)), "score"), 10 + 10);
    assert_eq!(last(&board(20), &"+".repeat(21), "score"), 10 + 20);
    let chains = field("Soooooooooo#o", &".".repeat(10), "chain");
    assert_eq!(chains, json!([1, 2, 3, 4, 5, 6, 7, 8, 8, 8]));
}

#[test]
fn a_clear_pays_for_whole_seconds_and_beats_a_hit_on_its_tick() {
    assert_eq!(last("seconds: 3|So", ".", "score"), 10 + 20);
    assert_eq!(final_status("drone: 2,0,left|So.", "."), (Status::Won, 1));
    assert_eq!(
        final_status("drone: 1,0,left|So.", "."),
        (Status::Won, 1),
        "it came onto the start first"
    );
    assert_eq!(final_status("drone: 1,0,left|So.", "-"), (Status::Lost, 1), "five ticks earlier");
}

#[test]
fn a_drone_is_routed_like_the_player_but_takes_nothing() {
    let board = "drone: 0,1,right|S#....|.oC1#.|###1N.|......";
    let expected = json!([[1, 1], [2, 1], [3, 2], [4, 2], [4, 3]]);
    assert_eq!(field(&board.replace("S#", "#S"), ".....", "sparks/0/position"), expected);
    assert_eq!(last(&board.replace("S#", "#S"), ".....", "board/1"), ".oC1#.");
    let cells = field("drone: 0,1,right|S..#o|.....", "+....", "sparks/0/position/0");
    assert_eq!(cells, json!([0, 1, 1, 2, 3]), "every ten ticks, whatever the player's speed");
}

#[test]
fn sparks_cannot_swap_cells_unharmed() {
    assert_eq!(final_status("drone: 1,0,left|S..o", "."), (Status::Lost, 1));
    assert_eq!(final_status("drone: 2,0,left|S..o", "."), (Status::Lost, 1));
    assert_eq!(final_status("drone: 1,0,right|S...o", ".."), (Status::Playing, 2));
}

#[test]
fn a_hunter_takes_the_larger_gap_then_the_other_and_minds_only_walls() {
    // The player bounces in place.
    let hunt =
        |start: &str, rows| field(&format!("hunter: {start}|{rows}"), "....", "sparks/0/position");
    assert_eq!(hunt("3,2", "S#.o|#...|...."), json!([[3, 2], [2, 2], [2, 2], [1, 2]]), "a tie");
    assert_eq!(hunt("2,3", "S#o|#..|...|...")[1], json!([2, 2]));
    assert_eq!(hunt("3,2", "S#.o|#...|..#.")[1], json!([3, 1]));
    assert_eq!(hunt("2,0", "S#.|#.o")[3], json!([2, 0]), "it waits");
    assert_eq!(hunt("4,0", "S#1>.|#.1.o")[3], json!([2, 0]));
}

#[test]
fn the_arc_breaks_a_switch_at_three_heat_for_180_ticks() {
    // The switch turns it on every move, since each ends in a bounce.
    let board = "arc: 1,1,right|S#o|#/#";
    assert_eq!(field(board, "....", "hot/0/heat"), json!([1, 2, 3, 3]));
    let turned = field(board, ".....", "sparks/0/heading");
    assert_eq!(turned, json!(["down", "right", "down", "up", "down"]));
    assert_eq!(last(board, "...f", "board/1"), "#\\#", "a broken switch still flips");
    let timers = field(board, &".".repeat(21), "hot/0/broken");
    assert_eq!([&timers[2], &timers[19], &timers[20]], [180, 10, 0]);
    assert_eq!(last(board, &".".repeat(21), "hot/0/heat"), 1, "mended, and then turned again");
}

#[test]
fn at_most_four_switches_are_broken() {
    let arcs = String::from_iter([1, 3, 5, 7, 9].map(|x| format!("arc: {x},1,right|")));
    let hot = last(&format!("{arcs}S#o########|#/#/#/#/#/#"), "....", "hot");
    assert_eq!(Value::from_iter((0..5).map(|i| hot[i]["heat"].clone())), json!([3, 3, 3, 3, 2]));
}

#[test]
fn inviso_needs_charge_for_the_whole_step_and_refills_only_when_off() {
    assert_eq!(final_status("drone: 1,0,left|S..o", "i.."), (Status::Won, 3));
    assert_eq!(field("S#o", "ii..", "charge"), json!([110.0, 100.0, 102.5, 105.0]));
    let drained = format!("{}.ii", "i".repeat(12));
    assert_eq!(last("S#o", &drained, "charge"), 2.5);
    // A drone that shares the player's cell for good.
    assert_eq!(final_status("drone: 0,0,up|S#o", &"i".repeat(14)), (Status::Lost, 13));
}

#[test]
fn a_teleport_takes_the_safe_cell_farthest_from_the_nearest_hostile_spark() {
    let board = "hunter: 0,1|S.....o|.######";
    assert_eq!(final_status(board, "t"), (Status::Won, 1));
    let board = "hunter: 3,1|o.S....|###.###";
    // Both ends of the trace are as far, but (1, 0) is one nearer than (6, 0).
    assert_eq!(field(board, "t", "heading"), json!(["left"]));
    assert_eq!(field(board, "ttt", "teleports"), json!([1, 0, 0]));
    let one_way = "hunter: 0,1|S.o>...|.######";
    assert_eq!(
        final_status(one_way, "t"),
        (Status::Won, 1),
        "from behind the diode no way leads back"
    );
    assert_eq!(field("S...o", "t", "teleports"), json!([2]), "nothing is hostile");
    assert_eq!(field("hunter: 2,0|S#.|o#.", "t", "teleports"), json!([2]), "no cell is safe");
}

#[test]
fn a_gold_spark_pays_moves_away_and_wins_when_the_clock_ends() {
    let board = "seconds: 1|gold: 2,0,left|S.......";
    assert_eq!(field(board, ".", "score"), json!([100]));
    assert_eq!(field(board, ".", "sparks/0/position"), json!([[7, 0]]));
    assert_eq!(final_status(board, "........"), (Status::Won, 7));
    assert_eq!(final_status("seconds: 1|gold: 2,0,left|S#.", "........"), (Status::Lost, 7));
}
