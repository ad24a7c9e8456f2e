//! A scene at two columns a cell, between a score line and the keys.

use bitgym::gym::Cell;
use bitgym::gym::scene::Scene;
use bitgym::gym::text::printable;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Clear, Padding, Paragraph, Wrap};

use super::style::Style;

pub(super) struct Page<'a> {
    pub title: String,
    /// The parts of the score line.
    pub readouts: Vec<String>,
    pub scene: Scene,
    pub message: String,
    /// A line above the keys, if it is not empty.
    pub progress_bar: String,
    pub keys: &'a str,
    /// What a language model wrote. Only its end may fit.
    pub reply: Option<&'a str>,
}

const REPLY_ROWS: u16 = 4;

impl Page<'_> {
    pub(super) fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        let wrapped =
            |text: &str| Paragraph::new(text.to_owned()).wrap(Wrap { trim: true }).centered();
        let area = frame.area();
        if area.width < 20 || area.height < 10 {
            return frame.render_widget(wrapped("Window too small. q quits."), area);
        }
        let readouts = &self.readouts;
        // A score line that may wrap always gets two rows, so that the board does not jump.
        let score = Constraint::Length(if 12 * readouts.len() > area.width.into() { 2 } else { 1 });
        let readouts = readouts.join(if readouts.len() > 5 { "  " } else { "   " });
        let lines =
            |text: &str| Constraint::Length(text.len().div_ceil(area.width.into()).min(2) as u16);
        let is_long = area.width < 72 || self.message.chars().count() > area.width.into();
        let (one, text) = (Constraint::Length(1), Constraint::Length(1 + u16::from(is_long)));
        let bar = Constraint::Length((!self.progress_bar.is_empty()).into());
        let words = Constraint::Length(self.reply.map_or(0, |_| REPLY_ROWS));
        let rows = [one, score, Constraint::Fill(1), text, words, bar, lines(self.keys)];
        let [title, score, board, message, reply, bar, keys] = Layout::vertical(rows).areas(area);

        frame.render_widget(Line::from(printable(&self.title)).bold().centered(), title);
        frame.render_widget(wrapped(&readouts), score);
        draw_scene(frame.buffer_mut(), board, &self.scene, style);
        frame.render_widget(wrapped(&self.message).bold(), message);
        // Wrapping at words wastes a little of each row.
        let room = usize::from(reply.height) * usize::from(reply.width) * 3 / 4;
        frame.render_widget(wrapped(&ending(self.reply.unwrap_or_default(), room)), reply);
        frame.render_widget(Line::from(&*self.progress_bar).centered(), bar);
        frame.render_widget(wrapped(self.keys).dim(), keys);
    }
}

/// The last `bytes` of a text, on one line.
fn ending(text: &str, bytes: usize) -> String {
    let start = text.ceil_char_boundary(text.len().saturating_sub(bytes));
    let words = Vec::from_iter(text[start..].split_whitespace()).join(" ");
    format!("{}{}", if start > 0 { "..." } else { "" }, printable(&words))
}

/// A box of text in the middle, in front of what is there.
pub(super) fn dialog(frame: &mut Frame<'_>, title: &str, text: &str) {
    let width = frame.area().width.min(68);
    // Wrapping at words wastes a little of each line.
    let room = usize::from(width.saturating_sub(10).max(1));
    let lines: usize = text.lines().map(|line| line.chars().count().div_ceil(room).max(1)).sum();
    let area =
        frame.area().centered(Constraint::Length(width), Constraint::Length(lines as u16 + 4));
    let block =
        Block::bordered().title(format!(" {title} ").bold()).padding(Padding::symmetric(2, 1));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(text).wrap(Wrap { trim: true }).block(block), area);
}

/// Where a board of `length` cells starts in `room` cells: centred if it fits, else scrolled to
/// keep `focus` in the middle.
fn origin(length: usize, room: usize, focus: usize) -> isize {
    match room.checked_sub(length) {
        Some(spare) => (spare / 2) as isize,
        None => -(focus.saturating_sub(room / 2).min(length - room) as isize),
    }
}

fn draw_scene(buffer: &mut Buffer, area: Rect, scene: &Scene, style: Style) {
    let (columns, rows) = (usize::from(area.width / 2), usize::from(area.height));
    let focus = scene.focus.unwrap_or(Cell::new(0, 0));
    let (left, top) =
        (origin(scene.size.width, columns, focus.x), origin(scene.size.height, rows, focus.y));
    // A sprite with no background colour of its own keeps that of the sprite below it.
    let mut papers = vec![scene.background; scene.size.area()];
    for sprite in &scene.sprites {
        let x = sprite.cell.x.checked_add_signed(left).filter(|&x| x < columns);
        let y = sprite.cell.y.checked_add_signed(top).filter(|&y| y < rows);
        let Some((x, y)) = x.zip(y) else { continue };
        let paper = &mut papers[sprite.cell.y * scene.size.width + sprite.cell.x];
        *paper = sprite.look.paper.unwrap_or(*paper);
        let emoji = sprite.look.emoji.filter(|_| style.emoji && sprite.label.is_none());
        let ink = style.ink_on(sprite.look.ink, *paper);
        let text = emoji.map_or_else(|| sprite.text(), str::to_owned);
        buffer.set_string(area.x + 2 * x as u16, area.y + y as u16, text, ink);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_board_is_centred_or_follows_the_player() {
        assert_eq!(origin(8, 20, 3), 6);
        assert_eq!([0, 10, 16, 31].map(|focus| origin(32, 20, focus)), [0, 0, -6, -12]);
    }
}
