//! Both level formats: what is written is read back, and what is wrong is named.

use bitgym_gym::{Definition, Level, Rng, text};
use bitgym_lava::Lava;
use proptest::prelude::*;

use crate::model::Model;
use crate::{lava, level};

const GRID: &str = include_str!("../fixtures/v1.txt");
const JSON: &str = include_str!("../fixtures/v1.json");

#[test]
fn the_fixtures_are_one_level_and_are_written_as_they_stand() {
    assert_eq!(level(GRID), level(JSON));
    assert_eq!(Lava.write_level(&level(JSON), "txt").unwrap(), GRID);
    assert_eq!(Lava.write_level(&level(GRID), "json").unwrap(), JSON);
}

#[test]
fn a_grid_as_people_type_it() {
    let clean = level("U . 5 G / # L A *");
    for typed in [
        "U.5G\n#LA*",
        "Trap\n\nU.5G\n#LA*",
        "\u{feff}U . 5 G\r\n# L A *\r\n",
        "\n\n   u\t.\t5\tg  \n\n   #\u{a0}l  a *\n\n",
        "My first level (2)\nU . 5.0 G\n#LA*",
        "\"U\",\".\",5,\"G\"\n\"#\",\"L\",\"A\",\"*\"",
        "# Level one\n\nU,.,5,G\n#,L,A,*",
    ] {
        assert_eq!(Lava.read_level(&text::normalize(typed)).as_ref(), Ok(&clean), "{typed:?}");
    }
}

#[test]
fn an_empty_cell_of_a_spreadsheet_is_floor() {
    for (sheet, clean) in [
        ("#,#,#,#,#\n#,U, , ,#\n#, , ,G,#\n#,#,#,#,#", "##### / #U..# / #..G# / #####"),
        ("U;;G\n#;;L", "U.G / #.L"),
        ("U,\"\",G\n#,.,L", "U.G / #.L"),
        ("\tU\t\n\t\t\nG\t\t12", ". U . / . . . / G . 12"),
        ("U,,\n,,G", "U.. / ..G"),
        ("U,.,\nG,#,#", "U.. / G##"),
        ("U,\t.,\tG", "U.G"),
        (",,,,,\n,#,#,#,#,\n,#,U,,#,\n,#,,G,#,\n,#,#,#,#,\n,,,,,", "#### / #U.# / #.G# / ####"),
    ] {
        assert_eq!(Lava.read_level(sheet), Ok(level(clean)), "{sheet}");
    }
}

#[test]
fn doors_that_count_like_labels_can_be_written() {
    let doors = level("01 2 3 / U . G");
    assert_eq!(level(&Lava.write_level(&doors, "txt").unwrap()), doors);
}

#[test]
fn json_as_real_files_have_it() {
    let loose = r#"{"name": "x", "Width": 5.0, "height": 1, "entities": {"waters": null,
        "players": [{"position": [0, 0]}], "goals": [{"position": [3, 0]}, {"position": [3, 0]}],
        "lavas": [{"position": [2, 0]}], "portal_orbs": [{"position": [2, 0]}],
        "timed_doors": [{"position": [4, 0]}]}}"#;
    assert_eq!(level(loose), level("U . L* G 5"));
}

#[track_caller]
fn refused(text: &str, place: Option<(usize, usize)>, cause: &str) {
    let error = Lava.read_level(text).unwrap_err();
    assert!(error.position() == place && error.message().contains(cause), "{error}");
}

#[test]
fn a_bad_grid_is_refused_at_its_place() {
    refused("U . G\n. X .", Some((2, 3)), "unknown symbol `X`");
    refused("UXG\n...", Some((1, 2)), "unknown symbol `X`");
    refused("U . G .\n. . .\n. . .", Some((1, 7)), "is 4 wide, and the board is 3 wide");
    refused("LWWW.\nU...G", Some((1, 2)), "if this line is a title, leave a blank line");
    refused("#,#,#\nU, ,G,.\n#,#,#", Some((2, 7)), "is 4 wide, and the board is 3 wide");
    refused("U,,G,\n#,,L,", Some((1, 6)), "this column is empty");
    refused(",U,,G\n,#,,L", Some((1, 1)), "this column is empty");
    refused(",,\nU,,G\n#,,L", Some((1, 1)), "this row is empty");
    refused("U,.,G\n,,\n#,.,L", Some((2, 1)), "this row is empty");
    refused("12345\nU...G", Some((1, 1)), "write this one as `01`");
    refused("1,2,3,,\nU,.,.,.,G", Some((1, 1)), "labels for the columns");
    refused("1,U,.,G\n2,#,#,#", Some((1, 1)), "labels for the rows");
    refused("#####\n#U G#", Some((2, 2)), "floor is `.`");
    refused("// mine\n{\"width\": 3}", Some((1, 1)), "invalid JSON");
    refused("U . G\n. U .", Some((2, 3)), "a second player");
    refused("U 256 G", Some((1, 3)), "from 1 to 255");
    refused("U 0 G", Some((1, 3)), "from 1 to 255");
    refused("U . LA G", Some((1, 6)), "water and lava cannot share the cell (2, 0)");
    refused("G # U #", Some((1, 5)), "no legal first move");
    refused(&format!("UG{}", ".".repeat(31)), Some((1, 33)), "at most 32 columns");
    refused(&format!("U\nG\n{}", ".\n".repeat(31)), Some((33, 1)), "at most 32 rows");
    refused(". . G", None, "no player");
    refused("U . .", None, "no goal");
    refused(" \n", None, "empty");
}

#[test]
fn bad_json_is_refused_at_its_place() {
    let with = |list: &str| {
        let start = r#""players": [{"position": [0, 0]}], "goals": [{"position": [2, 0]}]"#;
        format!("{{\"width\": 3, \"height\": 1, \"entities\": {{{start},\n{list}}}}}")
    };
    for (list, column, cause) in [
        (r#""wals": []"#, 1, "did you mean `walls`?"),
        (r#""boxes": []"#, 1, "did you mean `metal_boxes`?"),
        (r#""walls": [{"position": [3, 0]}]"#, 25, "`walls[0]` is off the 3x1 board: x is 3"),
        (r#""walls": [{"position": [1, -1]}]"#, 28, "y is -1"),
        (r#""walls": [{"position": [1]}]"#, 24, "must be [x, y]"),
        (
            r#""walls": [{"position": [0, 0]}]"#,
            24,
            "a wall and the player cannot share the cell (0, 0)",
        ),
        (r#""timed_doors": [{"position": [1, 0], "timer": 300}]"#, 47, "from 1 to 255"),
        (r#""timed_doors": [{"position": [1, 0], "time": 3}]"#, 38, "did you mean `timer`?"),
    ] {
        refused(&with(list), Some((2, column)), cause);
    }
    refused(r#"{"width": 33, "height": 1, "entities": {}}"#, Some((1, 11)), "from 1 to 32");
    let newer = with(r#""walls": []"#).replacen('{', r#"{"version": 2, "#, 1);
    refused(&newer, Some((1, 13)), "up to version 1");
    refused(r#"{"width": 3, "height": 1}"#, Some((1, 25)), "missing field `entities`");
    refused("{\"width\": 3,\n\"width\": 4}", Some((2, 7)), "duplicate field `width`");
    refused("{\n\"width\": 3 3}", Some((2, 12)), "invalid JSON");
    let deep = format!("{}{}", "[".repeat(500_000), "]".repeat(500_000));
    refused(&newer.replacen('2', &deep, 1), Some((1, 13)), "version");
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(300))]

    #[test]
    fn what_is_written_reads_back(seed: u64) {
        let original = level(&Model::random(&mut Rng::new(seed), 2..=32).to_json().to_string());
        for format in ["json", "txt"] {
            prop_assert_eq!(&level(&Lava.write_level(&original, format).unwrap()), &original);
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_playable(at: prop::sample::Index, put in "[ -~é\n]{0,3}") {
        for file in [GRID, JSON] {
            let at = at.index(file.len());
            if let Ok(level) = Lava.read_level(&format!("{}{put}{}", &file[..at], &file[at + 1..])) {
                prop_assert!(lava().levels(vec![level]).build().is_ok());
            }
        }
    }

    #[test]
    fn damaged_level_data_is_refused_or_playable(at: prop::sample::Index, byte: u8) {
        let mut data = level(GRID).data().to_vec();
        *at.get_mut(&mut data) = byte;
        if let Ok(task) = Level::from_data(data).and_then(|level| lava().levels(vec![level]).build()) {
            prop_assert!(!task.env(0).legal_actions().is_empty());
        }
    }
}
