//! The screen: a scene at two columns a cell, between a score line and the keys.

use std::env;

use bitgym::gym::Cell;
use bitgym::gym::scene::{self, Scene};
use bitgym::gym::text::printable;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style as Ink, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Wrap};

use super::Controls;
use super::session::Session;

/// What the terminal can show.
#[derive(Clone, Copy)]
pub(super) struct Style {
    emoji: bool,
    color: bool,
    true_color: bool,
}

impl Style {
    pub(super) fn detect(plain: bool) -> Self {
        let var = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(var).unwrap_or_default();
        let unicode = locale.to_lowercase().replace('-', "").contains("utf8");
        Self {
            emoji: !plain && unicode && var("TERM").as_deref() != Some("linux"),
            color: var("NO_COLOR").is_none(),
            true_color: matches!(var("COLORTERM").as_deref(), Some("truecolor" | "24bit")),
        }
    }

    fn color(self, scene::Color([r, g, b, _]): scene::Color) -> Color {
        match (self.color, self.true_color) {
            (false, _) => Color::Reset,
            (_, true) => Color::Rgb(r, g, b),
            _ => Color::Indexed(nearest_of_256([r, g, b])),
        }
    }
}

/// The nearest of the 240 fixed colours of a 256-colour terminal: a 6×6×6 cube, then greys.
fn nearest_of_256(rgb: [u8; 3]) -> u8 {
    let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
    let value = |index: u8| match index.checked_sub(232) {
        Some(grey) => [8 + 10 * grey; 3],
        None => [(index - 16) / 36, (index - 16) / 6 % 6, (index - 16) % 6].map(level),
    };
    let distance = |&index: &u8| -> u32 {
        value(index).into_iter().zip(rgb).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum()
    };
    (16..=255).min_by_key(distance).unwrap_or_default()
}

pub(super) fn draw(
    frame: &mut Frame<'_>,
    session: &Session,
    controls: &dyn Controls,
    style: Style,
) {
    let (env, area) = (session.env(), frame.area());
    let (scene, task, episode) = (env.scene(), env.task(), env.episode());
    let wrapped = |text: String| Paragraph::new(text).wrap(Wrap { trim: true }).centered();
    if area.width < 20 || area.height < 10 {
        return frame.render_widget(wrapped("Window too small. q quits.".into()), area);
    }
    let (line, text) =
        (Constraint::Length(1), Constraint::Length(if area.width < 72 { 2 } else { 1 }));
    let [title, score, board, remark, keys] =
        Layout::vertical([line, Constraint::Length(2), Constraint::Fill(1), text, text])
            .areas(area);

    let (game, level) = (task.spec().name(), printable(session.level_name()));
    let heading = format!("{game}: {level} ({} of {})", episode.level + 1, task.num_levels());
    let mut readouts = vec![("moves", episode.length.to_string())];
    readouts.extend(session.par().map(|par| ("par", par.to_string())));
    readouts.extend(scene.readouts.iter().cloned());
    let readouts: Vec<_> = readouts.iter().map(|(name, value)| format!("{name} {value}")).collect();

    frame.render_widget(Line::from(heading).bold().centered(), title);
    frame.render_widget(wrapped(readouts.join("   ")), score);
    draw_scene(frame.buffer_mut(), board, &scene, style);
    frame.render_widget(wrapped(controls.remark(session).unwrap_or_default()).bold(), remark);
    frame.render_widget(wrapped(controls.keys().into()).dim(), keys);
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
    // A sprite with no paper of its own keeps that of the one below it.
    let mut papers = vec![scene.background; scene.size.area()];
    for sprite in &scene.sprites {
        let x = sprite.cell.x.checked_add_signed(left).filter(|&x| x < columns);
        let y = sprite.cell.y.checked_add_signed(top).filter(|&y| y < rows);
        let Some((x, y)) = x.zip(y) else { continue };
        let paper = &mut papers[sprite.cell.y * scene.size.width + sprite.cell.x];
        *paper = sprite.look.paper.unwrap_or(*paper);
        let emoji = sprite.look.emoji.filter(|_| style.emoji && sprite.label.is_none());
        let ink = Ink::new().fg(style.color(sprite.look.ink)).bg(style.color(*paper));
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

    #[test]
    fn colours_map_to_the_fixed_palette() {
        assert_eq!([[255, 0, 0], [0, 0, 0], [0x30; 3]].map(nearest_of_256), [196, 16, 236]);
    }
}
