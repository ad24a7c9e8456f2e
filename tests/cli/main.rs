//! The commands, end to end through the binary.

#[path = "../common/mod.rs"]
mod common;

mod agents;
mod blast;
mod castle;
mod episodes;
mod exports;
mod hardship;
mod levels;
mod manual;
mod overwriting;
mod play;
mod several;
mod spark;
#[cfg(unix)]
mod stopping;
mod terminal;
mod usage;
mod watch;
