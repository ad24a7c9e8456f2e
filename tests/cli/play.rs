//! `play`, through a real terminal.

use serde_json::json;

use crate::common::{CORRIDOR, Sandbox, signal};
use crate::terminal::Terminal;

#[test]
fn a_person_loses_undoes_and_wins_and_the_recording_verifies() {
    let sandbox = Sandbox::with(&[("l/a.txt", "G . U . L\n"), ("l/b.txt", CORRIDOR)]);
    let Some(terminal) = Terminal::start(&sandbox, "play lava --level l --plain --record a.bgr")
    else {
        return;
    };
    terminal.press("", "(). :). ^^");
    terminal.press("Up d", "You lost: caught by the lava");
    terminal.press("u h", "Hint: go left. A win takes 2 more.");
    terminal.press("Left u y A", "You won at par!");
    terminal.press("n Right Right", "orbs 1/1");
    terminal.press("r", "moves 0");
    terminal.press("q", "restored, exit 0");

    sandbox.json("replay verify a.bgr");
    let info = sandbox.summary("replay info a.bgr");
    assert_eq!(
        ["lost", "won", "unfinished"].map(|end| info[end].clone()),
        [1; 3].map(|n| json!(n))
    );
}

#[test]
fn a_raid_runs_on_by_itself_once_it_has_begun() {
    let sandbox = Sandbox::with(&[("l/a.txt", "PSX\n"), ("l/b.txt", "XS.....G\n")]);
    let Some(terminal) = Terminal::start(&sandbox, "play castle --level l --plain --record a.bgr")
    else {
        return;
    };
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
    let Some(terminal) = Terminal::start(&sandbox, "play spark --level a.txt --record a.bgr")
    else {
        return;
    };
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
        terminal.press("", "01-run (1 of");
        if by_signal {
            signal("TERM", String::from_utf8(sandbox.read("pid")).unwrap().trim());
        }
        terminal.press(if by_signal { "" } else { "C-c" }, "restored, exit 0");
    }
}
