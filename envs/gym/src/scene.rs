//! What a game looks like, described once for terminals, images and browsers.

use serde::Serialize;

use crate::{Cell, Size};

/// Red, green, blue and opacity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Color(pub [u8; 4]);

impl Color {
    /// An opaque colour written as `0xRRGGBB`.
    pub const fn rgb(hex: u32) -> Self {
        Self([(hex >> 16) as u8, (hex >> 8) as u8, hex as u8, 255])
    }

    /// This colour with another opacity, from 0 to 255.
    pub const fn alpha(self, alpha: u8) -> Self {
        Self([self.0[0], self.0[1], self.0[2], alpha])
    }
}

/// Part of a picture, within a cell that runs from (0, 0) at its top left to (1, 1).
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// A filled rectangle: `[x, y, width, height]`, the radius of its corners, and its colour.
    Rect([f32; 4], f32, Color),
    /// A filled circle: its centre, radius and colour.
    Disc([f32; 2], f32, Color),
    /// A filled polygon: its corners and colour.
    Polygon(&'static [[f32; 2]], Color),
    /// A polyline with round ends: its points, its width and its colour.
    Line(&'static [[f32; 2]], f32, Color),
}

/// How one kind of thing is drawn.
#[derive(Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Look {
    /// The name of the thing, which is unique within a game.
    pub name: &'static str,
    /// Two ASCII characters, for any terminal.
    pub plain: &'static str,
    /// An emoji two columns wide, for terminals that have them.
    pub emoji: Option<&'static str>,
    /// The colour of its characters and of a label on it.
    pub ink: Color,
    /// The colour behind its characters. With `None`, that of the sprite below shows.
    pub paper: Option<Color>,
    /// Its picture, from back to front.
    pub shapes: &'static [Shape],
}

impl Look {
    /// A look with no emoji and no background colour.
    pub const fn new(
        name: &'static str,
        plain: &'static str,
        ink: Color,
        shapes: &'static [Shape],
    ) -> Self {
        Self { name, plain, emoji: None, ink, paper: None, shapes }
    }

    /// Sets the emoji.
    pub const fn emoji(self, emoji: &'static str) -> Self {
        Self { emoji: Some(emoji), ..self }
    }

    /// Sets the colour behind its characters.
    pub const fn paper(self, paper: Color) -> Self {
        Self { paper: Some(paper), ..self }
    }
}

/// For each direction, a triangle that points at that side of a cell.
pub static POINTERS: [[[f32; 2]; 3]; 4] = [
    [[0.5, 0.0], [0.76, 0.36], [0.24, 0.36]],
    [[1.0, 0.5], [0.64, 0.76], [0.64, 0.24]],
    [[0.5, 1.0], [0.24, 0.64], [0.76, 0.64]],
    [[0.0, 0.5], [0.36, 0.24], [0.36, 0.76]],
];

/// A [`Look`] for each direction, from a name, one plain character, a `const fn` that gives the
/// shapes for a direction's number and a colour, and that colour.
#[macro_export]
macro_rules! facing_looks {
    ($name:literal, $mark:literal, $figure:ident, $color:expr) => {{
        use $crate::scene::Look;
        [
            Look::new(concat!($name, "_up"), concat!($mark, "^"), $color, &$figure(0, $color)),
            Look::new(concat!($name, "_right"), concat!($mark, ">"), $color, &$figure(1, $color)),
            Look::new(concat!($name, "_down"), concat!($mark, "v"), $color, &$figure(2, $color)),
            Look::new(concat!($name, "_left"), concat!("<", $mark), $color, &$figure(3, $color)),
        ]
    }};
}

/// A thing in a cell.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Sprite {
    /// Where it is.
    pub cell: Cell,
    /// How it is drawn.
    pub look: &'static Look,
    /// Up to three characters to show on it, such as a countdown.
    pub label: Option<String>,
}

impl Sprite {
    /// Its two columns in a terminal: the label if it has one, else the look's plain characters.
    pub fn text(&self) -> String {
        match &self.label {
            Some(label) if label.chars().count() <= 2 => format!("{label:<2}"),
            Some(_) => "++".to_owned(),
            None => self.look.plain.to_owned(),
        }
    }
}

/// One frame of a game.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scene {
    /// Its extent in cells. It is the same throughout an episode.
    pub size: Size,
    /// The colour behind everything.
    pub background: Color,
    /// The things in it, from back to front.
    pub sprites: Vec<Sprite>,
    /// The cell to keep in view where the whole scene does not fit.
    pub focus: Option<Cell>,
    /// The score line, as names and values.
    pub readouts: Vec<(&'static str, String)>,
    /// A message for the player, such as why the game is lost.
    pub message: Option<String>,
    /// In a game that runs in real time, how many seconds a step lasts now.
    pub pace: Option<f32>,
}

impl Scene {
    /// An empty scene.
    pub fn new(size: Size, background: Color) -> Self {
        let (sprites, focus, readouts, message, pace) = Default::default();
        Self { size, background, sprites, focus, readouts, message, pace }
    }

    /// Puts `look` in each of `cells`, in front of what is there.
    pub fn add(&mut self, look: &'static Look, cells: impl IntoIterator<Item = Cell>) {
        self.sprites.extend(cells.into_iter().map(|cell| Sprite { cell, look, label: None }));
    }

    /// Puts `look` in `cell`, with a label on it.
    pub fn add_labelled(&mut self, look: &'static Look, cell: Cell, label: impl ToString) {
        self.sprites.push(Sprite { cell, look, label: Some(label.to_string()) });
    }

    /// The scene as plain text: the front sprite of each cell, with one line for each row.
    pub fn to_text(&self) -> String {
        let mut rows = vec![vec!["  ".to_owned(); self.size.width]; self.size.height];
        for sprite in &self.sprites {
            rows[sprite.cell.y][sprite.cell.x] = sprite.text();
        }
        rows.iter().map(|row| row.concat().trim_end().to_owned() + "\n").collect()
    }
}
