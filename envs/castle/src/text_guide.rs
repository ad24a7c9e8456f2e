//! How Castle is presented to a language model.

use bitgym_gym::{Symbol, TextGuide};

const RULES: &str = "You are the player. Free every prisoner, then walk into the exit to win.
- A step is up, right, down, left, shoot or wait. A direction turns you that way, and you walk one \
cell if the way is open. Walls and doors block you, and so does the exit while a prisoner is left.
- Walking onto a prisoner frees them, and walking onto a key takes it for good (holds_a and so on). \
Walking into a door whose key you hold opens it, and you stay where you are for that step.
- A shot flies up to 5 cells the way you are facing, and removes the nearest guard. You can shoot \
when reload is 0, which it is again three steps after a shot.
- After your step each guard looks and moves. It sees the 7 cells straight ahead. If it sees you, \
your cell becomes its guard_target, and it walks there on every step but those with step_mod_4 = 3. \
Otherwise it patrols at random on odd steps. Walls, doors and the exit stop guards, sight and shots.
- A guard on your cell takes 20 of your health, unless you still have protection from the last hit. \
You lose at 0 health.";
const VIEW: &str = "
- You see only a window that is centred on you, so coordinates change as you walk.";

const SYMBOLS: &[Symbol] = &[
    Symbol::new("player", "@"),
    Symbol::new("wall", "#"),
    Symbol::new("exit", "X"),
    Symbol::new("prisoner", "P"),
    Symbol::new("key_a", "a"),
    Symbol::new("key_b", "b"),
    Symbol::new("key_c", "c"),
    Symbol::new("key_d", "d"),
    Symbol::new("door_a", "A"),
    Symbol::new("door_b", "B"),
    Symbol::new("door_c", "C"),
    Symbol::new("door_d", "D"),
    Symbol::new("guard_up", "G^"),
    Symbol::new("guard_right", "G>"),
    Symbol::new("guard_down", "Gv"),
    Symbol::new("guard_left", "G<"),
    Symbol::new("guard_target", "!"),
    Symbol::unless("visible", "?"),
];

pub(crate) fn text_guide(has_view: bool) -> TextGuide {
    TextGuide::new([RULES, if has_view { VIEW } else { "" }].concat()).with_symbols(SYMBOLS)
}
