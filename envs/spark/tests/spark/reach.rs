//! Reachability against a plain search, and against all that can be played.

use std::collections::HashSet;

use bitgym_gym::{Budget, Definition, Rng, Status, Verdict};
use bitgym_spark::Spark;
use proptest::prelude::*;

use crate::text_board::{Point, TextBoard};
use crate::{env_on, level};

fn stranded(text: &str) -> Vec<Point> {
    let cut_off = Spark.prove(&level(text)).unwrap().rejection.into_iter().flat_map(|r| r.cut_off);
    cut_off.map(|cell| (cell.x as i32, cell.y as i32)).collect()
}

/// Every cell that some play visits, and whether some play wins.
fn exhaust(text: &str, actions: &[u16]) -> (HashSet<Point>, bool) {
    let (mut open, mut seen) = (vec![env_on(text)], HashSet::new());
    let (mut visited, mut wins) = (HashSet::new(), false);
    while let Some(env) = open.pop() {
        for &action in actions {
            let mut next = env.clone();
            let status = next.step(action).unwrap().status;
            if seen.insert(next.state_hash()) {
                visited.extend(next.scene().focus.map(|cell| (cell.x as i32, cell.y as i32)));
                wins |= status == Status::Won;
                open.extend((!status.is_over()).then_some(next));
            }
        }
    }
    (visited, wins)
}

#[test]
fn each_part_of_the_board_can_strand_a_particle_or_free_one() {
    assert_eq!(stranded("S..|.o."), [(1, 1)]);
    assert_eq!(stranded("S/.|.o."), []);
    assert_eq!(stranded("So.|.o."), [], "a particle becomes a switch");
    assert_eq!(stranded("drops: 2,0 -> 1,0|S.C|.o."), []);
    assert_eq!(stranded("S<o"), [(2, 0)]);
    assert_eq!(stranded("S1#1o"), []);
    assert_eq!(stranded("S/o"), [], "after a bounce it turns either way");
    // Both ways off the switch end behind a diode, so only a broken switch leads on.
    let fork = "...|.^.|S/o|.v.|...";
    assert_eq!(stranded(fork), [(2, 2)]);
    assert_eq!(stranded(&format!("arc: 0,0,up|{fork}")), []);
}

#[test]
fn a_board_with_no_witness_and_nothing_stranded_is_unknown() {
    let verdict = |text| env_on(text).solve(&Budget::default(), 0).verdict;
    assert_eq!(verdict("seconds: 1|S.........o"), Verdict::Solved);
    assert_eq!(verdict("seconds: 1|S..........o"), Verdict::Unknown);
    assert_eq!(verdict("S#o"), Verdict::Unsolvable);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(200))]

    #[test]
    fn it_equals_a_plain_search(seed: u64, longest_side in 2..=32usize) {
        let text_board = TextBoard::random(&mut Rng::new(seed), longest_side, 2);
        prop_assert_eq!(stranded(&text_board.text()), text_board.stranded());
    }

    /// Alone, a spark loses nothing by going fast. Among others it loses nothing by holding INVISO,
    /// which outlasts this clock.
    #[test]
    fn no_play_collects_a_stranded_particle_and_the_planner_wins_what_can_be_won(seed: u64, alone: bool) {
        let mut text_board = TextBoard::random(&mut Rng::new(seed), 4, if alone { 0 } else { 2 });
        text_board.seconds = if alone { 2 } else { 1 };
        let text = text_board.text();
        let (visited, wins) = exhaust(&text, if alone { &[4, 5] } else { &[2, 3, 6, 7, 10, 11, 14, 15] });
        prop_assert!(stranded(&text).iter().all(|cell| !visited.contains(cell)), "{}", text);
        let verdict = env_on(&text).solve(&Budget::default(), 0).verdict;
        prop_assert_eq!(verdict == Verdict::Solved, wins, "{}", text);
    }
}
