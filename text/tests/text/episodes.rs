//! Turns, one-shot scores, grades and demonstrations.

use bitgym_gym::{Budget, Cause, Diagnosis, NO_ACTION, Rng, Start, Status};
use bitgym_text::{Grade, Mode, Role, Score, TextOptions, TextView};

use crate::{drawn, every_game, task, view};

/// The lava is first at the orb.
const CORRIDOR: &str = "U . * G\n# # L #\n";
/// Par 3, with the lava walled in.
const ROOM: &str = "U . * G\n. . # #\n# # # L\n";

fn one_shot(level: &str, reply: &str) -> Score {
    let mut env = view(&drawn("lava", level), Mode::OneShot).env(0);
    assert!(env.step(reply).unwrap().status.is_over());
    env.graded_score(&Budget::default()).unwrap()
}

#[test]
fn a_reply_without_a_move_is_an_illegal_action_in_every_game() {
    for task in every_game() {
        let mut env = view(&task, Mode::Turns).env(0);
        let before = env.env().state_hash();
        for step in 1..=task.max_steps() {
            let turn = env.step("Hello!").unwrap();
            assert!(turn.illegal && turn.error.is_some());
            assert_eq!(turn.status == Status::Truncated, step == task.max_steps());
        }
        assert!(env.observation().starts_with("No move was found"));
        assert_eq!((env.env().state_hash(), env.score().illegal), (before, task.max_steps()));
        assert!(env.trajectory().actions.iter().all(|&action| action == NO_ACTION));
        assert!(!env.step("Hello?").unwrap().illegal);
        assert_eq!(env.trajectory().replies.len(), task.max_steps() as usize);
    }
}

#[test]
fn a_turn_stops_at_an_illegal_move_and_says_so() {
    let mut env = view(&drawn("lava", ROOM), Mode::Turns).env(0);
    let turn = env.step("right, up, right").unwrap();
    assert!(turn.illegal && turn.error.is_none());
    let told = "You played right: moved (to (1,0), dir right).\nup is not legal there, and did \
                nothing.\nThe moves after it were dropped.\nBoard:";
    assert!(env.observation().starts_with(told), "{}", env.observation());
    let turn = env.step("right x5").unwrap();
    assert_eq!((turn.reward, turn.status, env.score().excess), (1.0, Status::Won, Some(1)));
    assert!(env.observation().contains("collected (at (2,0))"));
    assert!(env.trajectory().replies.iter().map(|reply| reply.step).eq([0, 2]));
}

#[test]
fn a_window_tells_no_events() {
    for (words, tells) in [("castle", true), ("castle view=2", false), ("castle crop=2", false)] {
        let mut env = view(&task(words), Mode::Turns).env(0);
        env.step("shoot").unwrap();
        assert_eq!(!env.observation().starts_with("You played shoot.\n"), tells);
    }
}

#[test]
fn a_prompt_repeats_the_latest_turns_without_their_thoughts() {
    let options = TextOptions::new(Mode::Turns).history(2);
    let mut env = TextView::new(&drawn("lava", ROOM), options).unwrap().env(0);
    let mut seen = Vec::new();
    for reply in ["down", "<think>Hm.</think> up", ""] {
        seen.push(env.observation());
        env.step(reply).unwrap();
    }
    let messages = env.messages();
    let expected =
        [env.view().rules(), &seen[1], "up", &seen[2], "...", &env.clone().observation()];
    assert!(messages.iter().map(|it| &it.content).eq(expected));
    env.reset(Start::next()).unwrap();
    assert!(env.messages().iter().map(|it| it.role).eq([Role::System, Role::User]));
}

#[test]
fn a_score_is_the_win_and_the_moves_over_par() {
    use Grade::*;
    for (reply, reward, excess, grades) in [
        ("right x3, left", 1.0, Some(0), &[Best; 3][..]),
        ("up, down, up, right x3", 0.75, Some(3), &[Illegal, Detour, Best, Best, Best, Best]),
        ("right, right, left", 1.0 / 3.0, None, &[Best, Best, Detour]),
        ("No idea.", 0.0, None, &[Illegal]),
    ] {
        let score = one_shot(ROOM, reply);
        assert!((score.reward - reward).abs() < 1e-9, "{reply}: {score:?}");
        assert_eq!((score.excess, score.grades.as_deref()), (excess, Some(grades)), "{reply}");
    }
    assert_eq!(one_shot(CORRIDOR, "right, right").grades.unwrap(), [Hopeless; 2]);
    let mut stuck =
        view(&drawn("sokoban", "#####\n#@$.#\n# $.#\n#   #\n#####"), Mode::OneShot).env(0);
    stuck.step("right, down, left").unwrap();
    assert_eq!(
        stuck.graded_score(&Budget::default()).unwrap().grades.unwrap(),
        [Best, Fatal, Hopeless]
    );
    assert_eq!((stuck.score().reward, stuck.score().moves), (0.0, 3));
}

#[test]
fn grades_agree_with_a_search_after_every_move() {
    let (task, budget, mut rng) = (task("lava"), Budget::default(), Rng::new(0));
    let (mut text, mut kinds) = (view(&task, Mode::OneShot).env(0), Vec::new());
    for seed in 0..60 {
        let (mut env, mut expected, mut names) = (task.env(seed), Vec::new(), Vec::new());
        while !env.episode().status.is_over() && names.len() < 12 {
            let before = env.solve(&budget, 0);
            let own = before.actions.first().filter(|_| rng.below(3) > 0);
            let action = own.copied().unwrap_or(rng.below(4) as u16);
            names.push(task.spec().action_name(action));
            let is_illegal = env.step(action).unwrap().illegal;
            expected.push(match (before.par(), env.solve(&budget, 0).par()) {
                _ if is_illegal => Grade::Illegal,
                (None, _) => Grade::Hopeless,
                (_, None) => Grade::Fatal,
                (old, new) if new < old => Grade::Best,
                _ => Grade::Detour,
            });
        }
        text.reset(Start::seed(seed)).unwrap();
        text.step(&names.join(", ")).unwrap();
        assert_eq!(text.graded_score(&budget).unwrap().grades.unwrap(), expected);
        kinds.extend(expected.iter().map(|it| it.name()));
    }
    kinds.sort_unstable();
    kinds.dedup();
    assert_eq!(kinds.len(), 5);
}

#[test]
fn giving_up_pays_no_more_than_running_out_of_time() {
    let mut env = view(&task("sokoban"), Mode::OneShot).env(0);
    let turn = env.step("I give up.").unwrap();
    assert_eq!((turn.status, env.trajectory().actions.len()), (Status::Truncated, 120));
    assert!((turn.reward + 12.0).abs() < 1e-4);
}

#[test]
fn demonstrations_are_the_prompts_of_play_and_win() {
    let budget = Budget::default();
    for task in every_game().map(|it| task(&format!("{} max_steps=100", it.spec().id))) {
        for view in [Mode::OneShot, Mode::Turns].map(|mode| view(&task, mode)) {
            let (chats, mut env) =
                (view.demonstrations(Start::seed(3), &budget).unwrap(), view.env(3));
            assert_eq!(chats.len() == 1, view.options().mode == Mode::OneShot, "{task}");
            for (answer, prompt) in chats.iter().map(|chat| chat.split_last().unwrap()) {
                assert_eq!((answer.role, prompt), (Role::Assistant, &env.messages()[..]));
                assert!(!env.step(&answer.content).unwrap().illegal);
            }
            let score = env.graded_score(&budget).unwrap();
            assert!(score.won == task.spec().winnable && score.reward > 0.5, "{task}");
        }
    }
}

#[test]
fn only_the_training_split_is_demonstrated() {
    let test_level = task("lava split=test").level(0).unwrap().with_name("mine");
    let renamed = task("lava").to_builder().levels(vec![test_level]).build().unwrap();
    for task in [task("lava split=test"), task("blast split=validation"), renamed] {
        let refusal = view(&task, Mode::OneShot).demonstrations(Start::seed(0), &Budget::default());
        assert!(refusal.unwrap_err().to_string().contains("kept unseen"));
    }
}

#[test]
fn guessing_beyond_the_pieces_that_are_shown_does_not_pay() {
    let view = view(&task("blast"), Mode::OneShot);
    let all = Vec::from_iter((0..192).map(|action| view.move_name(action).unwrap()));
    let mut env = view.env(0);
    env.step(&all.join(", ")).unwrap();
    assert_eq!((env.score().moves, env.score().reward), (3, 1.0));
}

#[test]
fn unused_steps_are_diagnosed_as_time_that_ran_out() {
    let task = drawn("lava", ROOM);
    let mut env = view(&task, Mode::OneShot).env(0);
    env.step("right").unwrap();
    let found = Diagnosis::of(task.env(0).as_ref(), env.trajectory().actions, &Budget::default());
    assert_eq!(found.unwrap().unwrap().cause, Cause::OutOfTime);
}
