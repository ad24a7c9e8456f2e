//! What goes into a writer comes out of a reader.

use std::time::{Duration, SystemTime};
use std::{fs, io, thread};

use bitgym_gym::{Autoreset, Level, Size, Status, Trajectory, VecOptions};
use bitgym_replay::{About, Assists, Error, Reader, Summary, Writer};

use crate::support::*;
use crate::trek::{self, DIG, JUMP, LEFT, RIGHT};

#[test]
fn a_batch_is_recorded_as_it_played_in_every_autoreset_mode() {
    let task = pool_task(&[("split", "test"), ("prize", "2.5")]);
    for mode in [Autoreset::SameStep, Autoreset::NextStep, Autoreset::Disabled] {
        let mut envs = task.vec_env(VecOptions::new(130).autoreset(mode).threads(2)).unwrap();
        let mut ended = Vec::new();
        let bytes = file(|writer| {
            envs.set_recorder(Some(writer.recorder(About::new("random"))));
            ended = play_randomly(envs.as_mut(), 40);
        });
        let (replays, totals) = (replays(&bytes), verify(&bytes).unwrap());
        assert!(ended.len() >= 130);
        assert!(totals.won * totals.lost * totals.truncated > 0, "{totals:?}");
        assert_eq!((replays.len(), totals.episodes), (ended.len(), ended.len() as u64));
        assert_eq!(
            totals.steps,
            ended.iter().map(|episode| u64::from(episode.length)).sum::<u64>()
        );
        for (replay, episode) in replays.iter().zip(ended) {
            let (ending, level) = (replay.ending, task.level(episode.level).unwrap());
            assert_eq!((replay.seed, &replay.level), (episode.seed, &level));
            assert_eq!((ending.status, ending.score), (episode.status, episode.score));
            assert_eq!(ending.total_reward, episode.total_reward);
        }
    }
}

#[test]
fn any_episode_of_many_segments_opens_alone() {
    let mut envs = pool_task(&[]).vec_env(VecOptions::new(1000)).unwrap();
    let bytes = file(|writer| {
        envs.set_recorder(Some(writer.recorder(About::new("random"))));
        play_randomly(envs.as_mut(), 100);
    });
    let (all, mut reader) = (replays(&bytes), open(&bytes).unwrap());
    for number in [16_384, 0, 8191, 8192, all.len() - 1] {
        let replay = reader.episode(number as u64).unwrap();
        assert_eq!((&replay, replay.number), (&all[number], number as u64));
        replay.verify(&trek::registry()).unwrap();
    }
    let past = reader.episode(all.len() as u64).unwrap_err().to_string();
    assert_eq!(past, format!("no episode {}: episodes are 0 to {}", all.len(), all.len() - 1));
    // The seed and the hash are 16 of these bytes, and cannot be compressed.
    assert!(bytes.len() < 23 * all.len(), "{} bytes for {} episodes", bytes.len(), all.len());
}

#[test]
fn a_person_is_recorded_with_their_help_and_may_give_up() {
    let help = Assists::default().undo(true).bot(true);
    let about = About::new("ada\u{1b}[2J").run("tuesday").tag("a").tag("b").help(help);
    let before = SystemTime::now() - Duration::from_millis(1);
    let bytes = file(|writer| play(writer, &row_task(5), &about, &[DIG, JUMP, RIGHT]).unwrap());
    let [replay] = &replays(&bytes)[..] else { panic!("one episode was recorded") };
    assert_eq!((&replay.actions[..], replay.help), (&[DIG, JUMP, RIGHT][..], help));
    assert_eq!((replay.ending.status, replay.training_step), (Status::Playing, None));
    assert!((before..=SystemTime::now()).contains(&replay.time));
    assert_eq!(
        replay.setup.to_string(),
        "Trek-v0 by ada\\u{1b}[2J in run tuesday [a] [b] \
         (max_steps=1000000 obs=planes prize=1 size=5x1 split=train)"
    );
    assert_eq!(verify(&bytes).unwrap().unfinished, 1);
}

#[test]
fn the_training_step_follows_a_learner_and_stands_still_for_a_trained_player() {
    let steps = |about: About| {
        let mut envs = row_task(4).vec_env(VecOptions::new(2)).unwrap();
        let bytes = file(|writer| {
            envs.set_recorder(Some(writer.recorder(about)));
            (0..2).for_each(|_| _ = envs.step(&[LEFT, RIGHT]).unwrap());
        });
        replays(&bytes).iter().map(|replay| replay.training_step.unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(steps(About::new("ppo").training_from(100)), [102, 104, 104]);
    assert_eq!(steps(About::new("ppo").trained_for(0)), [0, 0, 0]);
}

#[test]
fn games_share_a_file_and_the_summary_tells_them_apart() {
    let hike = trek::registry().task("hike").unwrap().levels(vec![trek::level(3)]).build().unwrap();
    let (trek, about) = (row_task(4), About::new("ada"));
    let bytes = file(|writer| {
        for _ in 0..2 {
            play(writer, &trek, &about, &[RIGHT, RIGHT]).unwrap();
            play(writer, &hike, &about, &[LEFT]).unwrap();
            play(writer, &trek, &about, &[DIG]).unwrap();
            writer.flush().unwrap();
        }
    });
    let summary = open(&bytes).unwrap().summary().unwrap();
    assert_eq!((summary.totals, summary.bytes), (verify(&bytes).unwrap(), bytes.len() as u64));
    let json = serde_json::to_value(summary).unwrap();
    assert_eq!([&json["episodes"], &json["steps"]], [6, 8]);
    let groups = json["groups"].as_array().unwrap().iter();
    let line = |g: &serde_json::Value| format!("{} {} {}", g["env"], g["won"], g["lost"]);
    assert_eq!(groups.map(line).collect::<Vec<_>>(), [r#""Trek-v0" 2 0"#, r#""Hike-v0" 0 2"#]);
}

#[test]
fn more_players_than_a_segment_or_a_summary_holds_are_all_counted() {
    let bytes = file(|writer| {
        let task = row_task(4);
        (0..100).for_each(|i| play(writer, &task, &About::new(i.to_string()), &[LEFT]).unwrap());
    });
    let summary = open(&bytes).unwrap().summary().unwrap();
    assert_eq!((summary.totals.episodes, summary.groups.len()), (100, Summary::MAX_GROUPS));
    assert_eq!(replays(&bytes)[99].setup.player, "99");
}

#[test]
fn tasks_with_equal_options_keep_their_own_levels() {
    let bytes = file(|writer| {
        for width in [4, 5, 6] {
            let builder = pool_task(&[]).to_builder().levels(vec![trek::level(width)]);
            play(writer, &builder.build().unwrap(), &About::new("ada"), &[RIGHT]).unwrap();
        }
    });
    let levels: Vec<_> = replays(&bytes).into_iter().map(|replay| replay.level).collect();
    assert_eq!(levels, [4, 5, 6].map(trek::level));
}

#[test]
fn the_longest_episodes_fit() {
    let (almost, longest) = (vec![JUMP; 999_999], vec![JUMP; 1_000_000]);
    let totals = verify(&episodes(&[(4, &almost), (4, &longest), (4, &longest)])).unwrap();
    assert_eq!((totals.steps, totals.truncated), (2_999_999, 2));
}

#[test]
fn what_a_reader_would_refuse_is_not_written_and_the_file_goes_on() {
    let padded = |bytes: usize| {
        let level = Level::new(Size::new(4, 1), |out| out.raw(&vec![0; bytes - 2]));
        row_task(4).to_builder().levels(vec![level.with_name("big")]).build().unwrap()
    };
    let (task, about) = (row_task(4), About::new("ada"));
    let bytes = file(|writer| {
        let refusals = [
            play(writer, &padded(65_529), &about, &[]),
            play(writer, &task, &About::new("a".repeat(70_000)), &[]),
            writer.record(&task, &Trajectory::of(task.env(0).as_ref(), &[DIG]), &about),
        ];
        assert_eq!(
            refusals.map(|refusal| refusal.unwrap_err().to_string()),
            [
                "level `big` is over a replay's limit of 64 KiB",
                "the options, player, run and tags are over a replay's limit of 64 KiB",
                "got 1 actions for 0 steps",
            ]
        );
        play(writer, &padded(65_528), &about, &[]).unwrap();
    });
    assert_eq!(verify(&bytes).unwrap().episodes, 1);
}

#[test]
fn a_file_is_only_overwritten_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("run.bgr");
    fs::write(&path, FIXTURE).unwrap();
    assert!(matches!(Writer::create(&path), Err(Error::Exists(_))));
    assert_eq!(fs::read(&path).unwrap(), FIXTURE);

    Writer::overwrite(&path).unwrap().finish().unwrap();
    let error = Reader::open(&path).unwrap().episode(0).unwrap_err();
    assert_eq!(error.to_string(), "no episode 0: the file has none");
    assert!(matches!(Writer::create(folder.path().join("no/run.bgr")), Err(Error::Open { .. })));
    assert!(matches!(Reader::open(folder.path()), Err(Error::Open { .. })));
}

#[test]
fn an_old_file_stays_whole_and_locked_until_the_new_one_is_finished() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    let episodes =
        |name: &str| Reader::open(path(name)).unwrap().summary().unwrap().totals.episodes;
    let start = |count| {
        let writer = Writer::overwrite(path("a.bgr")).unwrap();
        (0..count).for_each(|_| play(&writer, &row_task(4), &About::new("ada"), &[LEFT]).unwrap());
        writer
    };
    fs::write(path("a.bgr"), FIXTURE).unwrap();
    drop(start(2));
    let writer = start(3);
    assert_eq!(writer.path(), Some(path("a.bgr.partial-2").as_path()));
    assert_eq!(fs::read(path("a.bgr")).unwrap(), FIXTURE);
    let refusal = Writer::overwrite(path("a.bgr")).unwrap_err();
    assert!(refusal.to_string().contains("another recording"));
    writer.finish().unwrap();
    assert_eq!([episodes("a.bgr.partial"), episodes("a.bgr")], [2, 3]);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_writer_that_is_dropped_before_any_episode_leaves_all_as_it_was() {
    for before in [None, Some(&[][..]), Some(FIXTURE)] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.bgr");
        before.iter().for_each(|bytes| fs::write(&path, bytes).unwrap());
        drop(Writer::overwrite(&path).unwrap());
        assert_eq!(fs::read(&path).ok().as_deref(), before);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), before.iter().len());
    }
}

#[test]
fn an_episode_reaches_the_file_though_nothing_follows_it() {
    let (disk, writer) = Disk::with_room(usize::MAX);
    play(&writer, &row_task(4), &About::new("ada"), &[LEFT]).unwrap();
    let arrived = (0..6000).any(|_| {
        thread::sleep(Duration::from_millis(10));
        open(&disk.bytes()).unwrap().episode(0).is_ok()
    });
    assert!(arrived);
    assert!(matches!(verify(&disk.bytes()), Err(Error::Cut { episodes: 1, .. })));
    drop(writer);
    assert_eq!(verify(&disk.bytes()).unwrap().episodes, 1);
}

#[test]
fn a_panic_keeps_the_episodes_and_leaves_the_file_open() {
    let (disk, writer) = Disk::with_room(usize::MAX);
    let crash = thread::spawn(move || {
        play(&writer, &row_task(4), &About::new("ada"), &[LEFT]).unwrap();
        panic!("the run crashes");
    });
    assert!(crash.join().is_err());
    assert!(matches!(verify(&disk.bytes()), Err(Error::Cut { episodes: 1, .. })));
}

#[test]
fn a_full_disk_stops_the_recording_and_keeps_what_was_written() {
    let (disk, writer) = Disk::with_room(300);
    let mut envs = row_task(4).vec_env(VecOptions::new(1)).unwrap();
    envs.set_recorder(Some(writer.recorder(About::new("ada"))));
    for fits in [true, false] {
        envs.step(&[LEFT]).unwrap();
        assert_eq!(writer.flush().is_ok(), fits);
    }
    let full = |cause: &io::Error| cause.kind() == io::ErrorKind::StorageFull;
    assert!(matches!(envs.step(&[LEFT]), Err(bitgym_gym::Error::Recording(cause)) if full(&cause)));
    assert!(matches!(writer.finish(), Err(Error::Write(cause)) if full(&cause)));
    assert!(matches!(verify(&disk.bytes()), Err(Error::Cut { offset: 300, episodes: 1, .. })));
    assert_eq!(open(&disk.bytes()).unwrap().episode(0).unwrap().actions, [LEFT]);
}

#[test]
fn a_recorder_that_outlives_its_writer_says_so() {
    let mut envs = row_task(4).vec_env(VecOptions::new(1)).unwrap();
    file(|writer| _ = envs.set_recorder(Some(writer.recorder(About::new("ada")))));
    let error = envs.step(&[LEFT]).unwrap_err();
    assert_eq!(error.to_string(), "cannot record: the recording is finished");
}
