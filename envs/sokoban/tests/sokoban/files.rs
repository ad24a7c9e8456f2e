//! Level files, as people have them.

use bitgym_gym::{Definition, Level, Rng};
use bitgym_sokoban::Sokoban;

use crate::model::Model;
use crate::{level, sokoban, text};

const CLEAN: &str = "######\n###  #\n#@$ .#\n######\n";
const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1.sok");

fn names(levels: &[Level]) -> Vec<&str> {
    levels.iter().map(Level::name).collect()
}

fn file(text: &str) -> (tempfile::TempDir, std::path::PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("set.xsb");
    std::fs::write(&path, text).unwrap();
    (folder, path)
}

#[test]
fn version_1_reads() {
    let levels = sokoban().read_levels(FIXTURE).unwrap();
    assert_eq!(names(&levels), ["v1#Alcove", "v1#Back room"]);
    assert_eq!(text(&levels[0]), CLEAN);
    assert_eq!(text(&levels[1]), "########\n#####  #\n#+$ *  #\n#  #   #\n#    ###\n########\n");
}

#[test]
fn every_way_of_typing_a_level_gives_the_same_one() {
    for typed in [
        "  ####/###  #/#@$ .#/######",
        "--####/###--#/#@$-.#/######",
        "___####__/_###__#__/_#@$_.#__/_######__",
        "      ####   /    ###  #/    #@$ .#/    ######",
        "\t  ####/\t###  #/\t#@$ .#/\t######",
        "## Level 1/  ####/###  #/#@$ .#/######/Author: A. N. Other",
        "Alcove/------/  ####/###  #/#@$ .#/######//*****//Solution/RR",
        "```/  ####/###  # ; an alcove/#@$ .#/######/```",
        ",,#,#,#,#/#,#,#,,,#/#,@,$,,.,#/#,#,#,#,#,#",
        "\t\t#\t#\t#\t#/#\t#\t#\t\t\t#/#\t@\t$\t\t.\t#/#\t#\t#\t#\t#\t#",
    ] {
        assert_eq!(text(&level(typed)), CLEAN, "{typed}");
    }
}

#[test]
fn a_written_level_reads_back() {
    let (rng, mut count) = (&mut Rng::new(3), 0);
    for _ in 0..3000 {
        let sides = [rng.range(3..=6), rng.range(2..=5)];
        let walls = Model::random_text(rng, sides, 1).replacen('-', "#", rng.below(20));
        let Ok(level) = Sokoban.read_level(&walls) else { continue };
        assert_eq!(Sokoban.read_level(&text(&level)).as_ref(), Ok(&level), "{walls}");
        count += 1;
    }
    assert!(count > 500);
}

#[test]
fn a_faulty_level_is_refused_by_name_and_line() {
    for (rows, words) in [
        ("#####/#@$.#/#@  #/#####", "set.xsb:7:1: level `2`: a level has one player"),
        ("#####/# $.#/#####", "this one has 0; a blank line ends a level"),
        ("######/#@$..#/######", "this one has 2 for 1"),
        ("####/#@ #/####", "a level needs a box"),
        ("#####/#@$.#/# x #/#####", "set.xsb:9:3: level `2`: unknown symbol `x`"),
        ("#####//#@$.#//#####", "a blank line ends a level"),
    ] {
        let (_folder, path) = file(&format!("; 1\n{CLEAN}; 2\n{}", rows.replace('/', "\n")));
        let error = sokoban().read_supported_levels(path, |_| {}).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(
        Sokoban.read_level("hello").unwrap_err().message().starts_with("there is no level here")
    );
}

#[test]
fn a_level_that_cannot_be_played_is_named_and_does_not_block_the_rest() {
    let wide = format!("{0}\n#@$.{1}#\n{0}\n", "#".repeat(33), " ".repeat(28));
    let (_folder, path) = file(&format!("Wide\n{wide}\nDone\n#@ *#\n\nFine\n{CLEAN}"));
    let mut skipped = Vec::new();
    let levels =
        sokoban().read_supported_levels(&path, |error| skipped.push(error.message().to_owned()));
    assert_eq!(names(&levels.unwrap()), ["set#Fine"]);
    assert_eq!(
        skipped,
        [
            "level `Wide`: the level is 33x3, and a board is at most 32x32",
            "level `Done`: every box is on a target at the start"
        ]
    );
    assert!(sokoban().read_levels(path).is_err());
    assert!(sokoban().read_supported_levels(file(&wide).1, |_| {}).is_err());
}

#[test]
fn a_level_of_a_file_is_found_by_its_title_or_its_number() {
    for wanted in ["back ROOM", "2"] {
        assert_eq!(
            names(&sokoban().read_levels(format!("{FIXTURE}#{wanted}")).unwrap()),
            ["v1#Back room"]
        );
    }
    let error = sokoban().read_levels(format!("{FIXTURE}#3")).unwrap_err().to_string();
    assert!(error.ends_with("has no level `3`; its levels are `Alcove` to `Back room`"), "{error}");

    let (_folder, path) = file(&format!("Same\n{CLEAN}-----\n{CLEAN}\nSame\n{CLEAN}"));
    assert_eq!(names(&sokoban().read_levels(path).unwrap()), ["set#1", "set#2", "set#3"]);
    let (_folder, path) = file("A\n@$.\n\n@-$.\n\n1984\n@--$.");
    assert_eq!(names(&sokoban().read_levels(&path).unwrap()), ["set#A", "set#2", "set#1984"]);
    let third = sokoban().read_levels(format!("{}#3", path.display())).unwrap();
    assert_eq!(names(&third), ["set#1984"]);
}

#[test]
fn a_banner_is_skipped_and_a_run_length_encoded_level_is_named() {
    let (_folder, path) =
        file("#####\n# Mine\n#####\n\nA\n@$.\n\nB\n7#\n#@$2-.#\n7#\n\nC\n5#|#@$.#|5#");
    let mut skipped = Vec::new();
    let levels = sokoban().read_supported_levels(path, |it| skipped.push(it.to_string())).unwrap();
    assert_eq!((names(&levels), skipped.len()), (vec!["set#A"], 2));
    assert!(skipped[0].contains("level `B`: run-length encoded"), "{skipped:?}");
}

#[test]
fn an_empty_comment_hides_no_level() {
    use bitgym_gym::Definition;
    let text = "@$.\nComment:\n\n@-$.\nComment:\n@$$..\nComment-End:\n\n@--$.\nComment:\n\n@---$.";
    let entries = bitgym_sokoban::Sokoban.read_collection(text).into_iter();
    assert_eq!(Vec::from_iter(entries.map(|it| it.level.unwrap().size().width)), [3, 4, 5, 6]);
}
