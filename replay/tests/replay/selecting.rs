//! Filters, orders, samples and copies.

use bitgym_gym::{Status, VecOptions};
use bitgym_replay::{About, Error, Selection, SortOrder};

use crate::support::*;
use crate::trek::{self, DIG, LEFT, RIGHT};

fn numbers(bytes: &[u8], set: impl FnOnce(&mut Selection)) -> Vec<u64> {
    let mut selection = Selection::default();
    set(&mut selection);
    open(bytes).unwrap().select(&selection).map(|replay| replay.unwrap().number).collect()
}

#[test]
fn each_filter_and_each_order_finds_its_episodes() {
    let found = |set: fn(&mut Selection)| numbers(FIXTURE, set);
    assert_eq!(found(|s| s.statuses = vec![Status::Lost, Status::Won]), [0, 2]);
    assert_eq!(found(|s| s.game = Some("HIKE".into())), [2]);
    assert_eq!(found(|s| s.level = Some("row4".into())), [0, 1]);
    assert_eq!(found(|s| (s.player, s.first) = (Some("ada".into()), 1)), [1]);
    assert_eq!(found(|s| (s.run, s.tags) = (Some("first".into()), vec!["é".into()])), [2]);
    assert_eq!(found(|s| (s.first, s.limit) = (2, Some(9))), [2, 3]);

    let bytes = episodes(&[
        (4, &[LEFT]),
        (4, &[RIGHT, RIGHT]),
        (4, &[RIGHT, LEFT, RIGHT, RIGHT]),
        (4, &[DIG, DIG, DIG, RIGHT, RIGHT]),
        (4, &[]),
    ]);
    let sorted = |order| numbers(&bytes, |s| (s.order, s.limit) = (order, Some(3)));
    assert_eq!(sorted(SortOrder::Best), [3, 1, 2], "digging scores");
    assert_eq!(sorted(SortOrder::Excess), [3, 2, 1]);
    assert_eq!(sorted(SortOrder::Longest), [3, 2, 1]);
    assert_eq!(sorted(SortOrder::Shortest), [4, 0, 1]);
    assert_eq!((sorted(SortOrder::Worst)[0], sorted(SortOrder::Latest)), (0, vec![4, 3, 2]));
}

#[test]
fn a_cut_file_is_sorted_as_far_as_it_goes() {
    let (mut reader, mut selection) =
        (open(&FIXTURE[..FIXTURE.len() - 80]).unwrap(), Selection::default());
    selection.order = SortOrder::Longest;
    let found = Vec::from_iter(reader.select(&selection));
    assert!(matches!(found[..], [Ok(_), Ok(_), Ok(_), Err(Error::Cut { .. })]), "{found:?}");
}

#[test]
fn a_sample_is_a_fair_part_of_the_whole_and_threads_verify_alike() {
    let record = |share| {
        file(|writer| {
            let mut envs = pool_task(&[]).vec_env(VecOptions::new(1000)).unwrap();
            envs.set_recorder(Some(writer.sampler(About::new("random"), share)));
            play_randomly(envs.as_mut(), 150);
        })
    };
    let (all, some) = (record(1.0), record(0.1));
    let [whole, part] = [&all, &some].map(|bytes| verify(bytes).unwrap());
    assert!(whole.episodes > 3 * 8192, "several segments");
    for (whole, part) in
        [(whole.episodes, part.episodes), (whole.steps, part.steps), (whole.won, part.won)]
    {
        assert!((0.085..0.115).contains(&(part as f64 / whole as f64)), "{part} of {whole}");
    }
    assert_eq!(open(&all).unwrap().verify_on(3, &trek::registry()).unwrap(), whole);
}

#[test]
fn copies_keep_all_but_their_number() {
    let all = replays(FIXTURE);
    let copied = file(|writer| all.iter().for_each(|replay| writer.copy(replay).unwrap()));
    assert_eq!(replays(&copied), all);
    let mut alone = replays(&all[2].to_bytes().unwrap());
    alone[0].number = 2;
    assert_eq!(alone, all[2..3]);
}
