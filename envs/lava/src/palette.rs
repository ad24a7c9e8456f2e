//! What the editor draws a level with.

use std::iter::repeat_n;

use bitgym_gym::{Brush, Palette};

use crate::board::Entity;
use crate::scene::{BOX, CRACKED, DOOR, FLOOR, GOAL, LAVA, ORB, PLAYER, WALL, WATER};

pub(crate) fn palette() -> Palette {
    let brush = |name, entity: Entity, look| Brush::new(name, entity as usize, [look]);
    let timers = repeat_n(&DOOR, u8::MAX.into());
    let brushes = [
        brush("wall", Entity::Wall, &WALL),
        brush("lava", Entity::Lava, &LAVA[0]),
        brush("water", Entity::Water, &WATER),
        brush("cracked wall", Entity::Cracked, &CRACKED),
        brush("box", Entity::Box, &BOX),
        Brush::new("door", Entity::Door as usize, timers).with_labels(1..=u8::MAX),
        brush("goal", Entity::Goal, &GOAL).with_count(1..=usize::MAX),
        brush("orb", Entity::Orb, &ORB),
        brush("player", Entity::Player, &PLAYER).with_count(1..=1),
    ];
    Palette::new(crate::array::FORM, &FLOOR, brushes)
        .sharing(|one, other| Entity::ALL[one].shares_with(Entity::ALL[other]))
}
