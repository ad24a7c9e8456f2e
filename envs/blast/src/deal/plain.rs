//! Brute-force versions of the dealer's searches, against which the fast ones are tested.

use std::cmp::Reverse;

use bitgym_gym::{Isa, Rng};

use super::draw::{Lead, ShapeOrder, TICKETS, draw_fitting};
use super::placements::BEAM_WIDTH;
use super::sweep::{MAX_BLOCKS_FOR_THREE, MAX_SECOND_PLACEMENTS};
use super::{help, sweep};
use crate::board::tests::random_board;
use crate::board::{Lines, cleared, indices, quality};
use crate::piece::SHAPES;

#[derive(Clone, Copy)]
struct Placement {
    shape: u8,
    lines: u32,
    board: u64,
}

fn placements(board: u64, order: &ShapeOrder) -> impl Iterator<Item = Placement> {
    order.get().shapes.iter().flat_map(move |&shape| {
        let piece = SHAPES[usize::from(shape)].piece;
        let placed = indices(piece.fits(board)).map(move |at| board | piece.cells << at);
        placed.map(move |board| Placement {
            shape,
            lines: Lines::of(board).count(),
            board: cleared(board),
        })
    })
}

fn beam<K: Ord>(board: u64, order: &ShapeOrder, key: impl Fn(&Placement) -> K) -> Vec<Placement> {
    let mut firsts: Vec<_> = placements(board, order).collect();
    firsts.sort_by_key(key);
    firsts.truncate(BEAM_WIDTH);
    firsts
}

fn plain_sweep(board: u64, order: &ShapeOrder) -> Option<Lead> {
    let last = |board| placements(board, order).find(|p| p.board == 0).map(|p| p.shape);
    let one = || Some([Some(last(board)?), None, None]);
    let two =
        || placements(board, order).find_map(|a| Some([Some(a.shape), Some(last(a.board)?), None]));
    let three = || {
        let firsts = beam(board, order, |p| p.board.count_ones()).into_iter();
        let pairs = firsts.flat_map(|a| placements(a.board, order).map(move |b| (a, b)));
        let finish =
            |(a, b): (Placement, Placement)| Some([a.shape, b.shape, last(b.board)?].map(Some));
        pairs.take(MAX_SECOND_PLACEMENTS as usize).find_map(finish)
    };
    one().or_else(two).or_else(|| (board.count_ones() <= MAX_BLOCKS_FOR_THREE).then(three)?)
}

fn plain_help(board: u64, order: &ShapeOrder, lines: u32, fallback: bool) -> Option<Lead> {
    let key = |p: &Placement| Reverse(quality(p.board));
    let one = placements(board, order).filter(|p| p.lines >= lines).min_by_key(key);
    one.map(|p| [Some(p.shape), None, None]).or_else(|| {
        let firsts = beam(board, order, key).into_iter().filter(|_| fallback);
        let pairs = firsts.flat_map(|a| placements(a.board, order).map(move |b| (a, b)));
        let (a, b) =
            pairs.filter(|(a, b)| a.lines + b.lines >= lines).min_by_key(|(_, b)| key(b))?;
        Some([Some(a.shape), Some(b.shape), None])
    })
}

/// A realistic board: a few pieces, mostly placed so as to fill a row.
fn played_board(rng: &mut Rng) -> u64 {
    let order = ShapeOrder::shuffled(rng, Isa::available()[0]);
    (0..rng.range(1..=9)).fold(0, |board, _| {
        let options: Vec<_> = placements(board, &order).collect();
        let tries = (0..rng.range(1..=12)).map(|_| options[rng.below(options.len())].board);
        let fullest = |&board: &u64| (0..8).map(|y| (board >> (8 * y) & 0xff).count_ones()).max();
        tries.max_by_key(fullest).unwrap()
    })
}

fn led(lead: Option<Lead>) -> usize {
    lead.unwrap_or_default().iter().flatten().count()
}

#[test]
fn the_sweep_finds_what_the_plain_search_finds() {
    let (mut rng, mut by_length) = (Rng::new(0), [0; 4]);
    for i in 0..1200 {
        let board = if i % 4 == 0 {
            random_board(&mut rng) & rng.next_u64()
        } else {
            played_board(&mut rng)
        };
        if (1..=28).contains(&board.count_ones()) {
            let order = ShapeOrder::shuffled(&mut rng, Isa::available()[0]);
            let expected = plain_sweep(board, &order);
            assert_eq!(sweep::sweep(board, &order), expected, "{board:016x}");
            by_length[led(expected)] += 1;
        }
    }
    assert!(by_length.iter().all(|&count| count >= 10), "{by_length:?}");
}

#[test]
fn help_finds_what_the_plain_search_finds() {
    let (mut rng, mut by_length) = (Rng::new(1), [0; 3]);
    for i in 0..3000 {
        let board = if i % 2 == 0 { random_board(&mut rng) } else { played_board(&mut rng) };
        let (order, (lines, fallback)) = (
            ShapeOrder::shuffled(&mut rng, Isa::available()[0]),
            [(1, false), (1, true), (2, true)][i % 3],
        );
        let expected = plain_help(board, &order, lines, fallback);
        assert_eq!(help::help(board, &order, lines, fallback), expected, "{board:016x}");
        by_length[led(expected)] += 1;
    }
    assert!(by_length.iter().all(|&count| count >= 100), "{by_length:?}");
}

#[test]
fn draws_follow_the_weights_of_the_shapes_that_fit() {
    for (index, shape) in SHAPES.iter().enumerate() {
        let tickets = TICKETS.iter().filter(|&&ticket| usize::from(ticket) == index);
        assert_eq!(tickets.count(), shape.weight);
    }
    // Only a dot, a domino and a bar of three fit these gaps: weights 4, 5 and 9.
    let (board, mut rng, mut by_size) = (!0b111, Rng::new(2), [0i32; 4]);
    (0..18_000).for_each(|_| {
        by_size[draw_fitting(board, &mut rng, false).unwrap().piece.size() as usize] += 1
    });
    assert!(
        by_size.iter().zip([0, 4000, 5000, 9000]).all(|(n, mean)| (n - mean).abs() < 250),
        "{by_size:?}"
    );
    assert!(draw_fitting(!0b11, &mut rng, true).is_none());
}

#[test]
fn the_order_is_that_of_a_plain_shuffle() {
    for (seed, isa) in (0..50).zip(Isa::available().into_iter().cycle()) {
        let (mut rng, mut plain) = (Rng::new(seed), Rng::new(seed));
        let mut shapes = std::array::from_fn(|shape| shape as u8);
        plain.shuffle(&mut shapes);
        assert_eq!((ShapeOrder::shuffled(&mut rng, isa).get().shapes, rng), (shapes, plain));
    }
}
