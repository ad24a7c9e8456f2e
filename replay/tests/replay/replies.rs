//! A language model's replies in a recording.

use bitgym_gym::{NO_ACTION, Reply, Trajectory};
use bitgym_replay::{About, Class, Result, Writer};

use crate::support::{file, play, replays, row_task, verify};

fn record(writer: &Writer, steps: usize, replies: &[Reply]) -> Result<()> {
    let (task, actions) = (row_task(5), vec![NO_ACTION; steps]);
    let mut env = task.env(0);
    env.step_all(&actions).unwrap();
    let trajectory = Trajectory::of(env.as_ref(), &actions).with_replies(replies);
    writer.record(&task, &trajectory, &About::new("model").class(Class::LanguageModel))
}

fn said(texts: impl IntoIterator<Item = String>) -> Vec<Reply> {
    (0..).zip(texts).map(|(step, text)| Reply { step, text }).collect()
}

#[test]
fn replies_stay_with_their_episodes_and_are_copied() {
    let replies = said(["Grüß <b>dich</b>\n\0".into(), String::new()]);
    let bytes = file(|writer| {
        play(writer, &row_task(5), &About::new("ada"), &[0]).unwrap();
        record(writer, 3, &replies).unwrap();
        record(writer, 1, &replies[..1]).unwrap();
    });
    verify(&bytes).unwrap();
    let read = replays(&bytes);
    assert!(read.iter().map(|it| &it.replies[..]).eq([&[], &replies[..], &replies[..1]]));
    assert_eq!(read[1].setup.class, Some(Class::LanguageModel));
    assert_eq!(replays(&read[1].to_bytes().unwrap())[0].replies, replies);
}

#[test]
fn long_replies_lose_their_middle_and_the_file_stays_readable() {
    let long = |bytes: usize| format!("start {} end", "é".repeat(bytes / 2));
    let episodes =
        [vec![long(1 << 20), long(50_000)], vec![long(20_000); 2000], vec![long(90); 50_000]];
    let bytes = file(|writer| {
        for texts in episodes.iter().chain(&episodes) {
            record(writer, texts.len(), &said(texts.clone())).unwrap();
        }
    });
    let read = replays(&bytes);
    assert_eq!(read[0].replies[1].text, episodes[0][1]);
    for (replay, texts) in read.iter().zip(&episodes) {
        let text = &replay.replies[0].text;
        assert!(text.starts_with("start é") && text.contains("[…]") && text.ends_with("é end"));
        assert_eq!(replay.replies.len(), texts.len());
    }
}

#[test]
fn replies_that_match_no_step_are_refused() {
    file(|writer| {
        let two = said([String::new(), String::new()]);
        assert!(record(writer, 1, &two).is_err());
        assert!(record(writer, 2, &[two[1].clone(), two[0].clone()]).is_err());
    });
}
