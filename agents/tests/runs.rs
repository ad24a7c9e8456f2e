//! Run folders: what is written, what is protected, stopping and resuming.

#![cfg(feature = "torch")]

mod common;

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use bitgym_agents::{Algo, Error, Evaluation, Existing, Hooks, Network, Report, Run, Settings};
use common::{game, registry, walk};
use serde_json::Value;
use tempfile::tempdir;

/// Ten rollouts of 80 steps.
const SHORT: &str = "hidden = [16]\nnum_envs = 10\nnum_steps = 8\nsteps = 800";

fn settings() -> Settings {
    Settings::from_toml(SHORT).unwrap()
}

fn create(folder: &Path, settings: Settings) -> Run {
    Run::create(folder, walk(&[3, 6]).to_builder(), settings, Existing::Refuse).unwrap()
}

fn resume(folder: &Path) -> Report {
    Run::resume(folder, &registry()).unwrap().train(Hooks::new()).unwrap()
}

fn checkpoint(folder: &Path) -> Vec<u8> {
    fs::read(folder.join("checkpoint.safetensors")).unwrap()
}

fn metric(folder: &Path, name: &str) -> Vec<f64> {
    let text = fs::read_to_string(folder.join("metrics.jsonl")).unwrap();
    let value = |line| serde_json::from_str::<Value>(line).unwrap()[name].as_f64().unwrap();
    text.lines().map(value).collect()
}

fn trained(settings: Settings) -> Vec<u8> {
    let folder = tempdir().unwrap();
    create(folder.path(), settings).train(Hooks::new()).unwrap();
    checkpoint(folder.path())
}

#[test]
fn a_run_keeps_its_settings_metrics_and_checkpoint() {
    let (parent, settings) = (tempdir().unwrap(), settings().with_steps(195));
    let (folder, mut seen) = (parent.path().join("new/run"), Vec::new());
    let hooks = Hooks::new().on_progress(|now| seen.push((now.steps, now.fraction == 1.0)));
    let report = create(&folder, settings.clone()).train(hooks).unwrap();

    assert_eq!((report.steps, report.stopped), (200, false));
    assert_eq!(seen, [(80, false), (160, false), (200, true)]);
    assert_eq!(metric(&folder, "global_step"), [80.0, 160.0, 200.0]);
    let rates = metric(&folder, "charts/learning_rate");
    assert!(rates[0] == settings.learning_rate && rates[2] < 0.2 * rates[0], "{rates:?}");
    assert_eq!(Settings::load(folder.join("settings.toml")).unwrap(), settings);
    assert_eq!(Network::load(&folder).unwrap().steps(), 200);
}

#[test]
fn a_budget_of_time_ends_a_run() {
    let folder = tempdir().unwrap();
    let report = create(folder.path(), settings().with_minutes(0.001)).train(Hooks::new()).unwrap();
    assert!(!report.stopped && report.seconds >= 0.06, "{report:?}");
}

#[test]
fn the_seed_decides_the_weights() {
    assert!(trained(settings()) == trained(settings()));
    assert!(trained(settings()) != trained(settings().with_seed(1)));
}

#[test]
fn odd_shapes_of_work_are_shared_out() {
    for text in [
        "num_envs = 1\nnum_steps = 1\nnum_minibatches = 1\nsteps = 3",
        "num_envs = 3\nthreads = 5\nnum_minibatches = 96\nupdate_epochs = 2\nsteps = 99",
        "num_envs = 7\nthreads = 3\nhidden = [8, 72, 8]\nview_radius = 1\nsteps = 7",
    ] {
        for algo in Algo::ALL {
            let settings =
                Settings::from_toml(&format!("algo = '{algo}'\nbatch_size = 2\n{text}")).unwrap();
            let report =
                create(tempdir().unwrap().path(), settings.clone()).train(Hooks::new()).unwrap();
            assert_eq!(Some(report.steps), settings.steps);
        }
    }
}

#[test]
fn a_stopped_run_of_each_learner_resumes_to_the_very_same_weights() {
    for &algo in Algo::ALL {
        let text = format!(
            "algo = '{algo}'\n{SHORT}\nbatch_size = 20\nbuffer_size = 200\ntarget_network_frequency = 160"
        );
        let (folder, stop, settings) =
            (tempdir().unwrap(), AtomicBool::new(false), Settings::from_toml(&text).unwrap());
        let hooks = Hooks::new().on_progress(|now| stop.store(now.steps == 240, Ordering::Relaxed));
        let report = create(folder.path(), settings.clone()).train(hooks.stop_when(&stop)).unwrap();
        assert_eq!((report.steps, report.stopped), (240, true));
        assert_eq!(Network::load(&folder).unwrap().steps(), 240);

        // The second time, nothing is left to do.
        for _ in 0..2 {
            assert_eq!(resume(folder.path()).steps, 800);
            assert!(checkpoint(folder.path()) == trained(settings.clone()), "{algo}");
        }
    }
}

#[test]
fn a_killed_run_resumes_from_its_last_checkpoint_and_logs_each_step_once() {
    let (folder, mut often) = (tempdir().unwrap(), settings());
    often.checkpoint_seconds = 0.0;
    let (state, mut early) = (folder.path().join("resume.safetensors"), Vec::new());
    let hooks = Hooks::new().on_progress(|now| {
        if now.steps == 160 {
            early = fs::read(&state).unwrap();
        }
    });
    create(folder.path(), often).train(hooks).unwrap();
    let (weights, losses) = (checkpoint(folder.path()), metric(folder.path(), "losses/entropy"));

    fs::write(&state, early).unwrap();
    assert_eq!(Network::load(&state).unwrap().steps(), 160);
    resume(folder.path());
    assert!(checkpoint(folder.path()) == weights);
    assert_eq!(metric(folder.path(), "losses/entropy"), losses);
}

#[test]
fn a_resumed_run_may_get_a_larger_budget_but_not_another_network() {
    let folder = tempdir().unwrap();
    create(folder.path(), settings()).train(Hooks::new()).unwrap();
    let (file, mut edited) = (folder.path().join("settings.toml"), settings().with_steps(900));
    fs::write(&file, edited.to_toml()).unwrap();
    assert_eq!(resume(folder.path()).steps, 900);

    edited.hidden = vec![24];
    fs::write(&file, edited.to_toml()).unwrap();
    let error = Run::resume(&folder, &registry()).unwrap_err().to_string();
    assert!(error.ends_with("settings.toml: `hidden` cannot change during a run"), "{error}");
}

#[test]
fn a_run_is_replaced_only_on_request_and_other_files_stay() {
    let (folder, task) = (tempdir().unwrap(), walk(&[4]));
    let notes = folder.path().join("notes.txt");
    fs::write(&notes, "mine").unwrap();
    create(folder.path(), settings()).train(Hooks::new()).unwrap();

    let again =
        |existing| Run::create(&folder, task.to_builder(), settings().with_steps(80), existing);
    assert!(matches!(again(Existing::Refuse), Err(Error::RunExists(_))));
    let run = again(Existing::Overwrite).unwrap();
    assert_eq!(Network::load(&folder).unwrap().steps(), 800);
    run.train(Hooks::new()).unwrap();
    assert_eq!(metric(folder.path(), "global_step"), [80.0]);
    assert_eq!(fs::read_to_string(notes).unwrap(), "mine");
}

#[test]
fn two_runs_cannot_share_a_folder() {
    let folder = tempdir().unwrap();
    create(folder.path(), settings()).train(Hooks::new()).unwrap();
    let first = Run::resume(&folder, &registry()).unwrap();
    let second = || Run::create(&folder, walk(&[4]).to_builder(), settings(), Existing::Overwrite);
    assert!(matches!(second(), Err(Error::RunInUse(_))));
    assert!(matches!(Run::resume(&folder, &registry()), Err(Error::RunInUse(_))));
    drop(first);
    assert!(second().is_ok());
}

#[test]
fn a_refused_run_writes_nothing() {
    let (parent, mut wrong) = (tempdir().unwrap(), settings());
    let folder = parent.path().join("run");
    wrong.gamma = 2.0;
    let refusal = |(name, value), settings| {
        let task = game("lock").option(name, value).build().unwrap();
        Run::create(&folder, task.to_builder(), settings, Existing::Refuse).unwrap_err().to_string()
    };
    assert!(refusal(("split", "test"), settings()).starts_with("cannot train on split=test"));
    assert!(refusal(("obs", "packed"), settings()).ends_with("as obs=planes"));
    assert!(refusal(("split", "train"), wrong).ends_with("`gamma` must be from 0 to 1, not 2"));
    let huge = Settings::from_toml("hidden = [4096, 4096]\nthreads = 200").unwrap();
    assert!(refusal(("split", "train"), huge).starts_with("the network would have"));
    assert!(Run::resume(&folder, &registry()).unwrap_err().to_string().contains("holds no run"));
    assert!(!folder.exists());
}

#[test]
fn a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_good_checkpoint() {
    for algo in [Algo::Ppo, Algo::RecurrentPpo, Algo::Dqn, Algo::Afterstate] {
        let (folder, text) =
            (tempdir().unwrap(), format!("algo = '{algo}'\n{SHORT}\ncheckpoint_seconds = 0"));
        let run = Run::create(
            &folder,
            game("broken"),
            Settings::from_toml(&text).unwrap(),
            Existing::Refuse,
        );
        let error = run.unwrap().train(Hooks::new()).unwrap_err();
        assert!(matches!(error, Error::Diverged { steps: 240, saved: 160, .. }), "{algo}: {error}");
        assert_eq!(Network::load(&folder).unwrap().steps(), 160);
    }
}

/// Run folders of format version 1, one for each learner and kind of network. Every later version
/// must play them and go on with them. `BITGYM_BLESS=1` trains one that is missing.
#[test]
fn runs_of_version_1_play_well_and_resume() {
    let task = walk(&[3]);
    for (algo, network) in
        [("recurrent-ppo", "mlp"), ("dqn", "resnet"), ("imitation", "flood"), ("afterstate", "mlp")]
    {
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(algo);
        let copy = tempdir().unwrap();
        if !fixture.exists() && std::env::var_os("BITGYM_BLESS").is_some() {
            let text = format!(
                "algo = '{algo}'\nnetwork = '{network}'\nhidden = [16]\nchannels = 16\nblocks = 1\n\
                 num_envs = 8\nnum_steps = 16\nnum_minibatches = 2\nbatch_size = 32\nbuffer_size = 128\n\
                 target_network_frequency = 256\ngamma = 0.8\nlearning_rate = 0.01\nsteps = 32000"
            );
            let mut run = Run::create(
                &fixture,
                task.to_builder(),
                Settings::from_toml(&text).unwrap(),
                Existing::Refuse,
            )
            .unwrap();
            let env = task.env(0);
            if algo == "imitation" {
                run.demonstrate(env.as_ref(), &env.solve(&Default::default(), 0).actions).unwrap();
            }
            run.train(Hooks::new()).unwrap();
            for name in [
                ".lock",
                "checkpoint.safetensors",
                "curve.svg",
                "events.out.tfevents.bitgym",
                "metrics.jsonl",
            ] {
                fs::remove_file(fixture.join(name)).unwrap();
            }
        }
        for file in fs::read_dir(&fixture).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
        }
        let plays_well = || {
            let network = Network::load(copy.path().join("resume.safetensors")).unwrap();
            let summary = Evaluation::new(&task, 100).run(network.policy(&task).unwrap()).unwrap();
            assert!(summary.win_rate > Some(0.9) && summary.mean_excess < Some(0.3), "{algo}");
        };
        plays_well();
        let run = Run::resume(&copy, &registry()).unwrap();
        let longer = run.settings().clone().with_steps(run.steps() + 256);
        assert_eq!(run.with_settings(longer).unwrap().train(Hooks::new()).unwrap().steps, 32_256);
        plays_well();
    }
}
