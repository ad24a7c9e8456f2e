//! Blast's screen. Each kind of cell has characters of its own, so it needs no colour.

use std::time::Duration;

use bitgym::Rng;
use bitgym::gym::scene::Color;
use indicatif::HumanCount;
use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Position, Rect};
use ratatui::style::{Style as Ink, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, Clear, Paragraph};

use super::{Blast, Dialog};
use crate::human::blast::{Blocks, Offer, WORLDS, full_lines};
use crate::terminal::{Style, dialog};

/// The columns and rows of a cell of the board.
const CELL: [u16; 2] = [4, 2];
const SHATTER: Duration = Duration::from_millis(350);
const PRAISE: Duration = Duration::from_millis(1800);
const PULSE: u128 = 300;

/// The sky in each mood.
const SKIES: [u32; 4] = [0x0b0d1a, 0x1c1226, 0x2e1018, 0x33260a];
const WELLS: [Color; 2] = [Color::rgb(0x1d2138), Color::rgb(0x262b47)];
const NIGHT: Color = Color::rgb(0x0b0d1a);
const GREY: Color = Color::rgb(0x7b819c);
const WHITE: Color = Color::rgb(0xffffff);
const GOLD: Color = Color::rgb(0xffd24a);
const SAFE: Color = Color::rgb(0x4fe08a);

/// Where things are.
pub(super) struct Plan {
    whole: Rect,
    pub title: Rect,
    board: Rect,
    pub slots: [Rect; 3],
}

impl Plan {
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

pub(super) fn draw(blast: &Blast, frame: &mut Frame<'_>, style: Style) {
    let Some(plan) = Plan::new(frame.area()) else {
        return frame.render_widget("Blast needs 78x23. q quits.", frame.area());
    };
    let (game, words, place) = (&blast.game, blast.language, blast.game.place());
    let [first, second] = place.colors().map(|color| style.color(color));
    sky(blast, frame.buffer_mut(), &plan, style);
    let stage = words.say("stage", &[("stage", &(place.stage + 1))]);
    let title = Line::from(vec![place.name().bold().fg(first), format!("  {stage}").fg(second)]);
    frame.render_widget(title.centered(), plan.title);
    let rim = plan.board.outer(ratatui::layout::Margin::new(1, 1));
    frame.render_widget(Block::bordered().fg(second), rim);
    board(blast, frame.buffer_mut(), &plan, style);
    tray(blast, frame.buffer_mut(), &plan, style);
    frame.render_widget(figures(blast, style), Rect::new(plan.whole.x + 3, plan.board.y, 18, 16));

    if let Some((effects, _)) = blast.effects.filter(|(_, made)| made.elapsed() < PRAISE) {
        let banner =
            effects.banner.map(|banner| format!(" {} ", words.word(banner)).bold().reversed());
        let points =
            (effects.cleared != 0).then(|| format!(" +{}", HumanCount(effects.points)).bold());
        frame.render_widget(
            Line::from_iter(banner.into_iter().chain(points)).fg(style.color(GOLD)).centered(),
            plan.row(1),
        );
    }
    let remarks = [
        (game.session.has_bot(), "bot"),
        (blast.refused, "no_fit"),
        (game.is_opening(), "opening"),
    ];
    let remark = remarks.into_iter().find_map(|(applies, key)| applies.then(|| words.word(key)));
    frame.render_widget(Line::from(remark.unwrap_or_default()).bold().centered(), plan.row(20));
    frame.render_widget(Line::from(words.word("keys")).dim().centered(), plan.row(22));
    dialogs(blast, frame, style);
}

/// The world's motif, more of it with each stage, around the edges of the screen.
fn sky(blast: &Blast, buffer: &mut Buffer, plan: &Plan, style: Style) {
    let (place, area) = (blast.game.place(), buffer.area);
    let sky = Color::rgb(SKIES[blast.game.table.mood()]);
    buffer.set_style(area, Ink::new().bg(style.color(sky)).fg(style.color(WHITE)));
    let words = Rect::new(plan.whole.x + 2, plan.board.y, 75, 16);
    let mut rng = Rng::new(place.world as u64);
    for at in area.positions() {
        let (luck, is_text) =
            (rng.below(100), [0, 1, 20, 22].iter().any(|&y| plan.row(y).y == at.y));
        if luck < 4 + 4 * place.stage as usize && !is_text && !words.contains(at) {
            buffer[at]
                .set_char(WORLDS[place.world].motif)
                .set_fg(style.color(place.colors()[luck % 2]));
        }
    }
}

fn board(blast: &Blast, buffer: &mut Buffer, plan: &Plan, style: Style) {
    let (table, [first, second]) = (&blast.game.table, blast.game.place().colors());
    let corner = 8 * blast.corner[1] + blast.corner[0];
    let is_held = !blast.game.session.has_bot() && !blast.game.is_over() && table.offer.is_none();
    let piece = if is_held { table.tray[blast.slot] } else { Blocks::default() };
    let (ghost, fits) = (piece.cells << corner, table.fits[blast.slot] >> corner & 1 != 0);
    let is_lit = fits && (blast.began.elapsed().as_millis() / PULSE).is_multiple_of(2);
    let pulsing = if is_lit { full_lines(table.board.cells | ghost) } else { 0 };
    let shards =
        blast.effects.filter(|(_, made)| made.elapsed() < SHATTER).map_or(0, |(e, _)| e.cleared);
    for index in 0..64 {
        let (has, well) = (|cells: u64| cells >> index & 1 != 0, WELLS[(index + index / 8) % 2]);
        let (rows, ink, paper) = match (has(ghost), has(table.board.cells)) {
            (true, true) => (["\\  /", "/  \\"], WHITE, GREY),
            (true, false) if fits => (["::::", "::::"], NIGHT, second),
            (true, false) => (["::::", "::::"], second, well),
            (_, true) if has(pulsing) => (["====", "===="], NIGHT, WHITE),
            (_, true) => (["[  ]", "[__]"], NIGHT, first),
            _ if has(shards) => (["* . ", " ' *"], first, well),
            _ => (["    ", " .  "], GREY, well),
        };
        let is_jewel = has(table.board.jewels | piece.jewels << corner);
        let [x, y] = [
            plan.board.x + CELL[0] * (index % 8) as u16,
            plan.board.y + CELL[1] * (index / 8) as u16,
        ];
        for (row, y) in rows.into_iter().zip(y..) {
            buffer.set_string(x, y, row, Ink::new().fg(style.color(ink)).bg(style.color(paper)));
        }
        if is_jewel {
            buffer.set_string(
                x + 1,
                y,
                "<>",
                Ink::new().bold().fg(style.color(GOLD)).bg(style.color(NIGHT)),
            );
        }
    }
}

fn tray(blast: &Blast, buffer: &mut Buffer, plan: &Plan, style: Style) {
    let (table, [first, second]) = (&blast.game.table, blast.game.place().colors());
    for (slot, (piece, area)) in
        table.tray.into_iter().zip(plan.slots).enumerate().filter(|(_, (p, _))| p.cells != 0)
    {
        let (mark, color) = if slot == blast.slot { ('>', second) } else { (' ', first) };
        let (block, color) = if table.fits[slot] == 0 { ("><", GREY) } else { ("[]", color) };
        buffer.set_string(area.x, area.y + 1, format!("{mark}{}", slot + 1), Ink::new().bold());
        for index in (0..64).filter(|index| piece.cells >> index & 1 != 0) {
            let (text, ink, paper) = if piece.jewels >> index & 1 != 0 {
                ("<>", GOLD, NIGHT)
            } else {
                (block, NIGHT, color)
            };
            let at = Position::new(area.x + 3 + 2 * (index % 8), area.y + 1 + index / 8);
            buffer.set_string(
                at.x,
                at.y,
                text,
                Ink::new().fg(style.color(ink)).bg(style.color(paper)),
            );
        }
    }
}

fn figures(blast: &Blast, style: Style) -> Text<'static> {
    let (game, table, words) = (&blast.game, &blast.game.table, blast.language);
    let numbers = [
        ("score", table.score),
        ("best", game.records.best),
        ("level", table.level),
        ("revives", table.revives),
        ("combo", table.combo),
    ];
    let lines = numbers.into_iter().flat_map(|(key, number)| {
        [
            Line::default(),
            Line::from(words.word(key)).dim(),
            Line::from(HumanCount(number).to_string()).bold(),
        ]
    });
    // A pip for each placement that is left in which to keep the combo.
    let pips = Line::from(format!("{:.<3}", "o".repeat(table.pieces_left())));
    let pips = match table.is_safe {
        true => Line::from(format!("{pips} {}", words.word("combo_safe"))).fg(style.color(SAFE)),
        false => pips,
    };
    Text::from_iter(lines.skip(1).chain([pips]))
}

fn dialogs(blast: &Blast, frame: &mut Frame<'_>, style: Style) {
    let (game, table, words) = (&blast.game, &blast.game.table, blast.language);
    let (title, question) = match (blast.dialog, table.offer) {
        (Some(Dialog::Gallery(world)), _) => return gallery(blast, world, frame, style),
        (Some(Dialog::NewGame), _) => ("new_title", "new"),
        _ if game.is_over() => return dialog(frame, words.word("over"), &summary(blast)),
        _ if game.session.has_bot() => return,
        (_, Some(Offer::Revive)) => ("revive_title", "revive"),
        (_, Some(Offer::Combo)) => ("save_title", "save"),
        _ => return,
    };
    let question = words.say(question, &[("revives", &table.revives), ("combo", &table.combo)]);
    dialog(frame, words.word(title), &format!("{question}\n\n{}", words.word("yes_no")));
}

fn summary(blast: &Blast) -> String {
    let (game, table, words, all) =
        (&blast.game, &blast.game.table, blast.language, blast.game.statistics);
    let short = game.records.best.checked_sub(table.score).filter(|_| table.score > 0);
    let lines = [
        format!("{} {}", words.word("score"), HumanCount(table.score)),
        words.say(
            "statistics",
            &[
                ("pieces", &all.pieces),
                ("lines", &all.lines),
                ("combo", &all.best_combo),
                ("clears", &table.all_clears),
            ],
        ),
        String::new(),
        match short {
            Some(0) => words.word("record").into(),
            Some(points) => words.say("to_record", &[("points", &HumanCount(points))]),
            None => String::new(),
        },
        words.say("to_world", &[("lines", &game.place().lines_to_next)]),
        words.say("to_level", &[("points", &HumanCount(table.points_to_next_level()))]),
        String::new(),
        words.word("again").into(),
    ];
    lines.join("\n")
}

fn gallery(blast: &Blast, pointed: usize, frame: &mut Frame<'_>, style: Style) {
    let (records, words) = (&blast.game.records, blast.language);
    let lines = WORLDS.iter().enumerate().map(|(index, world)| {
        let [first, second] =
            world.colors.map(|color| world.motif.to_string().repeat(3).fg(style.color(color)));
        let marks = [(index == pointed, " > "), (index == records.opening, " * ")]
            .map(|(is, mark)| if is { mark } else { "   " });
        let name = format!(" {:<17}{}", world.name, marks[1]);
        let name = match records.lock_of(index) {
            Some(lines) => (name + &words.say("locked", &[("lines", &lines)])).dim(),
            None => name.bold(),
        };
        Line::from(vec![marks[0].into(), first, second, name])
    });
    let area =
        frame.area().centered(Constraint::Length(64), Constraint::Length(WORLDS.len() as u16 + 2));
    let title = format!(
        " {} ({} {}) ",
        words.word("worlds"),
        words.word("lines"),
        HumanCount(records.lines)
    );
    let block =
        Block::bordered().title(title).title_bottom(format!(" {} ", words.word("pick_world")));
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(Text::from_iter(lines)).block(block), area);
}
