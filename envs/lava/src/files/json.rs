//! The original game's format.

use bitgym_gym::json::{check_version, integer, parse};
use bitgym_gym::text::whole_number;
use bitgym_gym::{Cell, Grid, Level, ParseError, Size};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::builder::Draft;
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

const DEFAULT_TIMER: i64 = 5;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `width`, `height` and `entities`")]
#[expect(dead_code, reason = "keys that only describe the level are ignored")]
struct LevelFile<'a> {
    #[serde(borrow)]
    version: Option<&'a RawValue>,
    width: &'a RawValue,
    height: &'a RawValue,
    entities: &'a RawValue,
    name: Option<IgnoredAny>,
    title: Option<IgnoredAny>,
    id: Option<IgnoredAny>,
    author: Option<IgnoredAny>,
    description: Option<IgnoredAny>,
    comment: Option<IgnoredAny>,
    par: Option<IgnoredAny>,
    #[serde(rename = "$schema")]
    schema: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "'de: 'a", expecting = "an object of lists")]
struct EntityLists<'a> {
    players: Option<Vec<Placement<'a>>>,
    goals: Option<Vec<Placement<'a>>>,
    walls: Option<Vec<Placement<'a>>>,
    cracked_walls: Option<Vec<Placement<'a>>>,
    metal_boxes: Option<Vec<Placement<'a>>>,
    lavas: Option<Vec<Placement<'a>>>,
    waters: Option<Vec<Placement<'a>>>,
    portal_orbs: Option<Vec<Placement<'a>>>,
    timed_doors: Option<Vec<Placement<'a>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `position`")]
#[expect(dead_code, reason = "keys that only describe the entity are ignored")]
struct Placement<'a> {
    #[serde(borrow)]
    position: &'a RawValue,
    timer: Option<&'a RawValue>,
    name: Option<IgnoredAny>,
    id: Option<IgnoredAny>,
    description: Option<IgnoredAny>,
    comment: Option<IgnoredAny>,
}

pub(super) fn read(text: &str) -> Result<Level, ParseError> {
    // Keys match in any letter case.
    let text = &text.to_ascii_lowercase();
    let file: LevelFile<'_> = parse(text, text)?;
    check_version(text, file.version, 1)?;
    let side =
        |value, key| integer(text, value, key, 1..=Size::MAX_SIDE as i64).map(|n| n as usize);
    let mut draft =
        Draft::new(Size::new(side(file.width, "`width`")?, side(file.height, "`height`")?));

    let all: EntityLists<'_> = parse(text, file.entities.get())?;
    let player = all.players.iter().flatten().next().map_or(file.entities, |first| first.position);
    let lists = [
        all.players,
        all.goals,
        all.walls,
        all.cracked_walls,
        all.metal_boxes,
        all.lavas,
        all.waters,
        all.portal_orbs,
        all.timed_doors,
    ];
    for ((name, thing), list) in LISTS.into_iter().zip(lists) {
        for (i, placement) in list.iter().flatten().enumerate() {
            place(text, &mut draft, thing, placement, &format!("`{name}[{i}]`"))?;
        }
    }
    draft.finish().map_err(|fault| {
        let (at, advice) = match fault {
            Fault::NoPlayer => (file.entities, ": list one under `players`"),
            Fault::NoGoal => (file.entities, ": list one under `goals`"),
            _ => (player, ""),
        };
        ParseError::at(text, at.get(), format!("{fault}{advice}"))
    })
}

fn place(
    text: &str,
    draft: &mut Draft,
    thing: Thing,
    &Placement { position, timer, .. }: &Placement<'_>,
    name: &str,
) -> Result<(), ParseError> {
    let error = |value: &RawValue, cause| ParseError::at(text, value.get(), cause);
    let [x, y] = parse::<[&RawValue; 2]>(text, position.get())
        .map_err(|_| error(position, format!("the position of {name} must be [x, y]")))?;
    let size = draft.plan.size;
    let coordinate = |value: &RawValue, axis, side: usize| {
        let number = whole_number(value.get().trim_matches('"'))
            .ok_or_else(|| error(value, format!("{axis} must be a whole number")))?;
        let cause = format!("{axis} is {number}, not 0 to {}", side - 1);
        let on_board = usize::try_from(number).ok().filter(|&number| number < side);
        on_board.ok_or_else(|| error(value, format!("{name} is off the {size} board: {cause}")))
    };
    let cell = Cell::new(coordinate(x, "x", size.width)?, coordinate(y, "y", size.height)?);
    let timer = match timer {
        Some(timer) if thing == Thing::Door => integer(text, timer, "a door's timer", 1..=255)?,
        _ => DEFAULT_TIMER,
    };
    draft
        .place(thing, cell, timer as u8)
        .map_err(|cause| error(position, format!("{name}: {cause}")))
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
