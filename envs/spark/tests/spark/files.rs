//! Boards as people type them.

use bitgym_gym::{Budget, Definition, Level, Rng, Status, text};
use bitgym_spark::Spark;
use proptest::prelude::*;

use crate::text_board::TextBoard;
use crate::{level, spark};

const NOTES: &str = "seconds: 14\nheading: down\ndrone: 3,0,left\n";
const ROWS: &str = "S./.\n1Cv1\no\\.#\n";

#[test]
fn version_1_opens() {
    let run = level(include_str!("../fixtures/v1.txt"));
    assert_eq!(Spark.write_level(&run, "txt").unwrap(), include_str!("../fixtures/v1-written.txt"));
}

#[test]
fn other_ways_of_typing_give_the_same_board() {
    let clean = format!("{NOTES}{ROWS}");
    let spaced = |gap: &str| {
        let rows = ROWS.lines().map(|row| Vec::from_iter(row.matches(|_| true)).join(gap));
        format!("{NOTES}{}", Vec::from_iter(rows).join("\n"))
    };
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', " \u{a0}\r\n")),
        format!("\n\n    {}", clean.replace('\n', "\n\n    ")),
        clean.to_uppercase(),
        clean.to_lowercase(),
        format!("{ROWS}\n{NOTES}"),
        format!("Arc light\n---------\n{clean}"),
        format!("# Level 1: my board\n{clean}"),
        format!("title: Mine\nversion: 1\n{clean}---\n"),
        format!("Seconds = 14.0 # short\nheading\tDOWN\ndrone : (3, 0) left\n{ROWS}"),
        format!("seconds,14\nheading,down\ndrone,3,0,left\n{ROWS}"),
        spaced(" "),
        spaced(","),
        spaced("\t"),
    ];
    for variant in variants {
        let read = Spark.read_level(&text::decode(variant.as_bytes()).unwrap());
        assert_eq!(read, Ok(level(&clean)), "{variant}");
    }
}

#[test]
fn drop_cells_that_are_left_out_are_three_reachable_ones() {
    let text = Spark.write_level(&level("S.C..o#..|#########"), "txt").unwrap();
    assert!(text.contains("drops: 2,0 -> 1,0 3,0 4,0\n"), "{text}");
}

#[test]
fn a_fault_is_named_with_its_line_and_column() {
    let cases = [
        ("S..\n.?o".to_owned(), (2, 2), "unknown character `?`: a cell is . trace"),
        ("S.0o".into(), (1, 3), "unknown character `0`"),
        ("seconds: 5\nS.o\n.7.".into(), (3, 2), "via `7` has no twin"),
        ("S1o\n1.1".into(), (2, 3), "a third via `1`"),
        ("S.o\n..S".into(), (2, 3), "a second start"),
        ("..o".into(), (1, 1), "the board has no start"),
        ("S..".into(), (1, 1), "the board has nothing to collect"),
        ("S.o\n..\n...".into(), (2, 2), "this row is 2 wide, and the board is 3 wide"),
        (format!("So{}", ".".repeat(31)), (1, 33), "a board has at most 32 columns"),
        (format!("So{}\n{}", "C".repeat(30), "C".repeat(32)), (2, 2), "a board has at most 31 cap"),
        ("secnds: 5\nSo".into(), (1, 1), "unknown key `secnds`; did you mean `seconds`?"),
        ("hunter (1,0)\nSo".into(), (1, 1), "write a setting as in"),
        ("seconds: 9\n time limit: 5\nSo".into(), (2, 2), "write a setting as in"),
        ("heading west\nSo".into(), (1, 1), "write a setting as in"),
        ("drop cells: 1,0 -> 3,0\nSCo.".into(), (1, 1), "write a setting as in"),
        ("seconds: 0\nSo".into(), (1, 10), "`seconds` must be a whole number from 1 to 999"),
        ("seconds: 2.5\nSo".into(), (1, 10), "`seconds` must be a whole number"),
        ("seconds: 5\nseconds: 6\nSo".into(), (2, 1), "`seconds` is given twice"),
        ("heading: north\nSo".into(), (1, 10), "unknown heading `north`"),
        ("drone: 1,0\nSo".into(), (1, 8), "expected x,y,heading"),
        ("drone: -1,0,up\nSo".into(), (1, 8), "`x` must be a whole number from 0 to 31"),
        ("arc: 2,0,up\nSo".into(), (1, 6), "(2, 0) is off the 2x1 board"),
        ("hunter: 2,0\nSo#".into(), (1, 9), "(2, 0) is a wall"),
        ("gold: 1,0,up\n".repeat(9) + "So", (9, 1), "a board has at most 8 other sparks"),
        ("drops: 1,0 -> 2,0\nSo.".into(), (1, 8), "(1, 0) is no capacitor"),
        ("drops: 2,0 -> 1,0\nSoC".into(), (1, 15), "(1, 0) is no trace cell"),
        ("drops: 2,0 -> 3,0 3,0\nSoC.".into(), (1, 19), "(3, 0) is a drop cell already"),
        ("drops: 2,0 -> 3\nSoC.".into(), (1, 8), "expected a capacitor and up to 3 cells"),
        ("version: 2\nSo".into(), (1, 10), "this bitgym reads boards up to version 1"),
        ("So\n---\n".repeat(31), (61, 1), "a run has at most 30 boards"),
    ];
    for (text, place, cause) in cases {
        let error = Spark.read_level(&text).unwrap_err();
        assert!(error.position() == Some(place) && error.message().starts_with(cause), "{error}");
    }
}

#[test]
fn every_drawn_board_needs_flips_and_is_cleared_by_the_planner() {
    let drawn = Spark.builtin_levels();
    assert!(drawn.len() >= 12);
    for board in drawn {
        let task = spark().levels_from(board.name).unwrap().build().unwrap();
        let (mut env, mut idle) = (task.env(0), task.env(0));
        env.solve(&Budget::default(), 0).actions.into_iter().for_each(|a| _ = env.step(a).unwrap());
        while !idle.step(0).unwrap().status.is_over() {}
        assert_eq!(env.episode().status, Status::Won, "{}", board.name);
        assert_eq!(idle.episode().status, Status::Lost, "{}", board.name);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(500))]

    #[test]
    fn a_board_is_written_as_it_was_read(seed: u64) {
        let text = TextBoard::random(&mut Rng::new(seed), 32, 8).text();
        prop_assert_eq!(Spark.write_level(&level(&text), "txt").unwrap(), text);
    }

    #[test]
    fn no_text_and_no_data_causes_a_panic(
        text in "((arc|drops|seconds)[:=, ]|[-#./So1C0é ,>\n]){0,30}",
        at: usize,
        byte: u8,
    ) {
        let fallback = || level(&format!("{NOTES}{ROWS}"));
        let mut data = Spark.read_level(&text).unwrap_or_else(|_| fallback()).data().to_vec();
        let at = at % data.len();
        data[at] = byte;
        if let Ok(Ok(task)) = Level::from_data(data).map(|l| spark().levels(vec![l]).build()) {
            let mut env = task.env(0);
            while !env.step(env.episode().length as u16 % 16).unwrap().status.is_over() {}
            prop_assert!(!env.scene().sprites.is_empty());
        }
    }
}
