//! The original game's JSON format.

use bitgym_gym::json::{check_version, integer, parse};
use bitgym_gym::text::whole_number;
use bitgym_gym::{Cell, Grid, Level, ParseError, Size};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::builder::PuzzleBuilder;
use crate::board::{Entity, Puzzle, PuzzleError};

const LISTS: [(&str, Entity); 9] = [
    ("players", Entity::Player),
    ("goals", Entity::Goal),
    ("walls", Entity::Wall),
    ("cracked_walls", Entity::Cracked),
    ("metal_boxes", Entity::Box),
    ("lavas", Entity::Lava),
    ("waters", Entity::Water),
    ("portal_orbs", Entity::Orb),
    ("timed_doors", Entity::Door),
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
    players: Option<Vec<EntityEntry<'a>>>,
    goals: Option<Vec<EntityEntry<'a>>>,
    walls: Option<Vec<EntityEntry<'a>>>,
    cracked_walls: Option<Vec<EntityEntry<'a>>>,
    metal_boxes: Option<Vec<EntityEntry<'a>>>,
    lavas: Option<Vec<EntityEntry<'a>>>,
    waters: Option<Vec<EntityEntry<'a>>>,
    portal_orbs: Option<Vec<EntityEntry<'a>>>,
    timed_doors: Option<Vec<EntityEntry<'a>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a `position`")]
#[expect(dead_code, reason = "keys that only describe the entity are ignored")]
struct EntityEntry<'a> {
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
    let mut builder =
        PuzzleBuilder::new(Size::new(side(file.width, "`width`")?, side(file.height, "`height`")?));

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
    for ((name, entity), list) in LISTS.into_iter().zip(lists) {
        for (i, entry) in list.iter().flatten().enumerate() {
            place(text, &mut builder, entity, entry, &format!("`{name}[{i}]`"))?;
        }
    }
    builder.finish().map_err(|error| {
        let (at, advice) = match error {
            PuzzleError::NoPlayer => (file.entities, ": list one under `players`"),
            PuzzleError::NoGoal => (file.entities, ": list one under `goals`"),
            _ => (player, ""),
        };
        ParseError::at(text, at.get(), format!("{error}{advice}"))
    })
}

fn place(
    text: &str,
    builder: &mut PuzzleBuilder,
    entity: Entity,
    &EntityEntry { position, timer, .. }: &EntityEntry<'_>,
    name: &str,
) -> Result<(), ParseError> {
    let error = |value: &RawValue, cause| ParseError::at(text, value.get(), cause);
    let [x, y] = parse::<[&RawValue; 2]>(text, position.get())
        .map_err(|_| error(position, format!("the position of {name} must be [x, y]")))?;
    let size = builder.puzzle.size;
    let coordinate = |value: &RawValue, axis, side: usize| {
        let number = whole_number(value.get().trim_matches('"'))
            .ok_or_else(|| error(value, format!("{axis} must be a whole number")))?;
        let cause = format!("{axis} is {number}, not 0 to {}", side - 1);
        let on_board = usize::try_from(number).ok().filter(|&number| number < side);
        on_board.ok_or_else(|| error(value, format!("{name} is off the {size} board: {cause}")))
    };
    let cell = Cell::new(coordinate(x, "x", size.width)?, coordinate(y, "y", size.height)?);
    let timer = match timer {
        Some(timer) if entity == Entity::Door => integer(text, timer, "a door's timer", 1..=255)?,
        _ => DEFAULT_TIMER,
    };
    builder
        .place(entity, cell, timer as u8)
        .map_err(|cause| error(position, format!("{name}: {cause}")))
}

/// Each list's name and entries, without the padding.
fn lists<const N: usize>(grid: &Grid<N>, puzzle: &Puzzle<N>) -> [(&'static str, Vec<Value>); 9] {
    let inside = grid.rectangle(Cell::new(0, 0), puzzle.size);
    LISTS.map(|(name, entity)| {
        let entry = |cell: Cell| match entity {
            Entity::Door => json!({"position": cell, "timer": puzzle.timer(grid.index(cell))}),
            _ => json!({"position": cell}),
        };
        (name, grid.cells(puzzle.board.layers()[entity as usize] & inside).map(entry).collect())
    })
}

pub(crate) fn to_value<const N: usize>(grid: &Grid<N>, puzzle: &Puzzle<N>) -> Value {
    let entities = lists(grid, puzzle).map(|(name, entries)| (name.to_owned(), entries.into()));
    let Size { width, height } = puzzle.size;
    json!({"width": width, "height": height, "entities": Map::from_iter(entities)})
}

/// Writes the JSON of [`to_value`] with one line per list.
pub(super) fn write<const N: usize>(grid: &Grid<N>, puzzle: &Puzzle<N>) -> String {
    let lines =
        lists(grid, puzzle).map(|(name, list)| format!("  \"{name}\": {}", Value::from(list)));
    let (Size { width, height }, lines) = (puzzle.size, lines.join(",\n"));
    format!("{{\"width\": {width}, \"height\": {height}, \"entities\": {{\n{lines}\n}}}}\n")
}
