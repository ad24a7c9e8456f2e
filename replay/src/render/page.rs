//! A whole frame: the board, with lines of text around it.
//!
//! ```text
//! Lava-v0  easy-1042            solver
//! +----------------------------------+
//! |              board               |
//! +----------------------------------+
//! step 12  par 12  orbs 0
//! WON  at par
//! ```

use bitgym_gym::scene::{Color, Scene};
use bitgym_gym::{Env, Episode, Size, Status};

use super::board::Board;
use super::font::Font;
use super::image::{Image, Point};
use crate::Replay;

pub(super) const PAPER: Color = Color::rgb(0x0e1117);
const BRIGHT: Color = Color::rgb(0xf0f3f7);
const DIM: Color = Color::rgb(0x98a2b3);
/// Blue and orange can be told apart by those who cannot tell red from green.
const GOOD: Color = Color::rgb(0x6cc4ff);
const BAD: Color = Color::rgb(0xffa24d);

const MARGIN: usize = 16;
const LINE: usize = 24;
/// Between a line of text and the board, or the edge.
const GAP: usize = 8;
/// The text needs this much, however narrow the board.
const MIN_WIDTH: usize = 384;

/// Some text in one style.
struct Span {
    text: String,
    color: Color,
    bold: bool,
}

fn dim(text: impl ToString) -> Span {
    Span { text: text.to_string(), color: DIM, bold: false }
}

fn bold(text: impl ToString, color: Color) -> Span {
    Span { text: text.to_string(), color, bold: true }
}

/// Draws frames of one size.
pub(super) struct Page {
    board: Board,
    /// The pixels that are kept for the board. A smaller one stands in the middle.
    room: Point,
}

impl Page {
    /// A page for scenes up to `size`.
    pub(super) fn new(board: Board, size: Size) -> Self {
        let (width, height) = board.extent(size);
        Self { board, room: (width.max(MIN_WIDTH), height) }
    }

    pub(super) fn extent(&self) -> Point {
        (self.room.0 + 2 * MARGIN, self.room.1 + 3 * LINE + 4 * GAP)
    }

    /// `env` is somewhere in the episode of `replay`.
    pub(super) fn draw(&mut self, replay: &Replay, env: &dyn Env) -> Image {
        let (scene, episode) = (env.scene(), env.episode());
        let mut image = Image::new(self.extent().0, self.extent().1, PAPER);
        let (above, (width, height)) = (LINE + 2 * GAP, self.board.extent(scene.size));
        let slack = (self.room.0.saturating_sub(width), self.room.1.saturating_sub(height));
        self.board.draw(&scene, &mut image, (MARGIN + slack.0 / 2, above + slack.1 / 2));

        let below = above + self.room.1 + GAP;
        let is_last = episode.length as usize == replay.actions.len();
        self.title(&mut image, replay);
        self.line(&mut image, below, &score_line(&scene, &episode));
        self.line(&mut image, below + LINE, &outcome(&scene, &episode, is_last));
        image
    }

    /// The game and the level, and at the right the player, if there is room.
    fn title(&self, image: &mut Image, replay: &Replay) {
        let spans = [bold(&replay.setup.env, BRIGHT), dim("  "), dim(replay.level.name())];
        self.line(image, GAP, &spans);
        let (font, player) = (Font::TEXT, &replay.setup.player);
        if (length(&spans) + 2) * font.advance() + font.width(player) <= self.room.0 {
            let x = MARGIN + self.room.0 - font.width(player);
            font.draw(image, (x, GAP + (LINE - font.height()) / 2), player, DIM);
        }
    }

    /// A line that is too long is set smaller, and then cut short.
    fn line(&self, image: &mut Image, top: usize, spans: &[Span]) {
        let fits = |font: Font| length(spans) * font.advance() <= self.room.0;
        let font = if fits(Font::TEXT) { Font::TEXT } else { Font::SMALL };
        let ellipsis = if fits(font) { "" } else { "..." };
        let mut left = self.room.0 / font.advance() - ellipsis.len();
        let (mut x, y) = (MARGIN, top + (LINE - font.height()) / 2);
        for span in spans {
            let text: String = span.text.chars().take(left).collect();
            if span.bold { font.bold() } else { font }.draw(image, (x, y), &text, span.color);
            left -= text.chars().count();
            x += font.width(&text);
        }
        font.draw(image, (x, y), ellipsis, DIM);
    }
}

fn length(spans: &[Span]) -> usize {
    spans.iter().map(|span| span.text.chars().count()).sum()
}

fn score_line(scene: &Scene, episode: &Episode) -> Vec<Span> {
    // Two columns at the least, so that the line does not jump at step 10.
    let step = ("step", format!("{:<2}", episode.length));
    let par = episode.par.map(|par| ("par", par.to_string()));
    let readouts = [step].into_iter().chain(par).chain(scene.readouts.iter().cloned());
    let spans =
        readouts.flat_map(|(name, value)| [dim("  "), dim(name), dim(" "), bold(value, BRIGHT)]);
    spans.skip(1).collect()
}

fn outcome(scene: &Scene, episode: &Episode, is_last: bool) -> Vec<Span> {
    let verdict = match episode.status {
        Status::Won => Some(bold("WON  ", GOOD)),
        Status::Lost => Some(bold("LOST  ", BAD)),
        Status::Truncated => Some(bold("OUT OF TIME  ", BAD)),
        Status::Playing => is_last.then(|| bold("UNFINISHED  ", DIM)),
    };
    let against_par = episode.excess().map(|excess| match excess {
        0 => "at par".to_owned(),
        1.. => format!("{excess} over par"),
        _ => format!("{} under par", -excess),
    });
    let remark = against_par.or_else(|| scene.message.clone());
    verdict.into_iter().chain(remark.map(|text| Span { color: BRIGHT, ..dim(text) })).collect()
}
