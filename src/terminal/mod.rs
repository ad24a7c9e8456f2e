//! The full-screen terminal views: of `play`, whose logic is in the `play` crate, and of `watch`.

mod app;
mod blast;
mod diagnosis;
mod levels;
mod live;
mod menu;
mod page;
mod screen;
mod style;
mod timeline;
mod viewer;

pub(crate) use self::app::PlayApp;
pub(crate) use self::screen::{require, show};
pub(crate) use self::timeline::Timeline;
pub(crate) use self::viewer::{Playlist, Viewer};
