//! `bitgym trace`

use anyhow::{Context, Result, bail};
use bitgym::gym::text::{printable, whole_number};
use bitgym::gym::{NO_ACTION, Options};
use bitgym::{Action, Env, Error, Task};
use serde_json::{Value, json};

use super::setup::hashed;
use crate::cli::TraceArgs;
use crate::output::{Exit, Output, count, merged, note};

pub(super) fn run(args: TraceArgs) -> Result<Exit> {
    let game = args.env.game()?;
    let purpose = "on a trace, which prints whole states and no observations";
    game.refuse_unused_options(purpose, |option| {
        Options::only_affects_observations(option.name) || game.option_hides_state(option)
    })?;
    let written = game.definition().notation().and_then(|notation| notation.read(&args.actions));
    let task = args.levels.apply(game)?.build()?;
    let actions = written.map_or_else(|| parse_actions(&args.actions, &task), Ok)?;
    let mut env = task.env(args.episode_seed.unwrap_or(hashed(args.seed)));
    let episode = env.episode();
    let start = json!({
        "action": null,
        "reward": 0.0,
        "level": task.level(episode.level)?.name(),
        "par": episode.par,
        // As text, since many JSON readers round numbers above 2^53.
        "episode_seed": episode.seed.to_string(),
    });
    Output::json(&line(env.as_ref(), start))?;
    for (played, &action) in actions.iter().enumerate() {
        if env.episode().status.is_over() {
            let left = count((actions.len() - played) as u64, "action");
            note(format_args!("the episode is over with {left} unplayed"));
            break;
        }
        let (step, events) = env.step_with_events(action)?;
        // Converting through text prints 0.1, where a cast would print 0.10000000149.
        let reward: f64 = step.reward.to_string().parse()?;
        let step_fields =
            json!({"action": action, "reward": reward, "illegal": step.illegal, "events": events});
        Output::json(&line(env.as_ref(), step_fields))?;
    }
    Ok(Exit::Yes)
}

fn line(env: &dyn Env, what_happened: Value) -> Value {
    let episode = env.episode();
    let head = merged(json!({"step": episode.length, "status": episode.status}), what_happened);
    merged(
        head,
        json!({"score": episode.score, "legal": env.legal_actions(), "state": env.describe()}),
    )
}

/// The whole list is parsed before any step, so that a typo cannot leave half a trace.
fn parse_actions(list: &str, task: &Task) -> Result<Vec<Action>> {
    let list = list.trim().trim_start_matches('[').trim_end_matches([']', ',']);
    let mut actions = Vec::new();
    for between_commas in list.split(',').filter(|_| !list.trim().is_empty()) {
        if between_commas.trim().is_empty() {
            bail!("item {} of --actions is empty", actions.len() + 1);
        }
        for word in between_commas.split_whitespace() {
            let context = || format!("item {} of --actions", actions.len() + 1);
            actions.push(parse_action(word, task).with_context(context)?);
        }
    }
    Ok(actions)
}

fn parse_action(word: &str, task: &Task) -> Result<Action> {
    let (names, count) = (task.spec().action_names, task.spaces().actions);
    if let Some(action) = names.iter().position(|name| name.eq_ignore_ascii_case(word)) {
        return Ok(action as Action);
    }
    match whole_number(word) {
        Some(number) if (0..count as i64).contains(&number) => Ok(number as Action),
        Some(number) if number == i64::from(NO_ACTION) => Ok(NO_ACTION),
        None if word.starts_with(char::is_alphabetic) && !names.is_empty() => {
            Err(Error::unknown("action", word, names).into())
        }
        _ => bail!("`{}` is out of range: actions are 0 to {}", printable(word), count - 1),
    }
}
