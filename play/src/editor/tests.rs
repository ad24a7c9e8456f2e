use super::*;
use crate::menu::games;
use crate::messages::Language;
use crate::testing::player;

fn open(game: &str, player: &Player) -> Editor {
    Editor::open(bitgym_suite::registry().task(game).unwrap(), None, player.clone()).unwrap()
}

fn stroke(editor: &mut Editor, thing: &str, cells: &[[usize; 2]]) {
    let index = editor.palette.brushes.iter().position(|brush| brush.name == thing);
    for (i, &cell) in cells.iter().enumerate() {
        let brush = index.map(|index| (index, 1));
        editor.change(Change::Paint { cells: vec![cell], brush, goes_on: i > 0 }).unwrap();
    }
}

fn says(editor: &mut Editor) -> String {
    editor.poll();
    editor.finding().text
}

#[test]
fn a_drawing_is_judged_after_each_stroke_and_a_stroke_is_undone_whole() {
    let mut editor = open("sokoban", &player());
    assert_eq!(says(&mut editor), "Still missing: player.");
    stroke(&mut editor, "player", &[[5, 5], [0, 0]]);
    stroke(&mut editor, "box", &[[1, 0]]);
    stroke(&mut editor, "target", &[[4, 0]]);
    assert_eq!(says(&mut editor), "This can be won. Par is 3.");
    stroke(&mut editor, "wall", &[[3, 1], [3, 0]]);
    assert!(says(&mut editor).starts_with("This cannot be won"));
    editor.change(Change::Undo).unwrap();
    assert_eq!(says(&mut editor), "This can be won. Par is 3.");
    editor.change(Change::Resize { width: 4, height: 2 }).unwrap();
    assert!(says(&mut editor).contains("as many targets as boxes"));
}

#[test]
fn a_fault_is_named_in_the_players_language_and_marked_on_the_board() {
    let player = player();
    let mut editor = open("castle", &player);
    editor.change(Change::File { text: "SX#P\r\n".into() }).unwrap();
    player.set_language(Language::De);
    let finding = editor.finding();
    assert!(finding.text.contains("der Gefangene auf (3, 0) ist von Wänden umschlossen"));
    assert!(finding.cells.contains(&[3, 0]));
    for (game, text, cell) in [("lava", "U . # G", [3, 0]), ("sokoban", "$@-.", [0, 0])] {
        let mut editor = open(game, &player);
        editor.change(Change::File { text: text.into() }).unwrap();
        editor.poll();
        assert_eq!(editor.finding().cells, [cell], "{game}");
    }
}

#[test]
fn every_campaign_level_opens_and_a_draft_outlasts_the_editor() {
    for (name, game) in games(&bitgym_suite::registry()) {
        let (player, Some(_)) = (player(), game.definition().palette()) else { continue };
        let mut editor = open(name, &player);
        for level in builtin_levels(&game).unwrap() {
            editor.draft = Draft::of(&editor.palette, &level).unwrap();
            assert!(editor.to_level().is_ok(), "{name} {}", level.name());
        }
        editor.change(Change::Builtin { index: 0 }).unwrap();
        let first = editor.draft.clone();
        editor.change(Change::Clear).unwrap();
        let mut again = open(name, &player);
        again.change(Change::Undo).unwrap();
        let refusal = again.change(Change::File { text: "\0".into() }).unwrap_err();
        assert!(refusal.to_string().starts_with("This file is no level"));
        assert_eq!(again.draft, first);
    }
}

#[test]
fn random_changes_never_fail_and_undo_leads_back_to_the_start() {
    for (name, game) in games(&bitgym_suite::registry()) {
        let (mut rng, Some(_)) = (Rng::new(3), game.definition().palette()) else { continue };
        let mut editor = open(name, &player());
        editor.change(Change::Resize { width: 4, height: 3 }).unwrap();
        for _ in 0..150 {
            let [x, y, value] = [5, 4, 3].map(|end| rng.below(end));
            let brush = Some((rng.below(editor.palette.brushes.len() + 1), value as u8));
            let change = match rng.below(20) {
                0 => Change::Resize { width: x, height: y },
                1 => Change::Number { index: 0, value: value as u8 },
                2 => Change::Undo,
                3 => Change::Redo,
                kind => Change::Paint { cells: vec![[x, y]], brush, goes_on: kind < 8 },
            };
            editor.change(change).unwrap();
            assert!(!says(&mut editor).contains('{'));
        }
        (0..MOST_UNDOS).for_each(|_| editor.change(Change::Undo).unwrap());
        assert_eq!(editor.draft, Draft::new(&editor.palette), "{name}");
    }
}
