//! The banners that praise a move.

use std::collections::BTreeMap;
use std::time::Duration;

const COOLDOWN: Duration = Duration::from_millis(6500);
const PERSONAL_BEST: &str = "personal_best";

/// What a placement did.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct MoveSummary {
    pub rows: usize,
    pub columns: usize,
    pub emptied: bool,
    /// The combo after the clear, or 0 if nothing was cleared.
    pub combo: u64,
    pub ends_round: bool,
    /// The lines that the round's earlier pieces cleared.
    pub earlier_lines: usize,
    /// The rounds in a row with a clear, this one included.
    pub streak: u64,
    pub equals_solver: bool,
    pub beats_record: bool,
    /// The legal placements before and after this one.
    pub legal_moves: [usize; 2],
}

impl MoveSummary {
    /// The message keys of the banners that the move earns, the most important first.
    fn banners(&self) -> impl Iterator<Item = &'static str> {
        let (lines, [before, after]) = (self.rows + self.columns, self.legal_moves);
        let clears = lines > 0;
        let all = [
            ("perfect_round", self.ends_round && self.emptied),
            ("clean_sweep", self.emptied),
            ("brilliant", self.ends_round && self.equals_solver),
            ("close_one", clears && before == 1),
            (PERSONAL_BEST, self.beats_record),
            ("blockbuster", lines >= 4),
            ("legendary", clears && self.combo == 10),
            ("unstoppable", clears && self.combo == 5),
            ("on_fire", clears && self.combo == 3),
            ("finish", self.ends_round && lines >= 2 && self.earlier_lines == 0),
            ("in_the_zone", self.ends_round && self.streak > 0 && self.streak.is_multiple_of(5)),
            ("cross_strike", self.rows > 0 && self.columns > 0),
            ("triple_hit", lines == 3),
            ("room", clears && before <= 3 && after >= 12),
        ];
        all.into_iter().filter_map(|(banner, is_earned)| is_earned.then_some(banner))
    }
}

/// When each banner was last shown in this game.
#[derive(Default)]
pub(super) struct BannerHistory(BTreeMap<&'static str, Duration>);

impl BannerHistory {
    /// The first banner that a move earns and that may be shown again.
    pub(super) fn choose(&mut self, summary: &MoveSummary, now: Duration) -> Option<&'static str> {
        let banner = summary.banners().find(|banner| {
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
    use crate::messages::Language;

    #[test]
    fn each_banner_has_a_move_that_earns_it_and_a_near_one_that_does_not() {
        let one = MoveSummary { rows: 1, combo: 1, legal_moves: [9, 9], ..MoveSummary::default() };
        let third = MoveSummary { ends_round: true, ..one };
        let rows = |rows, base| MoveSummary { rows, ..base };
        let combo = |combo| MoveSummary { combo, ..one };
        let streak = |streak| MoveSummary { streak, ..third };
        let legal = |legal_moves| MoveSummary { legal_moves, ..one };
        let emptied = |base| MoveSummary { emptied: true, ..base };
        let optimal = |base| MoveSummary { equals_solver: true, ..base };
        let cases = [
            ("perfect_round", emptied(third), emptied(one)),
            ("clean_sweep", emptied(one), one),
            ("brilliant", optimal(third), optimal(one)),
            ("close_one", legal([1, 9]), rows(0, legal([1, 9]))),
            ("personal_best", MoveSummary { beats_record: true, ..one }, one),
            ("blockbuster", rows(4, one), rows(3, one)),
            ("legendary", combo(10), combo(11)),
            ("unstoppable", combo(5), rows(0, combo(5))),
            ("on_fire", combo(3), combo(4)),
            ("finish", rows(2, third), MoveSummary { earlier_lines: 1, ..rows(2, third) }),
            ("in_the_zone", streak(10), streak(0)),
            ("cross_strike", MoveSummary { columns: 1, ..one }, rows(2, one)),
            ("triple_hit", rows(3, one), rows(4, one)),
            ("room", legal([3, 12]), legal([3, 11])),
        ];
        for (banner, earns, misses) in cases {
            assert_eq!(earns.banners().next(), Some(banner));
            assert!(misses.banners().all(|other| other != banner), "{banner}");
            assert_ne!(Language::En.text(banner), banner);
        }
    }

    #[test]
    fn a_banner_gives_way_to_the_next_for_six_and_a_half_seconds_and_a_record_for_good() {
        let great = MoveSummary {
            rows: 3,
            columns: 1,
            emptied: true,
            combo: 10,
            ends_round: true,
            streak: 5,
            ..MoveSummary::default()
        };
        let great =
            MoveSummary { equals_solver: true, beats_record: true, legal_moves: [1, 12], ..great };
        let (mut history, now) = (BannerHistory::default(), Duration::ZERO);
        let mut all = |later| {
            Vec::from_iter(std::iter::from_fn(|| history.choose(&great, now + later))).join(" ")
        };
        let order = "perfect_round clean_sweep brilliant close_one personal_best blockbuster \
                     legendary finish in_the_zone cross_strike room";
        assert_eq!(all(Duration::ZERO), order);
        assert_eq!(all(COOLDOWN - Duration::from_millis(1)), "");
        assert_eq!(all(COOLDOWN), order.replace(" personal_best", ""));
    }
}
