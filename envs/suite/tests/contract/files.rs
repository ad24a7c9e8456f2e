//! A level file as people save it gives the same level, or says why it cannot.

use bitgym_gym::{Level, ParseError, TaskBuilder, text};

use crate::games;

fn read(game: &TaskBuilder, bytes: &[u8]) -> Result<Level, ParseError> {
    game.definition().read_level(&text::decode(bytes)?)
}

/// Each built-in level as its game writes it.
fn written(format: &str) -> Vec<(TaskBuilder, Vec<u8>, String)> {
    let mut all = Vec::new();
    for game in games().into_iter().filter(|game| game.spec().formats.contains(&format)) {
        for level in game.definition().builtin_levels() {
            let level = game.builtin_level(&level).unwrap();
            let text = game.definition().write_level(&level, format).unwrap();
            all.push((game.clone(), level.data().into(), text));
        }
    }
    all
}

#[test]
fn encodings_and_spaces_change_nothing() {
    for (game, data, clean) in [written("txt"), written("json")].concat() {
        let each_line = |edit: fn(&str) -> String| clean.lines().map(edit).collect::<String>();
        let variants = [
            format!("\u{feff}{clean}"),
            clean.replace('\n', "\r\n"),
            clean.replace(' ', "\u{a0}"),
            format!("\n \n{clean}\n\n"),
            clean.trim_end().into(),
            format!("```text\n{clean}```\n"),
            each_line(|line| format!("\t{line}\n")),
            each_line(|line| format!("    {line}  \n")),
        ];
        let utf16 = Vec::from_iter(variants[0].encode_utf16().flat_map(u16::to_le_bytes));
        for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
            let level = read(&game, &variant).unwrap_or_else(|error| panic!("{error}\n{clean}"));
            assert_eq!(level.data(), data, "{clean}");
        }
    }
}

#[test]
fn a_spreadsheet_gives_the_same_level() {
    for (game, data, clean) in written("txt") {
        for (quote, gap) in [("", ","), ("\"", ","), ("", ";"), ("\"", "\t")] {
            let row = |line: &str| {
                let cells = match line {
                    _ if line.contains(':') => return format!("\"{line}\"{gap}{gap}\n"),
                    _ if line.contains(' ') => Vec::from_iter(line.split_whitespace()),
                    _ if line.contains('/') && game.spec().name() == "Blast" => vec![line],
                    _ => Vec::from_iter(line.matches(|_| true)),
                };
                String::from_iter(cells.iter().map(|cell| format!("{quote}{cell}{quote}{gap}")))
                    + gap
                    + "\n"
            };
            let rows = String::from_iter(clean.lines().map(row));
            let sheet = format!("My first one{gap}{gap}\n{gap}{gap}\n{rows}");
            let level = read(&game, sheet.as_bytes()).unwrap_or_else(|e| panic!("{e}\n{sheet}"));
            assert_eq!(level.data(), data, "{sheet}");
        }
    }
}

#[test]
fn a_title_is_skipped_or_named_and_never_played() {
    let clear = [
        "My first one\n",
        "Title\n=====\n",
        "Round 12\n--------\n",
        "=== Stage 2 ===\n",
        "1\n==\n",
        "Big\n===",
        "My level\n========",
        "My level\nAuthor: Ann\n",
    ];
    let doubtful = ["1\n", "L1\n", "#3\n", "Lab 1\n", "a\n", "Bad\n", "Ball\n", "Coco\n"];
    for (game, data, clean) in written("txt") {
        for title in clear.into_iter().chain(doubtful) {
            match read(&game, format!("{title}\n{clean}").as_bytes()) {
                Ok(level) => assert_eq!(level.data(), data, "{title}\n{clean}"),
                Err(error) => assert!(
                    doubtful.contains(&title) && error.message().contains("is a title"),
                    "{error}\n{clean}"
                ),
            }
        }
    }
}
