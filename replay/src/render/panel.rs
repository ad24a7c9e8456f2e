//! A panel: one episode's board, with lines of text around it.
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

use super::board::BoardPainter;
use super::font::Font;
use super::image::{Image, PixelPair};
use crate::Replay;

pub(super) const BACKGROUND: Color = Color::rgb(0x0e1117);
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
const MIN_SHORT_WIDTH: usize = 128;

/// The text that a panel shows around its board.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Caption {
    Full,
    /// One line with the step, for a contact sheet.
    Step,
    /// One line that also has the episode's number, for a grid.
    Episode,
}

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

/// Draws panels of one size.
pub(super) struct Panel {
    board: BoardPainter,
    /// The size reserved for the board. A smaller board is centred in it.
    board_area: PixelPair,
    caption: Caption,
}

impl Panel {
    /// A panel for scenes up to `size`.
    pub(super) fn new(board: BoardPainter, size: Size, caption: Caption) -> Self {
        let (width, height) = board.extent(size);
        let least = if caption == Caption::Full { MIN_WIDTH } else { MIN_SHORT_WIDTH };
        Self { board, board_area: (width.max(least), height), caption }
    }

    pub(super) fn extent(&self) -> PixelPair {
        let text = if self.caption == Caption::Full { 3 * LINE + 4 * GAP } else { LINE + GAP };
        (self.board_area.0 + 2 * self.margin(), self.board_area.1 + text)
    }

    fn margin(&self) -> usize {
        if self.caption == Caption::Full { MARGIN } else { GAP }
    }

    /// Draws the current state of `env`, which is playing `replay`.
    pub(super) fn draw(&mut self, replay: &Replay, env: &dyn Env) -> Image {
        let (scene, episode) = (env.scene(), env.episode());
        let mut image = Image::new(self.extent().0, self.extent().1, BACKGROUND);
        let above = if self.caption == Caption::Full { LINE + 2 * GAP } else { GAP };
        let (width, height) = self.board.extent(scene.size);
        let slack =
            (self.board_area.0.saturating_sub(width), self.board_area.1.saturating_sub(height));
        self.board.draw(&scene, &mut image, (self.margin() + slack.0 / 2, above + slack.1 / 2));

        let (below, is_last) =
            (above + self.board_area.1, episode.length as usize == replay.actions.len());
        if self.caption == Caption::Full {
            self.title(&mut image, replay);
            self.line(&mut image, below + GAP, &score_line(&scene, &episode));
            self.line(&mut image, below + GAP + LINE, &outcome(&scene, &episode, is_last));
        } else {
            let number =
                (self.caption == Caption::Episode).then(|| dim(format!("#{} ", replay.number)));
            let step = [dim("step "), bold(episode.length, BRIGHT)];
            let score = episode.score.map(|score| dim(format!(" score {score}")));
            let spans =
                number.into_iter().chain(verdict(&episode, is_last, " ")).chain(step).chain(score);
            self.line(&mut image, below, &Vec::from_iter(spans));
        }
        image
    }

    /// The game and the level, and at the right the player, if there is room.
    fn title(&self, image: &mut Image, replay: &Replay) {
        let spans = [
            bold(&replay.setup.env, BRIGHT),
            dim(format!("  #{} ", replay.number)),
            dim(replay.level.name()),
        ];
        self.line(image, GAP, &spans);
        let (font, player) = (Font::TEXT, &replay.setup.player);
        if (length(&spans) + 2) * font.advance() + font.width(player) <= self.board_area.0 {
            let x = MARGIN + self.board_area.0 - font.width(player);
            font.draw(image, (x, GAP + (LINE - font.height()) / 2), player, DIM);
        }
    }

    /// A line that is too long is set smaller, and then cut short.
    fn line(&self, image: &mut Image, top: usize, spans: &[Span]) {
        let fits = |font: Font| length(spans) * font.advance() <= self.board_area.0;
        let is_large = self.caption == Caption::Full && fits(Font::TEXT);
        let font = if is_large { Font::TEXT } else { Font::SMALL };
        let ellipsis = if fits(font) { "" } else { "..." };
        let mut left = self.board_area.0 / font.advance() - ellipsis.len();
        let (mut x, y) = (self.margin(), top + (LINE - font.height()) / 2);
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
    // Padded to two digits, so that the line does not shift at step 10.
    let step = ("step", format!("{:<2}", episode.length));
    let par = episode.par.map(|par| ("par", par.to_string()));
    let readouts = [step].into_iter().chain(par).chain(scene.readouts.iter().cloned());
    let spans =
        readouts.flat_map(|(name, value)| [dim("  "), dim(name), dim(" "), bold(value, BRIGHT)]);
    spans.skip(1).collect()
}

fn verdict(episode: &Episode, is_last: bool, gap: &str) -> Option<Span> {
    let (word, color) = match episode.status {
        Status::Won => ("WON", GOOD),
        Status::Lost => ("LOST", BAD),
        Status::Truncated => ("TIME UP", BAD),
        Status::Playing => is_last.then_some(("UNFINISHED", DIM))?,
    };
    Some(bold(format!("{word}{gap}"), color))
}

fn outcome(scene: &Scene, episode: &Episode, is_last: bool) -> Vec<Span> {
    let verdict = verdict(episode, is_last, "  ");
    let against_par = episode.excess().map(|excess| match excess {
        0 => "at par".to_owned(),
        1.. => format!("{excess} over par"),
        _ => format!("{} under par", -excess),
    });
    let remark = against_par.or_else(|| scene.message.clone());
    verdict.into_iter().chain(remark.map(|text| Span { color: BRIGHT, ..dim(text) })).collect()
}
