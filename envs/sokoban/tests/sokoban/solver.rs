//! The solver against plain breadth-first search.

use bitgym_gym::{Budget, Definition, Rng, Status, Verdict};
use bitgym_sokoban::Sokoban;

use crate::model::Model;
use crate::{env_on, level, text};

#[test]
fn it_finds_the_par_of_breadth_first_search_or_proves_that_there_is_none() {
    let (rng, mut counts) = (&mut Rng::new(2), [0; 2]);
    while counts[1] < 60 {
        let (sides, boxes) = ([rng.range(4..=5), rng.range(3..=5)], rng.range(1..=3));
        let Ok(level) = Sokoban.read_level(&Model::random_text(rng, sides, boxes)) else {
            continue;
        };
        let (text, mut env) = (text(&level), env_on(level));
        let (solution, par) = (env.solve(&Budget::default(), 0), Model::new(&text).par());
        assert!(solution.par() == par && solution.verdict != Verdict::Unknown, "{text}");
        let last = solution.actions.iter().map(|&action| env.step(action).unwrap().status).last();
        assert_eq!(last, par.map(|_| Status::Won), "{text}");
        counts[usize::from(par.is_some())] += 1;
    }
    assert!(counts[0] > 60);
}

#[test]
fn each_kind_of_deadlock_is_seen_without_a_search() {
    for (name, rows) in [
        ("dead square", "$---/-@-./----"),
        ("frozen", "-.$$.-/--@---/------"),
        ("no matching", "-$-$-./--@---/--.---/------"),
    ] {
        let solution = env_on(level(rows)).solve(&Budget::default(), 0);
        assert_eq!((solution.verdict, solution.states), (Verdict::Unsolvable, 0), "{name}");
    }
}

#[test]
fn a_search_with_hundreds_of_boxes_keeps_to_its_budget() {
    let (boxes, gaps) = ("-$.".repeat(10), "-".repeat(30));
    let rows = format!("@{gaps}/") + &format!("{boxes}-/{gaps}-/").repeat(15);
    let solution = env_on(level(&rows)).solve(&Budget::default().states(5000), 0);
    assert!(solution.verdict == Verdict::Unknown && solution.states < 6000);
}
