//! Plans as people type them.

use bitgym_castle::Castle;
use bitgym_gym::{Definition, Level, Rng, text};
use proptest::prelude::*;

use crate::model::random_plan;
use crate::{castle, level};

const CLEAN: &str = "#####\nSa.G#\n#A#P#\n#..X#\n";

#[test]
fn version_1_opens() {
    let plan = level(include_str!("../fixtures/v1.txt"));
    let rows = "#########\nS.a.A.b.#\n#.###.#B#\n#.G.#cCd#\n###X#P.D#\n#########\n";
    assert_eq!(Castle.write_level(&plan, "txt").unwrap(), rows);
}

#[test]
fn other_ways_of_typing_give_the_same_plan() {
    let spaced = |gap: &str| {
        let row = |row: &str| Vec::from_iter(row.matches(|_| true)).join(gap) + "\n";
        CLEAN.lines().map(row).collect::<String>()
    };
    let variants = [
        format!("\u{feff}{}", CLEAN.replace('\n', " \u{a0}\r\n")),
        format!("\n\n    {}", CLEAN.replace('\n', "\n\n    ")),
        CLEAN.replace('\n', "\n\t"),
        format!("My castle\n=========\n{CLEAN}"),
        format!("# Level 1: a raid\n{CLEAN}"),
        format!("DARK PASS\n\n{CLEAN}"),
        format!("v2\n\n{CLEAN}"),
        spaced(" "),
        spaced(","),
        spaced("\t"),
        spaced("\",\"").lines().map(|row| format!("\"{row}\"\n")).collect(),
        // Off the drawing is wall.
        "#####\nSa.G\n#A#P\n#..X".to_owned(),
    ];
    for variant in variants {
        assert_eq!(level(&text::decode(variant.as_bytes()).unwrap()), level(CLEAN), "{variant}");
    }
}

#[test]
fn a_fault_is_named_with_its_line_and_column() {
    let cases = [
        ("S..\n.?X".to_owned(), (2, 2), "unknown character `?`: a cell is . floor"),
        ("SaZa.\n....X".into(), (1, 3), "unknown character `Z`"),
        ("S.e.X".into(), (1, 3), "unknown character `e`"),
        ("s.X".into(), (1, 1), "unknown character `s`: letter case matters here, so write `S`"),
        ("A title\n\nS.X\n.S.".into(), (4, 2), "a second entrance"),
        ("  S.X\n  X..".into(), (2, 3), "a second exit"),
        (format!("SX{}", "G".repeat(17)), (1, 19), "a plan has at most 16 guards"),
        (format!("SX{}", ".".repeat(31)), (1, 33), "a board has at most 32 columns"),
        (format!("SX{}", "\n..".repeat(32)), (33, 1), "a board has at most 32 rows"),
        ("#####\n#S X#".into(), (2, 3), "a gap is no cell"),
        ("  ###\n#S.X#".into(), (2, 1), "this row starts in another column than the first"),
        ("#####\nS P X\n#...#".into(), (2, 2), "a gap is no cell"),
        (".ppp.\nS...X".into(), (1, 2), "unknown character `p`"),
        ("S,,.,X".into(), (1, 3), "this cell is empty"),
    ];
    for (text, place, cause) in cases {
        let error = Castle.read_level(&text).unwrap_err();
        assert!(error.position() == Some(place) && error.message().starts_with(cause), "{error}");
    }
    let message = |text| Castle.read_level(text).unwrap_err().to_string();
    assert_eq!(message("..X"), "the plan has no entrance: mark one cell `S`");
    assert_eq!(message(" \n"), "the file has no board");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(500))]

    #[test]
    fn a_plan_is_written_as_it_was_read(seed: u64) {
        let plan = random_plan(&mut Rng::new(seed), 32, 60);
        prop_assert_eq!(Castle.write_level(&level(&plan), "txt").unwrap(), plan);
    }

    #[test]
    fn no_text_and_no_data_causes_a_panic(text in "[#.SXPGaAbé ,\t\nz]{0,40}", at: usize, byte: u8) {
        let mut data = Castle.read_level(&text).unwrap_or(level(CLEAN)).data().to_vec();
        let at = at % data.len();
        data[at] = byte;
        if let Ok(Ok(task)) = Level::from_data(data).map(|l| castle().levels(vec![l]).build()) {
            prop_assert!(!task.env(0).plan(&Default::default(), 0).is_empty());
        }
    }
}
