//! `bitgym eval --model`: a served language model plays the episodes of an evaluation.

mod client;
mod log;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use bitgym::replay::{About, Class};
use bitgym::text::{TextEnv, TextOptions, TextView};
use bitgym::{Rng, Task};
use serde::Serialize;
use serde_json::{Value, json};

use self::client::{ChatClient, Completion, RequestFailure};
use self::log::{LoggedReply, Replies, ReplyLog};
use crate::cli::ModelFlags;
use crate::output::{count, counter, merged, note, printable_path};

/// After this many episodes in a row have failed, the server is taken to be down.
const FAILURES_IN_A_ROW: usize = 8;

/// What the replies of the finished episodes add up to.
#[derive(Debug, Default, Serialize)]
pub(super) struct Usage {
    pub replies: u64,
    /// Those in which no move was found.
    pub unparsed: u64,
    /// Those that the limit of tokens ended.
    pub cut_off: u64,
    /// A reply without a move counts as one.
    pub illegal_moves: u64,
    /// `None` if the server does not count them.
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
}

impl Usage {
    fn of(completion: &Completion, is_unparsed: bool) -> Self {
        Self {
            replies: 1,
            unparsed: is_unparsed.into(),
            cut_off: (completion.finish_reason.as_deref() == Some("length")).into(),
            illegal_moves: 0,
            prompt_tokens: completion.prompt_tokens,
            completion_tokens: completion.completion_tokens,
        }
    }

    fn add(&mut self, other: &Self) {
        let sum = |a: Option<u64>, b| a.into_iter().chain(b).reduce(u64::saturating_add);
        self.replies += other.replies;
        self.unparsed += other.unparsed;
        self.cut_off += other.cut_off;
        self.illegal_moves += other.illegal_moves;
        self.prompt_tokens = sum(self.prompt_tokens, other.prompt_tokens);
        self.completion_tokens = sum(self.completion_tokens, other.completion_tokens);
    }

    pub(super) fn describe(&self) -> String {
        let parts = [
            Some(replies(self.replies)),
            Some(format!("{} of them without a move", self.unparsed)),
            Some(count(self.illegal_moves, "illegal move")),
            (self.cut_off > 0).then(|| format!("{} hit the token limit", self.cut_off)),
            self.prompt_tokens.map(|tokens| count(tokens, "prompt token")),
            self.completion_tokens.map(|tokens| count(tokens, "completion token")),
        ];
        Vec::from_iter(parts.into_iter().flatten()).join(", ")
    }
}

fn replies(number: u64) -> String {
    count(number, "reply").replace("replys", "replies")
}

/// The episodes that a model has finished, by their numbers.
pub(super) struct ModelPlays {
    pub episodes: BTreeMap<u64, TextEnv>,
    pub usage: Usage,
    /// Why a request failed, if any episode is missing.
    pub failure: Option<String>,
}

/// A language model behind an address.
pub(super) struct ServedModel<'a> {
    name: &'a str,
    client: ChatClient,
    options: TextOptions,
    log_path: &'a Path,
    parallel: u64,
}

impl<'a> ServedModel<'a> {
    pub(super) fn new(name: &'a str, flags: &'a ModelFlags, task: &Task) -> Result<Self> {
        let (options, client) = (flags.text.options(), ChatClient::new(name, flags)?);
        TextView::new(task, options)?;
        let log_path = flags.replies.as_deref().context("--model needs --replies")?;
        Ok(Self { name, client, options, log_path, parallel: flags.parallel })
    }

    /// How it is asked, as fields of JSON.
    pub(super) fn settings(&self) -> Value {
        json!({"model": self.name, "text": self.options, "params": self.client.params()})
    }

    /// The settings are tags, so that each has an entry of its own on a leaderboard.
    pub(super) fn about(&self) -> About {
        let mut settings = merged(json!(self.options), self.client.params());
        let settings = settings.as_object_mut().map(std::mem::take).unwrap_or_default();
        let tag = |(name, value): (String, Value)| {
            format!("{name}={}", value.as_str().map_or(value.to_string(), String::from))
        };
        let about = About::new(self.name).class(Class::LanguageModel);
        settings.into_iter().map(tag).fold(about, About::tag)
    }

    /// Plays the first `episodes` of the evaluation sequence. It asks the model only for the replies
    /// that the log lacks.
    pub(super) fn play(&self, task: &Task, seed: u64, episodes: u64) -> Result<ModelPlays> {
        let game =
            json!({"env": task.spec().id, "options": task.options(), "seed": seed.to_string()});
        let (log, logged) = ReplyLog::open(self.log_path, merged(game, self.settings()))?;
        if !logged.is_empty() {
            let known = replies(logged.values().map(|it| it.len() as u64).sum());
            note(format_args!("Going on from {known} in {}.", printable_path(self.log_path)));
        }
        let view = TextView::new(task, self.options)?;
        let run = Run { model: self, view, seed, log, logged, is_stopped: false.into() };
        let (next, failures, bar) =
            (AtomicU64::new(0), AtomicUsize::new(0), counter("episodes", episodes));
        let work = || {
            let mut results = Vec::new();
            while let number = next.fetch_add(1, Ordering::Relaxed)
                && number < episodes
                && (!run.is_stopped() || run.logged.contains_key(&number))
            {
                let result = run.episode(number);
                let is_hopeless = match &result {
                    Ok(Ending::Finished(..)) => {
                        failures.store(0, Ordering::Relaxed);
                        bar.inc(1);
                        false
                    }
                    // Once the server has played, a refusal is about that one prompt.
                    Ok(Ending::Failed(it))
                        if !it.is_fatal && !it.is_transient && bar.position() > 0 =>
                    {
                        false
                    }
                    Ok(Ending::Failed(failure)) => {
                        failure.is_fatal
                            || failures.fetch_add(1, Ordering::Relaxed) + 1 >= FAILURES_IN_A_ROW
                    }
                    Ok(Ending::Stopped) | Err(_) => true,
                };
                run.is_stopped.fetch_or(is_hopeless, Ordering::Relaxed);
                results.push((number, result));
            }
            results
        };
        let results = thread::scope(|scope| -> Result<Vec<_>> {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work);
            let workers: Vec<_> =
                (0..self.parallel.min(episodes)).map(spawn).collect::<Result<_, _>>()?;
            let results = workers.into_iter().map(|worker| worker.join());
            Ok(results
                .flat_map(|it| it.unwrap_or_else(|it| std::panic::resume_unwind(it)))
                .collect())
        })?;

        let mut plays =
            ModelPlays { episodes: BTreeMap::new(), usage: Usage::default(), failure: None };
        for (number, result) in results {
            match result? {
                Ending::Finished(env, usage) => {
                    plays.usage.add(&usage);
                    plays.episodes.insert(number, *env);
                }
                Ending::Failed(failure) if failure.is_fatal => bail!(failure.message),
                Ending::Failed(failure) => plays.failure = Some(failure.message),
                Ending::Stopped => {}
            }
        }
        Ok(plays)
    }
}

enum Ending {
    Finished(Box<TextEnv>, Usage),
    Failed(RequestFailure),
    /// Failures in other episodes have ended the run.
    Stopped,
}

/// What the threads of an evaluation share.
struct Run<'a> {
    model: &'a ServedModel<'a>,
    view: TextView,
    seed: u64,
    log: ReplyLog,
    logged: Replies,
    is_stopped: AtomicBool,
}

impl Run<'_> {
    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    fn episode(&self, number: u64) -> Result<Ending> {
        let (mut env, mut usage) = (self.view.env(0), Usage::default());
        env.reset(self.view.task().listed_episode(self.seed, number).0)?;
        // A state's hash leaves out what never changes in its level.
        let level = self.view.task().level(env.env().episode().level)?;
        let level_hash = level.data().iter().fold(0, |hash, &byte| Rng::derive(hash, byte.into()));
        let mut logged = self.logged.get(&number).into_iter().flatten();
        while !env.env().episode().status.is_over() {
            let (step, state) = (
                env.env().episode().length,
                format!("{:016x}", env.env().state_hash() ^ level_hash),
            );
            let reply = match logged.next() {
                Some(reply) => reply.clone(),
                None if self.is_stopped() => return Ok(Ending::Stopped),
                None => match self.model.client.complete(&env.messages()) {
                    Ok(completion) => {
                        let reply =
                            LoggedReply { episode: number, step, state: state.clone(), completion };
                        self.log.add(&reply)?;
                        reply
                    }
                    Err(failure) => return Ok(Ending::Failed(failure)),
                },
            };
            ensure!(
                (reply.step, &reply.state) == (step, &state),
                "{} has a reply to another state in episode {number}, as when the levels have \
                 changed; give --replies another file",
                printable_path(self.model.log_path)
            );
            let turn = env.step(&reply.completion.reply)?;
            usage.add(&Usage::of(&reply.completion, turn.error.is_some()));
        }
        usage.illegal_moves = u64::from(env.score().illegal);
        Ok(Ending::Finished(Box::new(env), usage))
    }
}
