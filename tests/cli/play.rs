//! `play`, through a real terminal.

use serde_json::json;

use crate::common::{CORRIDOR, Sandbox, column, eventually, fields, signal};
use crate::terminal::Terminal;

#[test]
fn a_person_loses_undoes_and_wins_and_the_recording_verifies() {
    let sandbox = Sandbox::with(&[("l/a.txt", "G . U . L\n"), ("l/b.txt", CORRIDOR)]);
    let command = "play lava --level l --plain --record a.bgr";
    let Some(terminal) = Terminal::start(&sandbox, command) else { return };
    terminal.press("", "(). :). ^^");
    terminal.press("Up d", "You lost: caught by the lava");
    terminal.press("u h", "Hint: go left. A win takes 2 more.");
    terminal.press("Left u y A", "You won at par!");
    terminal.press("n Right Right", "orbs 1/1");
    terminal.press("r", "moves 0");
    terminal.press("q", "restored, exit 0");

    sandbox.json("replay verify a.bgr");
    let info = sandbox.summary("replay info a.bgr");
    assert_eq!(fields(&info, &["lost", "won", "unfinished"]), json!([1, 1, 1]));
}

#[test]
fn castle_runs_in_real_time_from_the_first_key() {
    let sandbox = Sandbox::with(&[("l/a.txt", "PSX\n"), ("l/b.txt", "XS.....G\n")]);
    let command = "play castle --level l --plain --record a.bgr";
    let Some(terminal) = Terminal::start(&sandbox, command) else { return };
    terminal.press("", "The raid begins when you move.");
    terminal.press("Right", "the exit is locked: 1 prisoner is still to be freed");
    terminal.press("p", "Paused.");
    terminal.press("a", "freed 1/1");
    terminal.press("d Up d", "You won");
    terminal.press("n", "@>::::::::::<G");
    terminal.press("Up", "health 80");
    terminal.press("r", "health 100");
    terminal.press("q", "restored, exit 0");
    assert_eq!(sandbox.summary("replay verify a.bgr")["episodes"], 2);
}

#[test]
fn a_spark_is_steered_by_flips_while_the_clock_runs() {
    let sandbox = Sandbox::with(&[("a.txt", "S./\n..o\n")]);
    let command = "play spark --level a.txt --record a.bgr";
    let Some(terminal) = Terminal::start(&sandbox, command) else { return };
    terminal.press("", "@>. //");
    terminal.press("Space", "You won");
    terminal.press("q", "restored, exit 0");
    assert_eq!(sandbox.summary("replay info a.bgr --episode 0")["actions"], json!([1, 0, 0]));
}

#[test]
fn ctrl_c_and_sigterm_restore_the_terminal() {
    for by_signal in [false, true] {
        let sandbox = Sandbox::with(&[]);
        let Some(terminal) = Terminal::start(&sandbox, "play lava") else { return };
        terminal.press("", "Level 1 of");
        if by_signal {
            signal("TERM", sandbox.text("pid").trim());
        }
        terminal.press(if by_signal { "" } else { "C-c" }, "restored, exit 0");
    }
}

#[test]
fn the_menu_leads_to_a_campaign_that_keeps_its_stars_and_has_a_bot() {
    let sandbox = Sandbox::with(&[]);
    let moves = sandbox.summary("solve lava 01-run")["actions"].as_array().unwrap().clone();
    let keys = Vec::from_iter(
        moves.iter().map(|action| ["w", "d", "s", "a"][action.as_u64().unwrap() as usize]),
    );
    let Some(terminal) = Terminal::start(&sandbox, "play --record a.bgr") else { return };
    terminal.press("", "0 of 63 stars");
    terminal.press("Enter", "Lava spreads as fast as you walk");
    terminal.press("?", "Collect every orb");
    terminal.press("x a s w w", "There is no win from here.");
    terminal.press(&format!("r {}", keys.join(" ")), "You won at par! [***]");
    terminal.press("v", "8/8");
    terminal.press("v m", "3 of 63 stars");
    terminal.press("Enter o", "The bot has won. n plays");
    terminal.press("m", "3 of 63 stars");
    terminal.press("q", "restored, exit 0");
    sandbox.json("replay verify a.bgr");
    let games = sandbox.json("replay info a.bgr --status won");
    assert_eq!(column(&games, "level"), json!(["01-run", "02-orbs"]));
    assert_eq!(column(&games, "bot"), json!([false, true]));
}

#[test]
fn castle_and_spark_can_be_lost_too() {
    let sandbox = Sandbox::with(&[("castle.txt", "XSG\n"), ("spark.txt", "seconds: 1\nS#o\n")]);
    for (game, key) in [("castle", "Up"), ("spark", "Enter")] {
        let arguments = format!("play {game} --level {game}.txt --record {game}.bgr");
        let Some(terminal) = Terminal::start(&sandbox, &arguments) else { return };
        terminal.press("", "moves 0");
        terminal.press(key, "You lost");
        terminal.press("q", "restored, exit 0");
        assert_eq!(sandbox.summary(&format!("replay verify {game}.bgr"))["episodes"], 1);
    }
}

#[test]
fn blast_opens_with_a_hint_and_goes_on_after_a_kill_with_the_same_pieces_to_come() {
    let (sandbox, copy) =
        (Sandbox::with(&[]), Sandbox::with(&[("home/bitgym/player/profile.json", "{")]));
    let Some(terminal) = Terminal::start(&sandbox, "play blast") else { return };
    terminal.press("", "Put the first piece into the gap.");
    terminal.press("Enter", "1,074");
    // The third piece, from the tray to the top left of the board.
    terminal.drag([65, 17], [26, 5]);
    terminal.press("", "1,077");
    signal("KILL", sandbox.text("pid").trim());
    let saved = "home/bitgym/player/blast.json";
    copy.write(saved, sandbox.read(saved));

    let seeds = [(&sandbox, "1,077"), (&copy, "profile.json.damaged-1")].map(|(sandbox, first)| {
        let terminal = Terminal::start(sandbox, "play blast --record a.bgr").unwrap();
        terminal.press("", first);
        terminal.press("x Enter", "1,081");
        terminal.press("q", "restored, exit 0");
        let episode = sandbox.summary("replay info a.bgr --episode 0");
        assert_eq!(episode["actions"], json!([51, 128, 91]));
        sandbox.json("replay verify a.bgr");
        episode["episode_seed"].clone()
    });
    assert_eq!(seeds[0], seeds[1]);
}

#[test]
fn blast_offers_a_revive_ends_with_its_statistics_and_speaks_three_languages() {
    let stuck = format!("{}\n##\n\n#\n", "#.#.#.#.\n.#.#.#.#\n".repeat(4));
    let sandbox = Sandbox::with(&[("a.txt", &stuck)]);
    let command = "play blast --level a.txt --record a.bgr";
    let Some(terminal) = Terminal::start(&sandbox, command) else { return };
    terminal.press("", "Neon Arcade  stage 1 of 4");
    terminal.press("Enter", "It does not fit there.");
    terminal.press("h", "Hint");
    terminal.press("Enter Enter", "Spend a revive on three new pieces? You have 1.");
    terminal.press("l", "Kein Teil passt");
    terminal.press("n l", "Puntos para el siguiente nivel: 9.999");
    terminal.press("l g", "Candy Reactor       unlocks at 40 lines");
    terminal.press("q", "restored, exit 0");
    sandbox.json("replay verify a.bgr");
    let episode = sandbox.summary("replay info a.bgr --episode 0");
    assert_eq!(fields(&episode, &["status", "hints", "class"]), json!(["lost", true, "person"]));
}

#[test]
fn saves_of_version_1_open() {
    let sandbox = Sandbox::with(&[
        ("home/bitgym/player/profile.json", include_str!("../fixtures/v1-profile.json")),
        ("home/bitgym/player/blast.json", include_str!("../fixtures/v1-blast.json")),
    ]);
    let Some(terminal) = Terminal::start(&sandbox, "play") else { return };
    terminal.press("", "5 von 63 Sternen");
    terminal.press("", "Rekord 12.345");
    terminal.press("Down Enter", "Spring Bloom  Abschnitt 1 von 4");
    terminal.press("", "1.077");
}

#[test]
fn closing_the_window_keeps_the_recording_whole() {
    let sandbox = Sandbox::with(&[("a.txt", CORRIDOR)]);
    let command = "play lava --level a.txt --record a.bgr";
    let Some(terminal) = Terminal::start(&sandbox, command) else { return };
    terminal.press("", "moves 0");
    terminal.press("d", "moves 1");
    drop(terminal);
    assert!(eventually(|| sandbox.run("replay verify a.bgr").stdout.contains("1 episode")));
}
