//! The words of praise for a move.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const COOLDOWN: Duration = Duration::from_millis(6500);
const PERSONAL_BEST: &str = "personal_best";

/// What a placement did.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Feat {
    pub rows: usize,
    pub columns: usize,
    pub emptied: bool,
    /// After the clear, if there was one.
    pub combo: u64,
    pub is_third: bool,
    /// The lines of the round's earlier pieces.
    pub earlier_lines: usize,
    /// The rounds in a row with a clear, this one included.
    pub streak: u64,
    pub equals_solver: bool,
    pub beats_record: bool,
    /// The legal placements before it and after it.
    pub moves: [usize; 2],
}

impl Feat {
    /// Each by its key among the words, in the order of their rank.
    fn banners(&self) -> impl Iterator<Item = &'static str> {
        let (lines, [before, after]) = (self.rows + self.columns, self.moves);
        let clears = lines > 0;
        let all = [
            ("perfect_round", self.is_third && self.emptied),
            ("clean_sweep", self.emptied),
            ("brilliant", self.is_third && self.equals_solver),
            ("close_one", clears && before == 1),
            (PERSONAL_BEST, self.beats_record),
            ("blockbuster", lines >= 4),
            ("legendary", clears && self.combo == 10),
            ("unstoppable", clears && self.combo == 5),
            ("on_fire", clears && self.combo == 3),
            ("finish", self.is_third && lines >= 2 && self.earlier_lines == 0),
            ("in_the_zone", self.is_third && self.streak > 0 && self.streak.is_multiple_of(5)),
            ("cross_strike", self.rows > 0 && self.columns > 0),
            ("triple_hit", lines == 3),
            ("room", clears && before <= 3 && after >= 12),
        ];
        all.into_iter().filter_map(|(banner, is_earned)| is_earned.then_some(banner))
    }
}

/// When each banner was last shown in this game.
#[derive(Default)]
pub(super) struct Herald(BTreeMap<&'static str, Instant>);

impl Herald {
    /// The first banner that a move earns and that may be shown again.
    pub(super) fn announce(&mut self, feat: &Feat, now: Instant) -> Option<&'static str> {
        let banner = feat.banners().find(|banner| {
            self.0
                .get(banner)
                .is_none_or(|&shown| *banner != PERSONAL_BEST && now - shown >= COOLDOWN)
        })?;
        self.0.insert(banner, now);
        Some(banner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::human::Language;

    #[test]
    fn each_banner_has_a_move_that_earns_it_and_a_near_one_that_does_not() {
        let one = Feat { rows: 1, combo: 1, moves: [9, 9], ..Feat::default() };
        let third = Feat { is_third: true, ..one };
        let cases = [
            ("perfect_round", Feat { emptied: true, ..third }, Feat { emptied: true, ..one }),
            ("clean_sweep", Feat { emptied: true, ..one }, one),
            (
                "brilliant",
                Feat { equals_solver: true, ..third },
                Feat { equals_solver: true, ..one },
            ),
            ("close_one", Feat { moves: [1, 9], ..one }, Feat { moves: [1, 9], rows: 0, ..one }),
            ("personal_best", Feat { beats_record: true, ..one }, one),
            ("blockbuster", Feat { rows: 4, ..one }, Feat { rows: 3, ..one }),
            ("legendary", Feat { combo: 10, ..one }, Feat { combo: 11, ..one }),
            ("unstoppable", Feat { combo: 5, ..one }, Feat { combo: 5, rows: 0, ..one }),
            ("on_fire", Feat { combo: 3, ..one }, Feat { combo: 4, ..one }),
            ("finish", Feat { rows: 2, ..third }, Feat { rows: 2, earlier_lines: 1, ..third }),
            ("in_the_zone", Feat { streak: 10, ..third }, Feat { streak: 0, ..third }),
            ("cross_strike", Feat { columns: 1, ..one }, Feat { rows: 2, ..one }),
            ("triple_hit", Feat { rows: 3, ..one }, Feat { rows: 4, ..one }),
            ("room", Feat { moves: [3, 12], ..one }, Feat { moves: [3, 11], ..one }),
        ];
        for (banner, earns, misses) in cases {
            assert_eq!(earns.banners().next(), Some(banner));
            assert!(misses.banners().all(|other| other != banner), "{banner}");
            assert_ne!(Language::En.word(banner), banner);
        }
    }

    #[test]
    fn a_banner_gives_way_to_the_next_for_six_and_a_half_seconds_and_a_record_for_good() {
        let great = Feat {
            rows: 3,
            columns: 1,
            emptied: true,
            combo: 10,
            is_third: true,
            streak: 5,
            ..Feat::default()
        };
        let great = Feat { equals_solver: true, beats_record: true, moves: [1, 12], ..great };
        let (mut herald, now) = (Herald::default(), Instant::now());
        let mut all = |later| {
            Vec::from_iter(std::iter::from_fn(|| herald.announce(&great, now + later))).join(" ")
        };
        let order = "perfect_round clean_sweep brilliant close_one personal_best blockbuster \
                     legendary finish in_the_zone cross_strike room";
        assert_eq!(all(Duration::ZERO), order);
        assert_eq!(all(COOLDOWN - Duration::from_millis(1)), "");
        assert_eq!(all(COOLDOWN), order.replace(" personal_best", ""));
    }
}
