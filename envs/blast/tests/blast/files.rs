//! Both position formats: what is written is read back, and what is wrong is named.

use bitgym_blast::Blast;
use bitgym_gym::{Definition, Level, Rng, text};
use proptest::prelude::*;
use serde_json::json;

use crate::{blast, env_on, level, position, random_position};

const DRAWING: &str = include_str!("../fixtures/v1.txt");
const JSON: &str = include_str!("../fixtures/v1.json");

fn read(file: &str) -> Level {
    Blast.read_level(&text::normalize(file)).unwrap_or_else(|error| panic!("{error}\n{file}"))
}

/// A board whose last two rows are `###...##` and `##*...##`, and then `rest`.
fn typed(rest: &str) -> String {
    format!("{}###...##\n##*...##\n{rest}", "........\n".repeat(6))
}

#[test]
fn the_fixtures_are_one_position_and_are_written_as_they_stand() {
    assert_eq!(Blast.write_level(&read(JSON), "txt").unwrap(), DRAWING);
    assert_eq!(Blast.write_level(&read(DRAWING), "json").unwrap(), JSON);
}

#[test]
fn a_drawing_as_people_type_it() {
    let clean =
        level(&position(&["###...##", "##*...##"], &[".#./###", "#*/##", "###"], json!({})));
    let spaced = |text: &str| {
        text.lines()
            .map(|line| line.chars().flat_map(|c| [c, ' ']).collect::<String>() + "\n")
            .collect::<String>()
    };
    let stacked = typed("\n.#.\n###\n\n#*\n##\n\n###");
    for file in [
        stacked.clone(),
        typed(".#. #* ###\n### ##"),
        typed("\n #   #*\n###  ##  ###\n\n\n"),
        typed("Pieces:\n.#./###, #*/##\n###"),
        typed(".....\n..#..\n.###.\n\n#*\n##\n\n###"),
        format!("\u{feff}My game, Tuesday\r\n{}", stacked.replace('\n', "  \r\n")),
        stacked.replace('#', "x").replace('.', "-"),
        stacked.replace('\n', "\n\n"),
        stacked.lines().map(|line| format!("\t{line}\n")).collect(),
        typed(".#. | #* | ###\n### | ##"),
        spaced(&typed(".#. #* ###\n### ##")).replace("   ", ",,").replace(' ', ","),
        spaced(&stacked),
        spaced(&typed(".#. #* ###\n### ##")),
        spaced(&typed("")) + ".#.\n###\n\n#*\n##\n\n###",
    ] {
        assert_eq!(read(&file), clean, "{file}");
    }
    let level = read(&typed("Combo x3\nscore: 1,200\n#\n\nall clears = 2"));
    let numbers = blast().levels(vec![level]).build().unwrap().env(0).describe();
    assert_eq!(numbers["combo"], 3);
    assert_eq!(numbers["all_clears"], 2);
    assert_eq!(numbers["tray"], json!(["#", null, null]));
}

#[track_caller]
fn refused(text: &str, place: (usize, usize), cause: &str) {
    let error = Blast.read_level(text).unwrap_err();
    assert!(error.position() == Some(place) && error.message().contains(cause), "{error}");
}

#[test]
fn a_bad_drawing_is_refused_at_its_place() {
    refused(&typed("#").replace("###...##", "########"), (7, 1), "row 7 of the board is full");
    refused(&("#.......\n".repeat(8) + "#"), (1, 1), "column 1 of the board is full");
    refused(&typed("#").replace("###...##", "###...#"), (7, 1), "is 7 wide, not 8");
    refused(&typed("#").replace("###...##", "###.?.##"), (7, 5), "unknown symbol `?`");
    refused("........\n........\n", (2, 1), "the board has 2 rows, not 8");
    refused(&typed("#  ######"), (9, 4), "too large");
    refused(&typed(&"#\n".repeat(6)), (9, 1), "too large");
    refused(&typed("##/#"), (9, 1), "row 2 of this piece is 1 wide, and row 1 is 2");
    refused(&typed("###\n#.\n"), (10, 1), "row 2 of this piece is 2 wide, and row 1 is 3");
    refused(&typed("# # # #"), (9, 7), "at most 3 pieces");
    refused(&typed("##\n## square"), (10, 1), "cannot share a line");
    refused(&typed("piece 1: xxx"), (9, 10), "cannot share a line");
    refused(&typed("oo\noo"), (9, 1), "unknown symbol `o`");
    refused(&typed("#\n\nRG\nGB"), (11, 1), "unknown key `RG`");
    refused(&typed("\n##. #.. ##\n.## ### ##")[9..], (7, 1), "the board has 7 rows");
    refused(&typed("##. #.. ##\n.## ### ##")[9..], (8, 1), "is a row of the board missing?");
    refused(&typed("..##....\n\n#"), (9, 1), "more than 8 rows");
    refused(&typed("###\t#\n#\t#"), (9, 4), "a tab has no fixed width");
    refused(&typed("###  #  ##\n#  #  ##"), (10, 4), "line up the rows");
    refused(&typed("###\n---\n##"), (9, 1), "in parts");
    refused(&typed("1. ###"), (9, 1), "need no numbers");
    refused(
        &(typed("").replace('\n', "\n\n") + "###\n\n##"),
        (19, 1),
        "unclear where a piece ends",
    );
    refused(&typed("#\ncombo: 1\ncombo: 2"), (11, 1), "given twice");
    refused(&typed(""), (8, 1), "no pieces follow");
    refused(&typed("#\ncombo: many"), (10, 8), "whole number");
    refused(&typed("#\ncmbo: 1"), (10, 1), "did you mean `combo`?");
    refused(&typed("#\noffer: revive"), (10, 1), "none fits");
}

#[test]
fn bad_json_is_refused_at_its_place() {
    let with = |last_row: &str, rest: &str| {
        format!("{{\"board\": [{}\n\"{last_row}\"],\n{rest}}}", "\"........\", ".repeat(7))
    };
    let tray = r##""tray": ["#"]"##;
    refused(&with("########", tray), (2, 1), "row 8 of the board is full");
    refused(&with("#######", tray), (2, 1), "is 7 wide, not 8");
    for (rest, column, cause) in [
        ("\"tray\": [\"#\", \"######\"]", 15, "too large"),
        (r##""tray": ["#/#/#/#/#/#/#/#/#/#"]"##, 10, "too large"),
        (r##""tray": ["#./#"]"##, 10, "row 2 of this piece"),
        (r##""tray": [".."]"##, 10, "no block"),
        (r##""tray": [null, null, null, "#"]"##, 28, "at most 3 pieces"),
        (r##""tray": [], "score": -1"##, 22, "from 0 to 1000000000000000"),
        (r##""tray": [], "combo": 1e7"##, 22, "from 0 to 1000000"),
        (r##""tray": [], "revive": 1"##, 13, "did you mean `revives`?"),
        (r##""tray": [], "offer": "combo""##, 22, "10 or more"),
    ] {
        refused(&with("........", rest), (3, column), cause);
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn every_state_of_a_game_is_written_and_read_back(seed: u64) {
        let mut rng = Rng::new(seed);
        let mut env = env_on(&random_position(&mut rng));
        while !env.episode().status.is_over() {
            let (state, legal) = (env.describe(), env.legal_actions());
            prop_assert_eq!(&env_on(&state).describe(), &state);
            for format in ["json", "txt"] {
                prop_assert_eq!(read(&Blast.write_level(&level(&state), format).unwrap()), level(&state));
            }
            env.step(legal[rng.below(legal.len())]).unwrap();
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_playable(at: prop::sample::Index, put in "[ -~é\n]{0,3}") {
        for file in [DRAWING, JSON] {
            let at = at.index(file.len());
            if let Ok(level) = Blast.read_level(&format!("{}{put}{}", &file[..at], &file[at + 1..])) {
                prop_assert!(blast().levels(vec![level]).build().is_ok());
            }
        }
    }
}
