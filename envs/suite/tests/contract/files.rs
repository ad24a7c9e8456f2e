//! Level files survive the ways in which people save them, or fail with a clear error.

use bitgym_gym::{Level, ParseError, TaskBuilder, text};

use crate::{game, games};

fn read(game: &TaskBuilder, bytes: &[u8]) -> Result<Level, ParseError> {
    game.definition().read_level(&text::decode(bytes)?)
}

/// Each built-in level with its game, its data and its text in `format`.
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

/// The built-in levels in text whose cells may stand apart. In XSB a space is itself a cell.
fn spaced() -> Vec<(TaskBuilder, Vec<u8>, String)> {
    written("txt").into_iter().filter(|(game, ..)| !game.spec().formats.contains(&"xsb")).collect()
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
    for (game, data, clean) in spaced() {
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

type Cells = Vec<Vec<String>>;

/// Each built-in level with its game, its data, the lines above its grid, and the grid's cells.
fn grids() -> Vec<(TaskBuilder, Vec<u8>, String, Cells)> {
    let split = |(game, data, text): (_, _, String)| {
        let (notes, grid) = text.rsplit_once("\n\n").unwrap_or(("", &text));
        let cells = |line: &str| match line.contains(' ') {
            true => line.split_whitespace().map(String::from).collect(),
            false => line.chars().map(String::from).collect(),
        };
        (game, data, format!("{notes}\n"), grid.lines().map(cells).collect())
    };
    let has_levels = |(game, ..): &(TaskBuilder, _, _)| game.spec().par_kind.is_some();
    spaced().into_iter().filter(has_levels).map(split).collect()
}

fn joined(rows: &[Vec<String>], gap: &str) -> String {
    rows.iter().map(|row| row.join(gap) + "\n").collect()
}

#[test]
fn floor_may_be_left_empty_in_a_spreadsheet() {
    for (game, data, notes, rows) in grids() {
        for (gap, floor) in [(",", " "), (",", ""), (";", ""), ("\t", ""), (", ", "\"\"")] {
            let sheet = notes.clone() + &joined(&rows, gap).replace('.', floor);
            match read(&game, sheet.as_bytes()) {
                Ok(level) => assert_eq!(level.data(), data, "{sheet}"),
                Err(error) => {
                    let is_floor = |cell: &String| cell == ".";
                    let (last, right) = (rows.len() - 1, rows[0].len() - 1);
                    let has_bare_edge = [0, last].iter().any(|&y| rows[y].iter().all(is_floor))
                        || [0, right].iter().any(|&x| rows.iter().all(|row| is_floor(&row[x])));
                    assert!(has_bare_edge && error.message().contains("is empty"), "{error}");
                }
            }
        }
    }
}

#[test]
fn labels_of_rows_and_columns_are_never_played() {
    let empty = (game("blast"), Vec::new(), String::new(), vec![vec![".".to_owned(); 8]; 8]);
    for (game, _, notes, rows) in grids().into_iter().chain([empty]) {
        let count = |from: usize, n: usize| Vec::from_iter((from..from + n).map(|i| i.to_string()));
        let (width, height) = (rows[0].len(), rows.len());
        let numbered = |labels: Vec<String>, rows: &[Vec<String>]| {
            let row = |(label, row): (_, &Vec<_>)| [vec![label], row.clone()].concat();
            Vec::from_iter(labels.into_iter().zip(rows).map(row))
        };
        let headed = |labels| [vec![labels], rows.clone()].concat();
        let corner = [vec![String::new()], count(0, height)].concat();
        let mut sheets = vec![
            headed(count(1, width)),
            headed(count(0, width)),
            numbered(count(1, height), &rows),
            numbered(corner, &headed(count(0, width))),
        ];
        if game.spec().par_kind.is_some() {
            sheets.push([rows.clone(), vec![count(1, width)]].concat());
            let letter = |x| char::from(b'A' + x as u8 % 26).to_string();
            sheets.push(headed((0..width).map(letter).collect()));
        }
        for (sheet, gap) in sheets.iter().flat_map(|sheet| [(sheet, ","), (sheet, " ")]) {
            let text = notes.clone() + &joined(sheet, gap);
            let error = read(&game, text.as_bytes()).expect_err(&text);
            assert!(error.message().contains("labels") && error.position().is_some(), "{error}");
        }
    }
}

#[test]
fn a_first_row_with_a_remark_or_a_typo_is_not_dropped_as_a_title() {
    for (game, _, notes, rows) in grids() {
        let mut texts = Vec::new();
        for gap in [",", " "] {
            let mut remarked = rows.clone();
            remarked[0].push("that is the northern side of the whole thing".into());
            texts.push(joined(&remarked, gap));
            texts.push(joined(&remarked, gap).replace('\n', "\n\n"));
        }
        let (mut worded, mut misspelt) = (rows.clone(), rows.clone());
        worded[0].fill("wall".into());
        misspelt[0].fill("W".into());
        texts.push(joined(&worded, ","));
        texts.push(format!("My first one\n{}", joined(&misspelt, " ")));
        for text in texts.into_iter().map(|text| notes.clone() + &text) {
            let error = read(&game, text.as_bytes()).expect_err(&text);
            let causes = ["unknown", "if this line is a title"];
            assert!(causes.iter().any(|cause| error.message().contains(cause)), "{error}\n{text}");
        }
    }
}
