//! A segment: a batch of episodes with their setups and levels, which decodes on its own.
//!
//! Only plain numbers, strings and tuples are serialised here, so that no change to a public type
//! can change the format.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bitgym_gym::text::printable;
use bitgym_gym::{Action, Level, Reply, Spec, Status};

use super::columns::{self, ColumnReader, ColumnWriter, MAX_VALUE};
use super::replies;
use crate::{Assists, Class, Ending, Error, Replay, Result, Setup};

const MAX_EPISODES: usize = 8192;
const MAX_ACTIONS: usize = 2 << 20;

/// A segment is full once its actions and metadata bytes add up to this. That leaves room for one
/// more episode of a million three-byte actions, with its replies, within the reader's limit.
const FULL_SIZE: usize = 1 << 20;

pub(crate) const STATUSES: [Status; 4] =
    [Status::Playing, Status::Won, Status::Lost, Status::Truncated];

/// The end of the year 9999 in milliseconds, which `SystemTime` can hold on every platform.
const MAX_TIME: u64 = 253_402_300_799_999;

const MAX_RUN_ID: usize = 64;

/// Game id, options, player, class, run and tags.
type StoredSetup = (String, BTreeMap<String, String>, String, u8, Option<String>, Vec<String>);

/// Invariant: every index and range is in bounds. `decode` checks this for data from a file.
#[derive(Debug, Default)]
pub(crate) struct Segment {
    pub setups: Vec<Arc<Setup>>,
    /// Each level with the index of the setup under which it is played.
    pub levels: Vec<(usize, Level)>,
    pub rows: Vec<SegmentRow>,
    actions: Vec<Action>,
    replies: Vec<Reply>,
    /// The bytes of setups, levels and replies added so far.
    metadata_bytes: usize,
}

/// An episode in a segment.
#[derive(Debug, Clone)]
pub(crate) struct SegmentRow {
    pub level: usize,
    pub seed: u64,
    /// The episode's range in the segment's actions.
    pub actions: Range<usize>,
    /// Its range in the segment's replies.
    pub replies: Range<usize>,
    pub ending: Ending,
    pub help: Assists,
    pub training_step: Option<u64>,
    /// In milliseconds since 1970.
    pub time: u64,
}

impl SegmentRow {
    /// Converts a time to the unit of the field `time`.
    pub(crate) fn millis(time: SystemTime) -> u64 {
        let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        since.as_millis().min(MAX_TIME.into()) as u64
    }
}

impl Segment {
    pub(crate) const MAX_SETUPS: usize = 32;

    pub(crate) fn is_full(&self) -> bool {
        self.rows.len() == MAX_EPISODES
            || self.setups.len() == Self::MAX_SETUPS
            || self.metadata_bytes + self.actions.len() >= FULL_SIZE
    }

    /// Returns the new setup's index.
    pub(crate) fn add_setup(&mut self, setup: Setup) -> Result<usize> {
        check_run_id(setup.run_id.as_deref()).map_err(Error::Invalid)?;
        self.metadata_bytes += columns::readable_len(&store_setup(&setup))
            .ok_or_else(|| too_large("the options, player, run and tags are"))?;
        self.setups.push(Arc::new(setup));
        Ok(self.setups.len() - 1)
    }

    /// Refuses a level that a reader would refuse.
    pub(crate) fn check_level(level: &Level) -> Result<()> {
        if size_of::<u64>() + level.name().len().max(level.data().len()) > MAX_VALUE {
            return Err(too_large(&format!("level `{:.40}` is", printable(level.name()))));
        }
        Ok(())
    }

    /// Takes a [checked](Self::check_level) level, and returns its index.
    pub(crate) fn add_level(&mut self, setup: usize, level: Level) -> usize {
        self.metadata_bytes += level.name().len() + level.data().len();
        self.levels.push((setup, level));
        self.levels.len() - 1
    }

    /// Returns the range of the added actions.
    pub(crate) fn add_actions(&mut self, actions: &[Action]) -> Range<usize> {
        self.actions.extend_from_slice(actions);
        self.actions.len() - actions.len()..self.actions.len()
    }

    /// Takes replies that are [within the limits](replies::within_limits), and returns their range.
    pub(crate) fn add_replies(&mut self, replies: Vec<Reply>) -> Range<usize> {
        let start = self.replies.len();
        self.metadata_bytes += replies.iter().map(replies::stored_len).sum::<usize>();
        self.replies.extend(replies);
        start..self.replies.len()
    }

    /// Adds an episode from another file. Consecutive episodes on one level share its copy.
    pub(crate) fn add_replay(&mut self, replay: &Replay) -> Result<()> {
        Self::check_level(&replay.level)?;
        if replay.actions.len() > Spec::MAX_STEPS as usize {
            return Err(Error::Invalid(format!(
                "an episode has at most {} steps",
                Spec::MAX_STEPS
            )));
        }
        let replies = replies::within_limits(&replay.replies, replay.actions.len())
            .map_err(Error::Invalid)?;
        let setup = match self.setups.iter().position(|setup| *setup == replay.setup) {
            Some(setup) => setup,
            None => self.add_setup(Setup::clone(&replay.setup))?,
        };
        if self.levels.last().is_none_or(|last| (last.0, &last.1) != (setup, &replay.level)) {
            self.add_level(setup, replay.level.clone());
        }
        let row = SegmentRow {
            level: self.levels.len() - 1,
            seed: replay.seed,
            actions: self.add_actions(&replay.actions),
            replies: self.add_replies(replies),
            ending: replay.ending,
            help: replay.help,
            training_step: replay.training_step,
            time: SegmentRow::millis(replay.time),
        };
        self.rows.push(row);
        Ok(())
    }

    /// A copy with only the episodes for which `kept` is true, and only the levels and setups that
    /// those use.
    #[cfg(feature = "service")]
    pub(crate) fn filtered(&self, kept: &[bool]) -> Self {
        let mut rest = Self::default();
        let (mut setups, mut levels) =
            (vec![None; self.setups.len()], vec![None; self.levels.len()]);
        for (row, _) in self.rows.iter().zip(kept).filter(|(_, kept)| **kept) {
            let (setup, level) = &self.levels[row.level];
            let setup = *setups[*setup].get_or_insert_with(|| {
                rest.setups.push(self.setups[*setup].clone());
                rest.setups.len() - 1
            });
            let level =
                *levels[row.level].get_or_insert_with(|| rest.add_level(setup, level.clone()));
            let actions = rest.add_actions(self.actions(row));
            let replies = rest.add_replies(self.replies[row.replies.clone()].to_vec());
            rest.rows.push(SegmentRow { level, actions, replies, ..row.clone() });
        }
        rest
    }

    pub(crate) fn actions(&self, row: &SegmentRow) -> &[Action] {
        &self.actions[row.actions.clone()]
    }

    pub(crate) fn replay(&self, row: &SegmentRow, number: u64) -> Replay {
        let (setup, level) = &self.levels[row.level];
        Replay {
            number,
            setup: self.setups[*setup].clone(),
            level: level.clone(),
            seed: row.seed,
            actions: self.actions(row).to_vec(),
            replies: self.replies[row.replies.clone()].to_vec(),
            ending: row.ending,
            help: row.help,
            training_step: row.training_step,
            time: SystemTime::UNIX_EPOCH + Duration::from_millis(row.time),
        }
    }

    /// The body of the segment's record.
    pub(crate) fn encode(&self) -> io::Result<Vec<u8>> {
        let (mut out, levels, rows) =
            (ColumnWriter::default(), || self.levels.iter(), || self.rows.iter());
        out.column(self.setups.iter().map(|setup| store_setup(setup)));

        out.column(levels().map(|(setup, _)| setup));
        out.column(levels().map(|(_, level)| level.name()));
        out.column(levels().map(|(_, level)| level.par()));
        out.column(levels().map(|(_, level)| level.data()));

        out.column(delta_encode(rows().map(|row| row.level as u64)));
        out.column(rows().map(|row| row.seed.to_le_bytes()));
        out.column(rows().map(|row| row.actions.len()));
        out.column(rows().map(|row| row.ending.status as u8));
        out.column(rows().map(|row| row.ending.total_reward));
        out.column(rows().map(|row| row.ending.score));
        out.column(rows().map(|row| row.ending.state_hash.to_le_bytes()));
        out.column(rows().map(|row| row.help.bits()));
        let step = |row: &SegmentRow| row.training_step.map_or(0, |step| step.saturating_add(1));
        out.column(delta_encode(rows().map(step)));
        out.column(delta_encode(rows().map(|row| row.time)));

        out.column(self.actions.iter());

        let has_replies = !self.replies.is_empty();
        if has_replies || self.setups.iter().any(|setup| setup.run_id.is_some() || setup.training) {
            out.column(self.setups.iter().map(|setup| (&setup.run_id, setup.training)));
        }
        if has_replies {
            out.column(rows().map(|row| row.replies.len()));
            out.column(self.replies.iter().map(|reply| reply.step));
            out.column(self.replies.iter().map(|reply| &reply.text));
        }
        out.finish()
    }

    /// The decompressed size that a body declares. [`decode`](Self::decode) enforces it.
    #[cfg(feature = "push")]
    pub(crate) fn unpacked_len(body: &[u8]) -> u64 {
        body.first_chunk().map_or(0, |&length| u32::from_le_bytes(length).into())
    }

    /// Decodes the body of a record that holds `count` episodes. It ignores unknown trailing
    /// columns, so that columns can be added without a new format version.
    pub(crate) fn decode(body: &[u8], count: usize) -> Result<Self, String> {
        if count > MAX_EPISODES {
            return Err(format!("a segment of {count} episodes is over the limit"));
        }
        let mut input = ColumnReader::new(body)?;
        let mut setups: Vec<_> =
            input.up_to(Self::MAX_SETUPS, "setups")?.into_iter().map(load_setup).collect();
        let levels = decode_levels(&mut input, count, setups.len())?;
        let mut rows = decode_rows(&mut input, count, levels.len())?;
        let actions = input.exactly(rows.last().map_or(0, |row| row.actions.end), "actions")?;
        if !input.is_empty() {
            let runs: Vec<(Option<String>, bool)> = input.exactly(setups.len(), "runs")?;
            for (setup, (run_id, training)) in setups.iter_mut().zip(runs) {
                check_run_id(run_id.as_deref())?;
                (setup.run_id, setup.training) = (run_id, training);
            }
        }
        let replies =
            if input.is_empty() { Vec::new() } else { decode_replies(&mut input, &mut rows)? };
        let setups = setups.into_iter().map(Arc::new).collect();
        Ok(Self { setups, levels, rows, actions, replies, metadata_bytes: 0 })
    }
}

/// Also gives each row its range of them.
fn decode_replies(input: &mut ColumnReader, rows: &mut [SegmentRow]) -> Result<Vec<Reply>, String> {
    let counts: Vec<u32> = input.exactly(rows.len(), "reply counts")?;
    let steps: Vec<u32> = input.up_to(replies::MAX_IN_SEGMENT, "reply steps")?;
    let texts: Vec<String> = input.exactly(steps.len(), "replies")?;
    if counts.iter().copied().map(u64::from).sum::<u64>() != steps.len() as u64 {
        return Err("the replies do not add up to their counts".into());
    }
    let all = Vec::from_iter(steps.into_iter().zip(texts).map(|(step, text)| Reply { step, text }));
    let mut end = 0;
    for (row, count) in rows.iter_mut().zip(counts) {
        row.replies = end..end + count as usize;
        end = row.replies.end;
        replies::check_steps(&all[row.replies.clone()], row.actions.len())?;
    }
    Ok(all)
}

fn decode_levels(
    input: &mut ColumnReader,
    max_count: usize,
    setups: usize,
) -> Result<Vec<(usize, Level)>, String> {
    let owners: Vec<u64> = input.up_to(max_count, "level setups")?;
    let names: Vec<String> = input.exactly(owners.len(), "level names")?;
    let pars: Vec<Option<u32>> = input.exactly(owners.len(), "level pars")?;
    let data: Vec<Vec<u8>> = input.exactly(owners.len(), "level data")?;
    let levels = names.into_iter().zip(data).enumerate().map(|(i, (name, data))| {
        let level = Level::from_data(data).map_err(|_| "a level has no valid size")?;
        Ok((index(owners[i], setups, "setup")?, level.with_name(name).with_par(pars[i])))
    });
    levels.collect()
}

fn decode_rows(
    input: &mut ColumnReader,
    count: usize,
    levels: usize,
) -> Result<Vec<SegmentRow>, String> {
    let played = delta_decode(input.exactly(count, "levels")?);
    let seeds: Vec<[u8; 8]> = input.exactly(count, "seeds")?;
    let lengths: Vec<u32> = input.exactly(count, "lengths")?;
    let statuses: Vec<u8> = input.exactly(count, "statuses")?;
    let returns: Vec<f64> = input.exactly(count, "returns")?;
    let scores: Vec<Option<i64>> = input.exactly(count, "scores")?;
    let hashes: Vec<[u8; 8]> = input.exactly(count, "hashes")?;
    let help: Vec<u8> = input.exactly(count, "help")?;
    let steps = delta_decode(input.exactly(count, "training steps")?);
    let times = delta_decode(input.exactly(count, "times")?);

    if lengths.iter().copied().map(u64::from).sum::<u64>() > MAX_ACTIONS as u64 {
        return Err("the actions of a segment are over the limit".into());
    }
    if times.iter().any(|&time| time > MAX_TIME) {
        return Err("a time is after the year 9999".into());
    }
    let mut end = 0;
    let rows = (0..count).map(|i| {
        let start = end;
        end += lengths[i] as usize;
        Ok(SegmentRow {
            level: index(played[i], levels, "level")?,
            seed: u64::from_le_bytes(seeds[i]),
            actions: start..end,
            replies: 0..0,
            ending: Ending {
                status: STATUSES[index(statuses[i].into(), STATUSES.len(), "status")?],
                total_reward: returns[i],
                score: scores[i],
                state_hash: u64::from_le_bytes(hashes[i]),
            },
            help: Assists::from_bits(help[i]),
            training_step: steps[i].checked_sub(1),
            time: times[i],
        })
    });
    rows.collect()
}

fn index(value: u64, len: usize, what: &str) -> Result<usize, String> {
    if value < len as u64 { Ok(value as usize) } else { Err(format!("there is no {what} {value}")) }
}

/// Delta encoding. Slowly increasing values become runs, which compress well.
fn delta_encode(values: impl ExactSizeIterator<Item = u64>) -> impl ExactSizeIterator<Item = i64> {
    let mut last = 0;
    values.map(move |value| value.wrapping_sub(std::mem::replace(&mut last, value)) as i64)
}

/// Undoes [`delta_encode`].
fn delta_decode(deltas: Vec<i64>) -> Vec<u64> {
    let mut sum = 0u64;
    let add = |difference| {
        sum = sum.wrapping_add_signed(difference);
        sum
    };
    deltas.into_iter().map(add).collect()
}

fn store_setup(setup: &Setup) -> StoredSetup {
    let Setup { env, options, player, class, run, tags, .. } = setup.clone();
    (env, options, player, class.map_or(0, |class| class as u8 + 1), run, tags)
}

fn load_setup((env, options, player, class, run, tags): StoredSetup) -> Setup {
    let class = Class::ALL.into_iter().find(|&known| known as u8 + 1 == class);
    Setup { env, options, player, class, run, run_id: None, tags, training: false }
}

/// The service puts a run's id into URLs without escaping it.
fn check_run_id(id: Option<&str>) -> Result<(), String> {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
    match id {
        Some(id) if !(1..=MAX_RUN_ID).contains(&id.len()) || !id.bytes().all(is_safe) => {
            Err(format!("a run's id has 1 to {MAX_RUN_ID} ASCII letters, digits, `-` and `_`"))
        }
        _ => Ok(()),
    }
}

fn too_large(subject: &str) -> Error {
    Error::Invalid(format!("{subject} over a replay's limit of {} KiB", MAX_VALUE >> 10))
}
