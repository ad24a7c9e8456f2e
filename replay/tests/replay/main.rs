//! The crate as its users see it, on a tiny game that has chance and levels.

mod damage;
mod exporting;
mod format;
mod memory;
mod recording;
mod rendering;
mod replies;
mod selecting;
mod support;
mod trek;
mod verifying;
