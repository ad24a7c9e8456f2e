//! Moves, rewards and endings.

use bitgym_gym::{Definition, Rng, Status, VecOptions};
use bitgym_sokoban::Sokoban;

use crate::model::Model;
use crate::{env_on, level, moves, rows, sokoban, text};

#[test]
fn each_kind_of_move_has_its_result_and_its_reward() {
    for (start, lurd, end, reward) in [
        ("@-$.", "r", "-@$.", -0.1),
        ("@$-.", "R", "-@$.", -0.1),
        ("@$.$.", "R", "-@*$.", 0.9),
        ("@*-$.", "R", "-+$$.", -1.1),
        ("@*.$-", "R", "-+*$-", -0.1),
        ("@$.", "R", "-@*", 10.9),
        ("-@$$..", "r", "-@$$..", -0.1),
        ("-@$#.", "r", "-@$#.", -0.1),
        (".-@$", "r", ".-@$", -0.1),
        ("@-$.", "u", "@-$.", -0.1),
    ] {
        let mut env = env_on(level(start));
        let step = env.step(moves(lurd)[0]).unwrap();
        assert_eq!((&*rows(env.as_ref()), step.illegal), (end, start == end), "{start}");
        assert!((step.reward - reward).abs() < 1e-6, "{start}: {}", step.reward);
        assert_eq!(step.status == Status::Won, reward > 10.0, "{start}");
    }
}

#[test]
fn a_stuck_position_plays_on_until_it_is_truncated_after_120_steps() {
    assert_eq!(sokoban().option("difficulty", "hard").build().unwrap().max_steps(), 120);
    let mut env =
        sokoban().option("max_steps", 120).levels(vec![level(".@$-")]).build().unwrap().env(0);
    assert_eq!(env.scene().message, None);
    let statuses = Vec::from_iter((0..120).map(|_| env.step(1).unwrap().status));
    assert!(statuses[..119] == [Status::Playing; 119] && statuses[119] == Status::Truncated);
    assert!(env.scene().message.unwrap().contains("stuck"));
}

#[test]
fn random_play_agrees_with_the_model_on_every_width_of_bitboard() {
    let (rng, mut pushes) = (&mut Rng::new(1), 0);
    for case in 0..300 {
        let sides = [[4, 4], [8, 8], [10, 10], [19, 16], [32, 32], [7, 1]][case % 6];
        let boxes = (sides[0] * sides[1] / 6).max(1);
        let Ok(level) = Sokoban.read_level(&Model::random_text(rng, sides, boxes)) else {
            continue;
        };
        let (mut model, mut env) = (Model::new(&text(&level)), env_on(level));
        for _ in 0..60 {
            let legal = Vec::from_iter((0..4).filter(|&action| model.clone().step(action).1));
            assert_eq!(env.legal_actions(), legal);
            let action = rng.below(4) as u16;
            let (step, (reward, is_legal)) = (env.step(action).unwrap(), model.step(action));
            assert_eq!((rows(env.as_ref()), !step.illegal), (model.rows(), is_legal));
            assert!((step.reward - reward).abs() < 1e-6);
            assert_eq!(step.status == Status::Won, model.is_won());
            pushes += usize::from(reward != -0.1);
            if model.is_won() {
                break;
            }
        }
    }
    assert!(pushes > 100, "{pushes}");
}

#[test]
fn lurd_has_a_capital_for_each_push() {
    let (level, lurd) = (level("----/@$-./----"), Sokoban.notation().unwrap());
    assert_eq!(lurd.write(&level, &moves("udr LRr\n")).unwrap(), "udRlrR");
    assert_eq!(lurd.read("up"), None);
}

#[test]
fn a_batch_agrees_with_single_environments_on_boards_with_no_outer_wall() {
    let rng = &mut Rng::new(2);
    for sides in (1..=17).flat_map(|width| [64, 128].map(|area| [width, 32.min(area / width)])) {
        let texts = (0..20).map(|_| Model::random_text(rng, sides, 6));
        let levels = Vec::from_iter(texts.filter_map(|text| Sokoban.read_level(&text).ok()));
        let task = sokoban().levels(levels).build().unwrap();
        let mut batch = task.vec_env(VecOptions::new(16)).unwrap();
        for _ in 0..60 {
            let singles = Vec::from_iter((0..16).map(|slot| batch.env(slot).unwrap()));
            let actions = Vec::from_iter((0..16).map(|_| rng.below(4) as u16));
            let rewards = batch.step(&actions).unwrap().rewards.to_vec();
            for (slot, mut single) in singles.into_iter().enumerate() {
                let (step, own) = (single.step(actions[slot]).unwrap(), batch.env(slot).unwrap());
                assert_eq!(step.reward, rewards[slot]);
                assert_eq!(
                    (single.state_hash(), single.legal_actions()),
                    (own.state_hash(), own.legal_actions())
                );
            }
        }
    }
}
