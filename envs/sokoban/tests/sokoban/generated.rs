//! The pools and the campaign.

use bitgym_gym::{Budget, Definition};
use bitgym_sokoban::Sokoban;

use crate::model::Model;
use crate::{env_on, sokoban, text};

#[test]
fn a_pool_has_its_size_its_boxes_and_its_pars() {
    for (difficulty, side, boxes, pars) in
        [("easy", 8, 2, 8..=30), ("medium", 10, 3, 22..=50), ("hard", 10, 4, 40..=100)]
    {
        let task =
            sokoban().option("difficulty", difficulty).option("split", "test").build().unwrap();
        for level in (0..task.num_levels()).map(|index| task.level(index).unwrap()) {
            assert!(level.size().width == side && pars.contains(&level.par().unwrap()));
            assert_eq!(text(&level).matches('$').count(), boxes, "{}", level.name());
        }
    }
}

#[test]
fn the_pars_of_a_pool_are_those_of_breadth_first_search() {
    for (difficulty, count) in [("easy", 20), ("medium", 2)] {
        let task = sokoban().option("difficulty", difficulty).build().unwrap();
        for level in (0..count).map(|index| task.level(index).unwrap()) {
            assert_eq!(Model::new(&text(&level)).par(), level.par(), "{}", level.name());
        }
    }
}

#[test]
fn the_campaign_can_be_won_and_grows_longer() {
    let par = |builtin| {
        let level = sokoban().builtin_level(builtin).unwrap();
        env_on(level).solve(&Budget::default(), 0).par().unwrap()
    };
    let builtin = Sokoban.builtin_levels();
    let pars = Vec::from_iter(builtin.iter().map(par));
    assert!(pars.len() >= 10 && pars.is_sorted(), "{pars:?}");
}
