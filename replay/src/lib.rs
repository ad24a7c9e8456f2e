//! Recording, verifying and rendering bitgym episodes.
//!
//! A [`Writer`] streams episodes into a file, with their levels. A [`Reader`] summarises the file,
//! fetches any one [`Replay`] from it, or plays them all again. A [`Renderer`] makes pictures,
//! [`Shards`] and [`EpisodeTable`] make data sets, and [`recover()`] saves what a damaged file still has.
//! Whatever needs a game's rules takes a [`Registry`](bitgym_gym::Registry), so all of this works
//! for any game. `docs/replay-format.md` has the file format, byte by byte.
//!
//! ```no_run
//! use bitgym_gym::{Registry, Rng, VecOptions};
//! use bitgym_replay::{About, Reader, Renderer, Writer};
//!
//! # fn record(registry: &Registry) -> Result<(), Box<dyn std::error::Error>> {
//! let mut envs = registry.task("Lava-v0")?.build()?.vec_env(VecOptions::new(64))?;
//! let writer = Writer::create("random.bgr")?;
//! envs.set_recorder(Some(writer.recorder(About::new("random"))));
//! let (mut rng, mut actions) = (Rng::new(0), [0; 64]);
//! for _ in 0..1000 {
//!     envs.sample_legal(&mut rng, &mut actions)?;
//!     envs.step(&actions)?;
//! }
//! let written = writer.finish()?;
//!
//! let mut reader = Reader::open("random.bgr")?;
//! assert_eq!(reader.verify(registry)?, written);
//! std::fs::write("first.gif", Renderer::new().gif(&[reader.episode(0)?], registry)?)?;
//! # Ok(())
//! # }
//! ```

mod about;
mod error;
mod export;
mod format;
#[cfg(feature = "push")]
#[doc(hidden)]
pub mod http;
mod locked_file;
#[cfg(feature = "push")]
mod push;
mod reader;
mod recover;
mod render;
mod replay;
mod select;
#[cfg(feature = "service")]
pub mod service;
mod summary;
mod verify;
mod writer;

pub use about::{About, Assists, Class, Setup};
pub use error::{Difference, Error, Result};
pub use export::{EpisodeTable, Labeller, Shards, StepLabel, csv_cell};
pub use locked_file::LockedFile;
#[cfg(feature = "push")]
pub use push::{Client, Pushed, Unranked};
pub use reader::Reader;
pub use recover::{Recovery, recover, recover_all};
pub use render::{Image, Renderer};
pub use replay::{Ending, EpisodeInfo, Replay};
pub use select::{Selection, SortOrder};
pub use summary::{Group, Mean, Summary, Totals};
pub use writer::Writer;
