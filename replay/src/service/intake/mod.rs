//! Verifying an upload, and extracting what the database stores about it. Nothing here touches the
//! database.

mod episode;
mod pools;
mod ranking;

use std::io::Cursor;
use std::time::Instant;

use axum::http::StatusCode;
use bitgym_gym::Registry;
use hashbrown::HashMap;

pub(super) use self::episode::{EpisodeMetrics, TestEpisode, VerifiedEpisode};
pub(super) use self::pools::{Pools, ShippedLevels};
use self::ranking::Ranking;
pub(super) use self::ranking::{Contestant, LeaderboardTest, TEST_EPISODES};
use super::limits;
use super::problem::{ApiResult, Problem};
use crate::format::{RecordPosition, Segment};
use crate::reader::PackedSegment;
use crate::{Reader, Setup, verify};

/// An upload that has been verified.
#[derive(Default)]
pub(super) struct Upload {
    pub setups: Vec<Setup>,
    pub levels: Vec<LevelKey>,
    pub segments: Vec<VerifiedSegment>,
    pub ranking: Ranking,
    pub steps: u64,
    pub bytes: usize,
}

/// The identity of a level. Levels that do not ship with bitgym are identified by name alone.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct LevelKey {
    pub env: &'static str,
    pub name: String,
    pub shipped: bool,
    pub par: Option<u32>,
}

pub(super) struct VerifiedSegment {
    pub digest: blake3::Hash,
    pub body: Vec<u8>,
    pub episodes: Vec<VerifiedEpisode>,
}

struct Intake<'a> {
    registry: &'a Registry,
    pools: &'a Pools,
    upload: Upload,
    levels: HashMap<LevelKey, usize>,
}

pub(super) fn check(body: Vec<u8>, registry: &Registry, pools: &Pools) -> ApiResult<Upload> {
    let (began, bytes) = (Instant::now(), body.len());
    if body.starts_with(b"--") {
        return Err(Problem::bad_request(
            "send the file itself as the body, and not a form: --data-binary in curl",
        ));
    }
    // The size limits are checked from the headers, before anything is decompressed.
    let segments = Reader::new(Cursor::new(body))?
        .segments(RecordPosition::START)
        .take(limits::EPISODES as usize + 1)
        .collect::<Result<Vec<_>, _>>()?;
    let total = |each: fn(&PackedSegment) -> u64| segments.iter().map(each).sum::<u64>();
    if total(|packed| Segment::unpacked_len(&packed.body)) > limits::UNPACKED {
        return Err(Problem::too_large("MiB unpacked", limits::UNPACKED >> 20));
    }
    match total(|packed| packed.episodes.into()) {
        0 => return Err(Problem::bad_request("the file holds no episode")),
        1..=limits::EPISODES => {}
        _ => return Err(Problem::too_large("episodes", limits::EPISODES)),
    }
    let upload = Upload { bytes, ..Upload::default() };
    let mut intake = Intake { registry, pools, upload, levels: HashMap::new() };
    for packed in segments {
        if began.elapsed() > limits::TIME {
            return Err(Problem::too_large("seconds to verify", limits::TIME.as_secs()));
        }
        intake.add(packed)?;
    }
    Ok(intake.upload)
}

impl Intake<'_> {
    fn add(&mut self, packed: PackedSegment) -> ApiResult<()> {
        let (first, segment) = packed.unpack()?;
        self.upload.steps += segment.rows.iter().map(|row| row.actions.len() as u64).sum::<u64>();
        if self.upload.steps > limits::STEPS {
            return Err(Problem::too_large("steps", limits::STEPS));
        }
        // After this, the file's results can be trusted.
        verify::segment(self.registry, &segment, first)?;

        let (mut setups, mut levels) =
            (vec![None; segment.setups.len()], vec![None; segment.levels.len()]);
        let mut episodes = Vec::with_capacity(segment.rows.len());
        for (number, row) in (first..).zip(&segment.rows) {
            let (segment_setup, level) = &segment.levels[row.level];
            let (setup, shipped) = match &mut setups[*segment_setup] {
                Some(known) => known,
                unknown => {
                    let setup = self.setup(&segment.setups[*segment_setup])?;
                    let shipped =
                        self.pools.levels_of(self.registry, &self.upload.setups[setup])?;
                    unknown.insert((setup, shipped))
                }
            };
            let (index, pool_index, par) = match levels[row.level] {
                Some(known) => known,
                None => {
                    check_name("level's name", level.name())?;
                    let (pool_index, par) = shipped.find(level).unzip();
                    let (env, name, par) = (shipped.env, level.name().to_owned(), par.flatten());
                    if pool_index.is_some() && level.par() != par {
                        return Err(forged_par(number, &name, level.par(), par));
                    }
                    let index =
                        self.level(LevelKey { env, name, shipped: pool_index.is_some(), par });
                    *levels[row.level].insert((index, pool_index, par))
                }
            };
            let (metrics, seed, help) = (EpisodeMetrics::new(row, par), row.seed, row.help);
            let test = self.upload.ranking.test(*setup).zip(pool_index);
            let test = test.and_then(|(test, pool_index)| test.identify(&segment, row, pool_index));
            let verified =
                VerifiedEpisode { setup: *setup, level: index, seed, help, metrics, test };
            if !self.upload.setups[*setup].training {
                self.upload.ranking.add(&verified, pool_index);
            }
            episodes.push(verified);
        }
        let digest = blake3::hash(&packed.body);
        self.upload.segments.push(VerifiedSegment { digest, body: packed.body, episodes });
        Ok(())
    }

    fn setup(&mut self, given: &Setup) -> ApiResult<usize> {
        let env = self.registry.task(&given.env).map_err(Problem::bad_request)?.spec().id.into();
        let setup =
            Setup { env, run: given.run.clone().filter(|run| !run.is_empty()), ..given.clone() };
        if let Some(known) = self.upload.setups.iter().position(|known| *known == setup) {
            return Ok(known);
        }
        if matches!(setup.run.as_deref(), Some("." | "..")) {
            return Err(Problem::bad_request(
                "a run cannot be called `.` or `..`, which no address can hold",
            ));
        }
        check_name("player's name", &setup.player)?;
        setup.run.iter().try_for_each(|run| check_name("run's name", run))?;
        for tag in setup.tags.iter().chain(setup.options.values()) {
            check_name("tag or option", tag)?;
        }
        if setup.tags.len() > limits::TAGS {
            return Err(Problem::too_large("tags on an episode", limits::TAGS));
        } else if self.upload.setups.len() == limits::SETUPS {
            return Err(Problem::too_large(
                "combinations of game, options, player, run and tags",
                limits::SETUPS,
            ));
        }
        self.upload.ranking.add_setup(self.registry, &setup);
        self.upload.setups.push(setup);
        Ok(self.upload.setups.len() - 1)
    }

    fn level(&mut self, key: LevelKey) -> usize {
        *self.levels.entry(key).or_insert_with_key(|key| {
            self.upload.levels.push(key.clone());
            self.upload.levels.len() - 1
        })
    }
}

fn check_name(what: &str, name: &str) -> ApiResult<()> {
    match name.len() {
        ..=limits::NAME => Ok(()),
        _ => Err(Problem::too_large(&format!("bytes in a {what}"), limits::NAME)),
    }
}

fn forged_par(episode: u64, level: &str, claimed: Option<u32>, actual: Option<u32>) -> Problem {
    let [claimed, actual] =
        [claimed, actual].map(|par| par.map_or("none".into(), |par| par.to_string()));
    let message = format!(
        "episode {episode} gives level `{level}` a par of {claimed}, and its par is {actual}"
    );
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "wrong_par", message)
}
