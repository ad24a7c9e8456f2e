//! The menu that `bitgym play` opens with.

use bitgym::gym::Dir;
use bitgym::play::{Language, MenuEntry, MenuMode, Player};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, MouseEvent};
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};

use super::screen::direction;
use super::style::Style;

const WIDTH: u16 = 62;
const HEADER_ROWS: u16 = 3;
/// An entry has rows for the name, the tagline and the modes, and an empty one.
const ENTRY_ROWS: u16 = 4;
const MODES_ROW: u16 = 2;
/// This many entries fit in 24 rows. A longer menu has pages.
const PAGE_ENTRIES: usize = 5;

pub(super) struct Menu {
    entries: Vec<MenuEntry>,
    language: Language,
    selected: usize,
    /// The index of each entry's selected mode.
    modes: Vec<usize>,
}

impl Menu {
    pub(super) fn new(player: &Player) -> Self {
        let entries = MenuEntry::all(player);
        Self { modes: vec![0; entries.len()], entries, language: player.language(), selected: 0 }
    }

    /// Reads the player's progress and language again.
    pub(super) fn refresh(&mut self, player: &Player) {
        (self.entries, self.language) = (MenuEntry::all(player), player.language());
    }

    /// The selected game and mode.
    pub(super) fn selection(&self) -> (&'static str, &'static str) {
        let entry = &self.entries[self.selected];
        (entry.game, entry.modes[self.modes[self.selected]].mode)
    }

    pub(super) fn press(&mut self, key: KeyCode) {
        let (games, modes) = (self.entries.len(), self.entries[self.selected].modes.len());
        let mode = &mut self.modes[self.selected];
        match direction(key) {
            Some(Dir::Up) => self.selected = (self.selected + games - 1) % games,
            Some(Dir::Down) => self.selected = (self.selected + 1) % games,
            Some(Dir::Left) => *mode = (*mode + modes - 1) % modes,
            Some(Dir::Right) => *mode = (*mode + 1) % modes,
            None => {}
        }
    }

    /// Selects the entry and the mode under the mouse. Returns `None` if it is over no entry.
    pub(super) fn point_at(&mut self, event: MouseEvent, whole: Rect) -> Option<()> {
        let area = self.area(whole);
        area.contains(Position::new(event.column, event.row)).then_some(())?;
        let row = event.row.checked_sub(area.y + HEADER_ROWS)?;
        self.selected = self.page().nth((row / ENTRY_ROWS).into())?;
        let mut end = area.x;
        let mode = self.entries[self.selected].modes.iter().position(|mode| {
            end += mode.label.chars().count() as u16 + 3;
            event.column < end
        });
        if let (MODES_ROW, Some(mode)) = (row % ENTRY_ROWS, mode) {
            self.modes[self.selected] = mode;
        }
        Some(())
    }

    /// The indices of the entries that are shown.
    fn page(&self) -> std::ops::Range<usize> {
        let first = self.selected - self.selected % PAGE_ENTRIES;
        first..self.entries.len().min(first + PAGE_ENTRIES)
    }

    fn area(&self, whole: Rect) -> Rect {
        let rows = HEADER_ROWS + ENTRY_ROWS * self.entries.len().min(PAGE_ENTRIES) as u16 + 1;
        whole.centered(Constraint::Length(WIDTH), Constraint::Length(rows))
    }

    pub(super) fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        let mut lines =
            vec![Line::from("b i t g y m").bold().centered(), Line::default(), Line::default()];
        for index in self.page() {
            let (entry, is_selected) = (&self.entries[index], index == self.selected);
            let (mark, color) = (if is_selected { "> " } else { "  " }, style.color(entry.color));
            let name = format!("{mark}{:<30}", entry.game).bold().fg(color);
            let modes =
                entry.modes.iter().enumerate().map(|(mode, MenuMode { label: name, .. })| {
                    match is_selected && mode == self.modes[index] {
                        true => format!(" [{name}]").bold().fg(color),
                        false => format!("  {name} ").dim(),
                    }
                });
            let note = entry.modes[self.modes[index]].note.as_ref().filter(|_| is_selected);
            lines.extend([
                Line::from(vec![name, format!("{:>30}", entry.progress).dim()]),
                Line::from(format!("  {}", note.unwrap_or(&entry.tagline))),
                Line::from_iter(modes),
                Line::default(),
            ]);
        }
        lines.push(Line::from(self.language.text("menu_keys")).dim().centered());
        frame.render_widget(Text::from(lines), self.area(frame.area()));
    }
}
