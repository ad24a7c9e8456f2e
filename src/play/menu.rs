//! The screen that `bitgym play` opens with.

use anyhow::Result;
use bitgym::gym::scene::Color;
use bitgym::gym::{BuiltinLevel, Dir};
use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, MouseEvent, MouseEventKind};
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};

use super::{Order, direction};
use crate::cli::Levels;
use crate::human::Profile;
use crate::terminal::Style;

struct Entry {
    game: &'static str,
    about: &'static str,
    color: Color,
    /// After the built-in levels: an option and its values, each a way to play.
    more: (&'static str, &'static [&'static str]),
}

const ENTRIES: [Entry; 4] = [
    Entry {
        game: "Lava",
        about: "Outrun the lava, one move at a time",
        color: Color::rgb(0xff7a3d),
        more: ("difficulty", &["easy", "medium", "hard"]),
    },
    Entry {
        game: "Blast",
        about: "Place pieces, clear lines, keep the combo alive",
        color: Color::rgb(0xe85cc4),
        more: ("dealer", &["fair", "blind"]),
    },
    Entry {
        game: "Castle",
        about: "Free the prisoners and slip past the guards",
        color: Color::rgb(0xf2c14e),
        more: ("difficulty", &["easy", "medium", "hard", "expert"]),
    },
    Entry {
        game: "Spark",
        about: "One button flips every switch",
        color: Color::rgb(0x4de8ff),
        more: ("mode", &["run"]),
    },
];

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
        let registry = bitgym::registry();
        self.progress = ENTRIES.map(|entry| match registry.task(entry.game) {
            Ok(game) if game.spec().winnable => {
                let levels = game.definition().builtin_levels();
                let stars =
                    |level: &BuiltinLevel| usize::from(profile.stars(game.spec().id, level.name));
                format!("{} of {} stars", levels.iter().map(stars).sum::<usize>(), 3 * levels.len())
            }
            _ => format!("best {}", indicatif::HumanCount(profile.blast.best)),
        });
    }

    fn order(&self) -> Result<Order> {
        let Entry { game, more: (option, values), .. } = ENTRIES[self.chosen];
        let value =
            self.ways[self.chosen].checked_sub(1).map(|way| (option.into(), values[way].into()));
        Order::new(game, value.as_slice(), &Levels { places: Vec::new() }, None)
    }

    pub(super) fn press(&mut self, key: KeyCode) -> Option<Result<Order>> {
        let (ways, way) = (ENTRIES[self.chosen].more.1.len() + 1, &mut self.ways[self.chosen]);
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
        matches!(event.kind, MouseEventKind::Up(_)).then(|| self.order())
    }

    fn area(whole: Rect) -> Rect {
        whole.centered(Constraint::Length(62), Constraint::Length(TOP + 4 * EACH + 1))
    }

    pub(super) fn draw(&self, frame: &mut Frame<'_>, style: Style) {
        let mut lines =
            vec![Line::from("b i t g y m").bold().centered(), Line::default(), Line::default()];
        for (i, Entry { game, about, color, more }) in ENTRIES.into_iter().enumerate() {
            let (mark, color) = (if i == self.chosen { "> " } else { "  " }, style.color(color));
            let progress = format!("{:>52}", self.progress[i]);
            lines.push(Line::from(vec![
                format!("{mark}{game:<8}").bold().fg(color),
                progress.dim(),
            ]));
            lines.push(Line::from(format!("  {about}")));
            let first = if game == "Blast" { "classic" } else { "campaign" };
            let ways =
                [first].into_iter().chain(more.1.iter().copied()).enumerate().map(|(way, name)| {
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
