//! The commands, end to end through the binary.

#[path = "../common/mod.rs"]
mod common;

mod agents;
mod blast;
mod castle;
mod diagnosis;
mod episodes;
mod exports;
mod levels;
mod manual;
mod models;
mod overwriting;
mod play;
mod several_files;
mod sokoban;
mod spark;
#[cfg(unix)]
mod stopping;
mod system_failures;
mod terminal;
mod usage;
mod watch;
