//! How Spark is presented to a language model.

use bitgym_gym::{Symbol, TextGuide};

const RULES: &str = "You steer a spark, the player, which moves one cell along its heading in every \
step. Collect every particle before the clock runs out to win.
- A step is wait, or any of flip, inviso and one of faster, slower and teleport, joined by +. It \
takes effect before you move.
- A switch is a slash or a backslash, and turns a spark that enters it like a mirror. A slash turns \
right into up, up into right, left into down and down into left. A backslash turns right into down, \
down into right, left into up and up into left. flip swaps the slant of every switch, and the phase.
- A particle that you collect becomes a switch: a slash in phase_0, or a backslash in phase_1. You \
go straight on.
- At a wall or the edge, a spark spends the step reversing in its own cell, and a switch there turns \
it again. A diode lets in a spark that travels along its arrow, and is a wall to any other.
- A via moves a spark to the other via with its number. Entering a capacitor puts particles on the \
drop cells with its number.
- The clock counts ticks. A step takes 15, 10 or 6 ticks at speed 0, 1 or 2, which faster and slower \
change.
- Drones, arcs and gold sparks are steered as you are, and move every 10 ticks, next in drone_due. A \
hunter walks toward you every 20 ticks, next in hunter_due. An arc adds 1 heat to a switch that turns \
it, and at 3 the switch is broken, and turns nothing, for 180 ticks.
- Touching a drone, an arc or a hunter costs a life. inviso prevents that for a step, and uses that \
step's ticks of charge, if so many are left. The charge refills at a quarter of that rate while \
inviso is off. teleport uses one of your teleports, and takes you to the safe cell that is farthest \
from those sparks.
- A particle scores 10 times the chain, which grows up to 8 while window is above 0, and each second that is left at the win scores 10. Touching a gold spark \
scores 100. A bonus board with only a gold spark is won if you have caught it when the clock runs out.";
const RUN: &str = "
- A run is 30 boards in a row. After a hit every spark returns to its start, and you are safe for \
safe_ticks. Running out of time costs a life, except on a bonus board, and starts the next board.";

const SYMBOLS: &[Symbol] = &[
    Symbol::new("player", "@"),
    Symbol::new("wall", "#"),
    Symbol::new("slash", "/"),
    Symbol::new("backslash", "\\"),
    Symbol::new("particle", "o"),
    Symbol::new("diode_up", "^"),
    Symbol::new("diode_right", ">"),
    Symbol::new("diode_down", "v"),
    Symbol::new("diode_left", "<"),
    Symbol::new("via", "V"),
    Symbol::new("capacitor", "C"),
    Symbol::new("drop", "c"),
    Symbol::new("drone_up", "D^"),
    Symbol::new("drone_right", "D>"),
    Symbol::new("drone_down", "Dv"),
    Symbol::new("drone_left", "D<"),
    Symbol::new("hunter", "H"),
    Symbol::new("arc_up", "A^"),
    Symbol::new("arc_right", "A>"),
    Symbol::new("arc_down", "Av"),
    Symbol::new("arc_left", "A<"),
    Symbol::new("gold_up", "G^"),
    Symbol::new("gold_right", "G>"),
    Symbol::new("gold_down", "Gv"),
    Symbol::new("gold_left", "G<"),
    Symbol::new("heat", "h"),
    Symbol::new("broken", "b"),
    Symbol::new("safe", "+"),
];

pub(crate) fn text_guide(is_run: bool) -> TextGuide {
    TextGuide::new([RULES, if is_run { RUN } else { "" }].concat()).with_symbols(SYMBOLS)
}
