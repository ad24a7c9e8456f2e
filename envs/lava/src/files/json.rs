//! The original game's format.

use bitgym_gym::json::Node;
use bitgym_gym::{Cell, Grid, Level, ParseError, Size};
use serde_json::{Map, Value, json};

use super::Draft;
use crate::board::{Fault, Plan, Thing};

const LISTS: [(&str, Thing); 9] = [
    ("players", Thing::Player),
    ("goals", Thing::Goal),
    ("walls", Thing::Wall),
    ("cracked_walls", Thing::Cracked),
    ("metal_boxes", Thing::Box),
    ("lavas", Thing::Lava),
    ("waters", Thing::Water),
    ("portal_orbs", Thing::Orb),
    ("timed_doors", Thing::Door),
];

/// Keys that describe a level, or one thing in it, and do not affect play.
const NOTES: [&str; 8] =
    ["name", "title", "id", "author", "description", "comment", "par", "$schema"];

const DEFAULT_TIMER: i64 = 5;

/// The format has no version key of its own. A file may say 1, and a later format will say more.
const VERSION: i64 = 1;

pub(super) fn read(text: &str) -> Result<Level, ParseError> {
    let top = Node::parse(text)?;
    let [width, height, entities, version] =
        top.fields("the level", ["width", "height", "entities", "version"], &NOTES)?;
    version.map(|version| version.version(VERSION)).transpose()?;
    let missing = |key: &str| top.error(format!("the level has no {key}"));
    let side = |node: Option<Node<'_>>, key| {
        let length = node.ok_or_else(|| missing(key))?.integer(key, 1..=Size::MAX_SIDE as i64)?;
        Ok::<_, ParseError>(length as usize)
    };
    let size = Size::new(side(width, "`width`")?, side(height, "`height`")?);
    let entities = entities.ok_or_else(|| missing("`entities`"))?;
    let lists = entities.fields("`entities`", LISTS.map(|(name, _)| name), &[])?;

    let mut draft = Draft::new(size);
    for ((name, thing), list) in LISTS.into_iter().zip(lists) {
        let Some(list) = list else { continue };
        for (i, entry) in list.list(&format!("`{name}`"))?.into_iter().enumerate() {
            place(&mut draft, thing, entry, &format!("`{name}[{i}]`"))?;
        }
    }
    draft.finish().map_err(|fault| match fault {
        Fault::NoPlayer => entities.error(format!("{fault}: list one under `players`")),
        Fault::NoGoal => entities.error(format!("{fault}: list one under `goals`")),
        _ => lists[0].unwrap_or(entities).error(fault),
    })
}

fn place(draft: &mut Draft, thing: Thing, entry: Node<'_>, what: &str) -> Result<(), ParseError> {
    let [position, timer] = entry.fields(what, ["position", "timer"], &NOTES)?;
    let position = position.ok_or_else(|| entry.error(format!("{what} has no `position`")))?;
    let [x, y] = position.list("a position")?[..] else {
        return Err(position.error(format!("the position of {what} must be [x, y]")));
    };
    let size = draft.plan.size;
    let coordinate = |node: Node<'_>, axis: &str, side: usize| {
        let value = node.integer("", i64::MIN..=i64::MAX);
        let value = value.map_err(|_| node.error(format!("{axis} must be a whole number")))?;
        usize::try_from(value).ok().filter(|&value| value < side).ok_or_else(|| {
            let last = side - 1;
            node.error(format!(
                "{what} is off the {size} board: {axis} is {value}, not 0 to {last}"
            ))
        })
    };
    let cell = Cell::new(coordinate(x, "x", size.width)?, coordinate(y, "y", size.height)?);
    let timer = match timer {
        Some(timer) if thing == Thing::Door => timer.integer("a door's timer", 1..=255)?,
        _ => DEFAULT_TIMER,
    };
    draft
        .place(thing, cell, timer as u8)
        .map_err(|cause| position.error(format!("{what}: {cause}")))
}

/// Each list's name and entries, without the padding.
fn lists<const N: usize>(grid: &Grid<N>, plan: &Plan<N>) -> [(&'static str, Vec<Value>); 9] {
    let inside = grid.rectangle(Cell::new(0, 0), plan.size);
    LISTS.map(|(name, thing)| {
        let entry = |cell: Cell| match thing {
            Thing::Door => {
                json!({"position": [cell.x, cell.y], "timer": plan.timer(grid.index(cell))})
            }
            _ => json!({"position": [cell.x, cell.y]}),
        };
        (name, grid.cells(plan.board.layers()[thing as usize] & inside).map(entry).collect())
    })
}

pub(crate) fn to_value<const N: usize>(grid: &Grid<N>, plan: &Plan<N>) -> Value {
    let entities = lists(grid, plan).map(|(name, entries)| (name.to_owned(), entries.into()));
    json!({"width": plan.size.width, "height": plan.size.height, "entities": Map::from_iter(entities)})
}

/// As [`to_value`], with a line for each list.
pub(super) fn write<const N: usize>(grid: &Grid<N>, plan: &Plan<N>) -> String {
    let lines =
        lists(grid, plan).map(|(name, list)| format!("  \"{name}\": {}", Value::from(list)));
    let (Size { width, height }, lines) = (plan.size, lines.join(",\n"));
    format!("{{\"width\": {width}, \"height\": {height}, \"entities\": {{\n{lines}\n}}}}\n")
}
