//! `bitgym replay info`

use anyhow::Result;
use bitgym::Status;
use bitgym::gym::text::printable;
use bitgym::replay::{Group, Reader, Replay, Selection, Tally};
use serde_json::json;

use super::amount;
use crate::cli::Info;
use crate::output::{Exit, Output, count, merged, note, shown};

/// How many episodes a sorted list has, unless --count says.
const TOP: u64 = 20;

pub(super) fn run(args: &Info, out: &Output) -> Result<Exit> {
    let (mut reader, file) = (Reader::open(&args.file)?, shown(&args.file));
    let selection = args.choice.selection(args.choice.sort.filter(|_| !args.list).map(|_| TOP));
    let mut plain = Selection::default();
    plain.first = selection.first;
    if args.list || selection != plain {
        return list(&mut reader, &selection, out);
    }
    if let Some(number) = args.choice.episode {
        let replay = reader.episode(number)?;
        let line = merged(json!({"episodes": 1}), replay.brief());
        let line = merged(line, json!({"actions": replay.actions}));
        out.result(&line, format_args!("{file}: {}", describe(&replay)))?;
        return Ok(Exit::Yes);
    }
    let (summary, end) = reader.summary_so_far();
    if end.is_ok() || summary.tally.episodes > 0 {
        let groups = String::from_iter(summary.groups.iter().map(group));
        let words = format!(
            "{file}: {}, {}{groups}",
            in_words(&summary.tally),
            count(summary.bytes, "byte")
        );
        out.result(&merged(json!({"whole": end.is_ok()}), &summary), words)?;
    }
    Ok(end.map(|()| Exit::Yes)?)
}

fn list(reader: &mut Reader, selection: &Selection, out: &Output) -> Result<Exit> {
    let mut listed = 0;
    for replay in reader.select(selection) {
        let replay = replay?;
        let header = format!(
            "{}\n",
            row([
                "episode",
                "outcome",
                "steps",
                "par",
                "over",
                "return",
                "score",
                "game, level and player"
            ])
        );
        let header = if listed == 0 { header.as_str() } else { "" };
        out.item(&json!(replay.brief()), format_args!("{header}{}", row(cells(&replay))))?;
        listed += 1;
    }
    if listed == 0 {
        note("No episode matches.");
    } else if selection.limit == Some(TOP) && listed == TOP {
        note(format_args!("These are the first {TOP}; --count or --list gives more."));
    }
    Ok(Exit::Yes)
}

fn row([episode, outcome, steps, par, over, total, score, rest]: [impl AsRef<str>; 8]) -> String {
    let [episode, outcome, steps, par, over, total, score, rest] =
        [&episode, &outcome, &steps, &par, &over, &total, &score, &rest].map(AsRef::as_ref);
    format!(
        "{episode:>8}  {outcome:<10} {steps:>6} {par:>5} {over:>5} {total:>9} {score:>8}  {rest}"
    )
}

fn cells(replay: &Replay) -> [String; 8] {
    let or_dash = |number: Option<i64>| number.map_or("-".into(), |number| number.to_string());
    let names = format!("{} {} {}", replay.setup.env, replay.level.name(), replay.setup.player);
    [
        replay.number.to_string(),
        outcome(replay),
        replay.actions.len().to_string(),
        or_dash(replay.level.par().map(i64::from)),
        or_dash(replay.excess()),
        format!("{:.3}", replay.ending.total_reward),
        or_dash(replay.ending.score),
        printable(&names).into_owned(),
    ]
}

fn outcome(replay: &Replay) -> String {
    match replay.ending.status {
        Status::Playing => "unfinished".into(),
        status => status.to_string(),
    }
}

fn describe(replay: &Replay) -> String {
    let Replay { number, setup, level, seed, actions, help, .. } = replay;
    let par = level.par().map(|par| format!(" (par {par})")).unwrap_or_default();
    let helped =
        [(help.undo, ", with undo"), (help.hints, ", with hints"), (help.bot, ", with a bot")];
    let helped =
        String::from_iter(helped.into_iter().filter_map(|(was, words)| was.then_some(words)));
    let trained =
        replay.training_step.map(|step| format!(", at training step {step}")).unwrap_or_default();
    let (name, steps) = (printable(level.name()), count(actions.len() as u64, "step"));
    let (outcome, list) =
        (outcome(replay), Vec::from_iter(actions.iter().map(ToString::to_string)).join(","));
    format!(
        "episode {number}, {setup}\n  level {name}{par}, episode seed {seed}: {outcome} after \
         {steps}{helped}{trained}\n  actions {list}"
    )
}

fn group(group: &Group) -> String {
    let means = [
        ("return", group.mean_return),
        ("score", group.mean_score),
        ("over par", group.mean_excess),
    ];
    let means =
        means.into_iter().filter_map(|(name, mean)| Some(format!("{name} {:.2}", mean.get()?)));
    format!(
        "\n  {}\n    {}; mean {}",
        group.setup,
        in_words(&group.tally),
        Vec::from_iter(means).join(", ")
    )
}

fn in_words(tally: &Tally) -> String {
    let Tally { won, lost, truncated, unfinished, .. } = *tally;
    let ends = [(won, "won"), (lost, "lost"), (truncated, "truncated"), (unfinished, "unfinished")];
    let ends = ends.iter().filter(|(n, _)| *n > 0).map(|(n, how)| format!(", {n} {how}"));
    amount(tally.episodes, tally.steps) + &String::from_iter(ends)
}
