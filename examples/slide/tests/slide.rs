//! What the game gets from bitgym: batches, a solver, evaluation, replays and pictures.

use std::error::Error;

use bitgym_agents::Evaluation;
use bitgym_gym::{Budget, Definition, Registry, Rng, SolverPolicy, Start, VecOptions};
use bitgym_replay::{About, Reader, Renderer, Writer};
use bitgym_text::{Mode, TextOptions, TextView};
use slide::Slide;

#[test]
fn the_solver_wins_at_par_and_its_replays_verify() -> Result<(), Box<dyn Error>> {
    let file = tempfile::NamedTempFile::new()?;
    let registry = Registry::new().with(Slide);
    let task = registry.task("slide")?.option("split", "test").build()?;
    let writer = Writer::overwrite(&file)?;
    let evaluation = Evaluation::new(&task, 100).recorder(writer.recorder(About::new("solver")));
    let summary = evaluation.run(SolverPolicy::new(Budget::default()))?;
    assert_eq!((summary.win_rate, summary.mean_excess), (Some(1.0), Some(0.0)));
    writer.finish()?;

    let mut reader = Reader::open(&file)?;
    assert_eq!(reader.verify(&registry)?.episodes, 100);
    let gif = Renderer::new().gif(&[reader.episode(0)?], &registry)?;
    assert!(gif.starts_with(b"GIF89a"));
    Ok(())
}

#[test]
fn a_drawn_pond_plays_in_a_padded_batch() -> Result<(), Box<dyn Error>> {
    let level = Slide.read_level("My pond\n\nS . . #\n. . F .\n")?;
    assert_eq!(Slide.write_level(&level, "txt")?, "S..#\n..F.\n");
    let game = Registry::new().with(Slide).task("slide")?.levels(vec![level]);
    let mut envs = game.option("size", "9x9").build()?.vec_env(VecOptions::new(70))?;
    assert_eq!(envs.step(&[1; 70])?.obs.planes[[69, 0, 0, 2]], 1);
    assert_eq!(envs.step(&[2; 70])?.rewards.sum(), 70.0);

    let (mut rng, mut actions) = (Rng::new(0), [0; 70]);
    for _ in 0..20 {
        envs.sample_legal(&mut rng, &mut actions)?;
        assert!(envs.step(&actions)?.illegal.iter().all(|illegal| !illegal));
    }
    Ok(envs.restore(&envs.snapshot())?)
}

#[test]
fn language_models_can_play_it() {
    let task = Registry::new().with(Slide).task("slide").unwrap().build().unwrap();
    let view = TextView::new(&task, TextOptions::new(Mode::OneShot)).unwrap();
    let chat = view.demonstrations(Start::seed(0), &Budget::default()).unwrap().remove(0);
    let mut env = view.env(0);
    assert!(env.observation().contains("@ = player"));
    env.step(&chat[2].content).unwrap();
    assert_eq!(env.score().reward, 1.0);
}
