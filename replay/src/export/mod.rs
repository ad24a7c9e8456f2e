//! Episodes as a data set: arrays for NumPy, and a table of summaries.

mod arrays;
mod labels;
mod table;

pub use arrays::Shards;
pub use labels::{Labeller, StepLabel};
pub use table::{EpisodeTable, csv_cell};
