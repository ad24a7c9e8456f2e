//! The screen that `bitgym play` opens with.

use anyhow::Result;
use bitgym::gym::Dir;
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, MouseEvent, MouseEventKind};
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};

use super::direction;
use crate::human::{ENTRIES, Entry, Order, Profile};
use crate::terminal::Style;

/// The lines above the first entry, and those of each.
const TOP: u16 = 3;
const EACH: u16 = 4;

pub(super) struct Menu {
    chosen: usize,
    /// For each entry: which way to play it, and how far the person has got.
    ways: [usize; 4],
    progress: [String; 4],
}

impl Menu {
    pub(super) const HELP: &str = "up, down: choose a game\nleft, right: choose its levels\nEnter, or a click: play\n\nIn a game, ? shows its rules and keys, m comes back here, and q quits.";

    pub(super) fn new(profile: &Profile) -> Self {
        let mut menu = Self { chosen: 0, ways: [0; 4], progress: Default::default() };
        menu.refresh(profile);
        menu
    }

    pub(super) fn refresh(&mut self, profile: &Profile) {
        self.progress = ENTRIES.map(|entry| entry.progress(profile));
    }

    fn order(&self) -> Result<Order> {
        let entry = &ENTRIES[self.chosen];
        entry.order(entry.ways()[self.ways[self.chosen]])
    }

    pub(super) fn press(&mut self, key: KeyCode) -> Option<Result<Order>> {
        let (ways, way) = (ENTRIES[self.chosen].ways().len(), &mut self.ways[self.chosen]);
        match (direction(key), key) {
            (Some(Dir::Up), _) => self.chosen = (self.chosen + ENTRIES.len() - 1) % ENTRIES.len(),
            (Some(Dir::Down), _) => self.chosen = (self.chosen + 1) % ENTRIES.len(),
            (Some(Dir::Left), _) => *way = (*way + ways - 1) % ways,
            (Some(Dir::Right), _) => *way = (*way + 1) % ways,
            (_, KeyCode::Enter | KeyCode::Char(' ')) => return Some(self.order()),
            _ => {}
        }
        None
    }

    pub(super) fn point(&mut self, event: MouseEvent, area: Rect) -> Option<Result<Order>> {
        let area = Some(Self::area(area))
            .filter(|area| area.contains(Position::new(event.column, event.row)))?;
        self.chosen = Some(usize::from(event.row.checked_sub(area.y + TOP)? / EACH))
            .filter(|&i| i < ENTRIES.len())?;
        let mut end = area.x;
        let way = ENTRIES[self.chosen].ways().iter().position(|name| {
            end += name.len() as u16 + 3;
            event.column < end
        });
        if let (2, Some(way)) = ((event.row - area.y - TOP) % EACH, way) {
            self.ways[self.chosen] = way;
        }
        matches!(event.kind, MouseEventKind::Up(_)).then(|| self.order())
    }

    fn area(whole: Rect) -> Rect {
        whole.centered(Constraint::Length(62), Constraint::Length(TOP + 4 * EACH + 1))
    }

    pub(super) fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        let mut lines =
            vec![Line::from("b i t g y m").bold().centered(), Line::default(), Line::default()];
        for (i, entry @ Entry { game, about, color, .. }) in ENTRIES.into_iter().enumerate() {
            let (mark, color) = (if i == self.chosen { "> " } else { "  " }, style.color(color));
            let progress = format!("{:>52}", self.progress[i]);
            lines.push(Line::from(vec![
                format!("{mark}{game:<8}").bold().fg(color),
                progress.dim(),
            ]));
            lines.push(Line::from(format!("  {about}")));
            let ways = entry.ways().into_iter().enumerate().map(|(way, name)| {
                match way == self.ways[i] && i == self.chosen {
                    true => format!(" [{name}]").bold().fg(color),
                    false => format!("  {name} ").dim(),
                }
            });
            lines.extend([Line::from_iter(ways), Line::default()]);
        }
        lines.push(Line::from("arrows choose   Enter play   ? help   q quit").dim().centered());
        frame.render_widget(Text::from(lines), Self::area(frame.area()));
    }
}
