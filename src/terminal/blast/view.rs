//! Blast's screen. Each kind of cell has characters of its own, so it needs no colour.

use std::time::Duration;

use bitgym::Rng;
use bitgym::gym::scene::Color;
use bitgym::play::blast::{Blocks, ReviveOffer, WORLDS, full_lines};
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::style::{Style as Ink, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, Clear, Paragraph};

use super::state::{BlastScreen, Dialog};
use crate::terminal::page::dialog;
use crate::terminal::style::Style;

/// The columns and rows of a cell of the board.
const CELL: [u16; 2] = [4, 2];
const SHARDS_TIME: Duration = Duration::from_millis(350);
const BANNER_TIME: Duration = Duration::from_millis(1800);
/// The lines that a piece would clear blink with this half period.
const BLINK_MILLIS: u128 = 300;

/// The background at each intensity.
const BACKGROUNDS: [u32; 4] = [0x0b0d1a, 0x1c1226, 0x2e1018, 0x33260a];
const EMPTY_CELLS: [Color; 2] = [Color::rgb(0x1d2138), Color::rgb(0x262b47)];
const NIGHT: Color = Color::rgb(0x0b0d1a);
const GREY: Color = Color::rgb(0x7b819c);
const WHITE: Color = Color::rgb(0xffffff);
const GOLD: Color = Color::rgb(0xffd24a);
const SAFE: Color = Color::rgb(0x4fe08a);

/// Where the parts of the screen are.
pub(super) struct Areas {
    whole: Rect,
    pub title: Rect,
    board: Rect,
    pub slots: [Rect; 3],
}

impl Areas {
    /// `None` in a window that is too small.
    pub(super) fn new(area: Rect) -> Option<Self> {
        let whole = area.centered(Constraint::Length(78), Constraint::Length(23));
        let at = |x, y, width, height| Rect::new(whole.x + x, whole.y + y, width, height);
        (whole.width == 78 && whole.height == 23).then(|| Self {
            whole,
            title: at(0, 0, 78, 1),
            board: at(23, 3, 8 * CELL[0], 8 * CELL[1]),
            slots: [0, 1, 2].map(|slot| at(58, 2 + 6 * slot, 20, 6)),
        })
    }

    pub(super) fn cell_at(&self, at: Position) -> Option<[usize; 2]> {
        let board = Some(self.board).filter(|board| board.contains(at))?;
        Some([(at.x - board.x) / CELL[0], (at.y - board.y) / CELL[1]].map(usize::from))
    }

    fn row(&self, y: u16) -> Rect {
        Rect { y: self.whole.y + y, height: 1, ..self.whole }
    }
}

pub(super) fn draw(blast: &BlastScreen, frame: &mut Frame<'_>, style: Style) {
    let Some(areas) = Areas::new(frame.area()) else {
        return frame.render_widget("Blast needs 78x23. q quits.", frame.area());
    };
    let (game, language, world) = (&blast.game, blast.game.session.language(), blast.game.world());
    let [first, second] = world.colors().map(|color| style.color(color));
    background(blast, frame.buffer_mut(), &areas, style);
    let stage = language.format("stage", &[("stage", &(world.stage + 1))]);
    let title = Line::from(vec![world.name().bold().fg(first), format!("  {stage}").fg(second)]);
    frame.render_widget(title.centered(), areas.title);
    let rim = areas.board.outer(ratatui::layout::Margin::new(1, 1));
    frame.render_widget(Block::bordered().fg(second), rim);
    board(blast, frame.buffer_mut(), &areas, style);
    tray(blast, frame.buffer_mut(), &areas, style);
    let panel = Rect::new(areas.whole.x + 3, areas.board.y, 18, 16);
    frame.render_widget(score_panel(blast, style), panel);

    if let Some(effects) = blast.effects_within(BANNER_TIME) {
        let banner =
            effects.banner.map(|banner| format!(" {} ", language.text(banner)).bold().reversed());
        let points =
            (effects.cleared != 0).then(|| format!(" +{}", language.number(effects.points)).bold());
        let line = Line::from_iter(banner.into_iter().chain(points));
        frame.render_widget(line.fg(style.color(GOLD)).centered(), areas.row(1));
    }
    let messages = [
        (game.session.bot().is_some(), "bot"),
        (blast.refused, "no_fit"),
        (game.hint().is_some(), "hint"),
        (game.tutorial_move().is_some(), "opening"),
    ];
    let message =
        messages.into_iter().find_map(|(applies, key)| applies.then(|| language.text(key)));
    let (message, note) = match game.session.warning() {
        Some(warning) => (warning, language.text("press_again")),
        None => (message.unwrap_or_default(), game.session.help_note().unwrap_or_default()),
    };
    frame.render_widget(Line::from(message).bold().centered(), areas.row(20));
    frame.render_widget(Line::from(note).centered(), areas.row(21));
    frame.render_widget(Line::from(language.text("keys")).dim().centered(), areas.row(22));
    dialogs(blast, frame, style);
}

/// Scatters the world's motif around the edges of the screen, more of it with each stage.
fn background(blast: &BlastScreen, buffer: &mut Buffer, areas: &Areas, style: Style) {
    let (world, area) = (blast.game.world(), buffer.area);
    let background = Color::rgb(BACKGROUNDS[blast.game.view.intensity()]);
    buffer.set_style(area, style.ink_on(WHITE, background));
    let content = Rect::new(areas.whole.x + 2, areas.board.y, 75, 16);
    let mut rng = Rng::new(world.index as u64);
    for at in area.positions() {
        let (roll, is_text) =
            (rng.below(100), [0, 1, 20, 21, 22].iter().any(|&y| areas.row(y).y == at.y));
        if roll < 4 + 4 * world.stage as usize && !is_text && !content.contains(at) {
            buffer[at]
                .set_char(WORLDS[world.index].motif)
                .set_fg(style.color(world.colors()[roll % 2]));
        }
    }
}

fn board(blast: &BlastScreen, buffer: &mut Buffer, areas: &Areas, style: Style) {
    let (view, [first, second]) = (&blast.game.view, blast.game.world().colors());
    let corner = 8 * blast.corner[1] + blast.corner[0];
    let piece = if blast.is_placing() { view.tray[blast.slot] } else { Blocks::default() };
    let (ghost, fits) = (piece.cells << corner, view.fits[blast.slot] >> corner & 1 != 0);
    let is_lit = fits && (blast.opened.elapsed().as_millis() / BLINK_MILLIS).is_multiple_of(2);
    let pulsing = if is_lit { full_lines(view.board.cells | ghost) } else { 0 };
    let shards = blast.effects_within(SHARDS_TIME).map_or(0, |effects| effects.cleared);
    for index in 0..64 {
        let (has, empty) =
            (|cells: u64| cells >> index & 1 != 0, EMPTY_CELLS[(index + index / 8) % 2]);
        let (rows, ink, paper) = match (has(ghost), has(view.board.cells)) {
            (true, true) => (["\\  /", "/  \\"], WHITE, GREY),
            (true, false) if fits => (["::::", "::::"], NIGHT, second),
            (true, false) => (["::::", "::::"], second, empty),
            (_, true) if has(pulsing) => (["====", "===="], NIGHT, WHITE),
            (_, true) => (["[  ]", "[__]"], NIGHT, first),
            _ if has(shards) => (["* . ", " ' *"], first, empty),
            _ => (["    ", " .  "], GREY, empty),
        };
        let is_jewel = has(view.board.jewels | piece.jewels << corner);
        let x = areas.board.x + CELL[0] * (index % 8) as u16;
        let y = areas.board.y + CELL[1] * (index / 8) as u16;
        for (row, y) in rows.into_iter().zip(y..) {
            buffer.set_string(x, y, row, style.ink_on(ink, paper));
        }
        if is_jewel {
            buffer.set_string(x + 1, y, "<>", style.ink_on(GOLD, NIGHT).bold());
        }
    }
}

fn tray(blast: &BlastScreen, buffer: &mut Buffer, areas: &Areas, style: Style) {
    let (view, [first, second]) = (&blast.game.view, blast.game.world().colors());
    for (slot, (piece, area)) in
        view.tray.into_iter().zip(areas.slots).enumerate().filter(|(_, (p, _))| p.cells != 0)
    {
        let (mark, color) = if slot == blast.slot { ('>', second) } else { (' ', first) };
        let (block, color) = if view.fits[slot] == 0 { ("><", GREY) } else { ("[]", color) };
        buffer.set_string(area.x, area.y + 1, format!("{mark}{}", slot + 1), Ink::new().bold());
        for index in (0..64).filter(|index| piece.cells >> index & 1 != 0) {
            let (text, ink, paper) = if piece.jewels >> index & 1 != 0 {
                ("<>", GOLD, NIGHT)
            } else {
                (block, NIGHT, color)
            };
            let at = Position::new(area.x + 3 + 2 * (index % 8), area.y + 1 + index / 8);
            buffer.set_string(at.x, at.y, text, style.ink_on(ink, paper));
        }
    }
}

fn score_panel(blast: &BlastScreen, style: Style) -> Text<'static> {
    let (game, view, language) = (&blast.game, &blast.game.view, blast.game.session.language());
    let numbers = [
        ("score", view.score),
        ("best", game.records.best),
        ("level", view.level),
        ("revives", view.revives),
        ("combo", view.combo),
    ];
    let lines = numbers.into_iter().flat_map(|(key, number)| {
        let name = Line::from(language.text(key)).dim();
        [Line::default(), name, Line::from(language.number(number)).bold()]
    });
    // One dot for each piece that is left in this round, and so can still keep the combo.
    let dots = Line::from(format!("{:.<3}", "o".repeat(view.pieces_left())));
    let dots = match view.is_combo_safe {
        true => Line::from(format!("{dots} {}", language.text("combo_safe"))).fg(style.color(SAFE)),
        false => dots,
    };
    Text::from_iter(lines.skip(1).chain([dots]))
}

fn dialogs(blast: &BlastScreen, frame: &mut Frame<'_>, style: Style) {
    let (game, view, language) = (&blast.game, &blast.game.view, blast.game.session.language());
    let (title, question) = match (blast.dialog, view.offer) {
        (Some(Dialog::Gallery(world)), _) => return gallery(blast, world, frame, style),
        (Some(Dialog::NewGame), _) => ("new_title", "new"),
        _ if game.session.is_over() => {
            return dialog(frame, language.text("over"), &summary(blast));
        }
        _ if game.session.bot().is_some() => return,
        (_, Some(ReviveOffer::Revive)) => ("revive_title", "revive"),
        (_, Some(ReviveOffer::Combo)) => ("save_title", "save"),
        _ => return,
    };
    let question = language.format(question, &[("revives", &view.revives), ("combo", &view.combo)]);
    let keys = language.text(if blast.dialog.is_some() { "yes_no" } else { "y_or_n" });
    dialog(frame, language.text(title), &format!("{question}\n\n{keys}"));
}

fn summary(blast: &BlastScreen) -> String {
    let (game, view, language, totals) =
        (&blast.game, &blast.game.view, blast.game.session.language(), blast.game.statistics);
    let short = game.records.best.checked_sub(view.score).filter(|_| view.score > 0);
    let lines = [
        format!("{} {}", language.text("score"), language.number(view.score)),
        language.format(
            "statistics",
            &[
                ("pieces", &totals.pieces),
                ("lines", &totals.lines),
                ("combo", &totals.best_combo),
                ("clears", &view.all_clears),
            ],
        ),
        String::new(),
        match short {
            Some(0) => language.text("record").into(),
            Some(points) => language.format("to_record", &[("points", &language.number(points))]),
            None => String::new(),
        },
        language.format("to_world", &[("lines", &game.world().lines_to_next)]),
        language.format("to_level", &[("points", &language.number(view.points_to_next_level()))]),
        String::new(),
        language.text("again").into(),
    ];
    lines.join("\n")
}

fn gallery(blast: &BlastScreen, selected: usize, frame: &mut Frame<'_>, style: Style) {
    let (records, language) = (&blast.game.records, blast.game.session.language());
    let lines = WORLDS.iter().enumerate().map(|(index, world)| {
        let [first, second] =
            world.colors.map(|color| world.motif.to_string().repeat(3).fg(style.color(color)));
        let marks = [(index == selected, " > "), (index == records.opening, " * ")]
            .map(|(is, mark)| if is { mark } else { "   " });
        let name = format!(" {:<17}{}", world.name, marks[1]);
        let name = match records.lines_to_unlock(index) {
            Some(lines) => (name + &language.format("locked", &[("lines", &lines)])).dim(),
            None => name.bold(),
        };
        Line::from(vec![marks[0].into(), first, second, name])
    });
    let area =
        frame.area().centered(Constraint::Length(64), Constraint::Length(WORLDS.len() as u16 + 2));
    let [worlds, unit] = ["worlds", "lines"].map(|key| language.text(key));
    let title = format!(" {worlds} ({unit} {}) ", language.number(records.lines));
    let block =
        Block::bordered().title(title).title_bottom(format!(" {} ", language.text("pick_world")));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(Text::from_iter(lines)).block(block), area);
}
