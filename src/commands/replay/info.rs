//! `bitgym replay info`

use std::fmt::Display;
use std::path::PathBuf;

use anyhow::Result;
use bitgym::Status;
use bitgym::gym::text::printable;
use bitgym::replay::{Group, Replay, Selection, Summary, Totals};
use serde_json::json;

use super::inputs::{fail_on_any, in_file, open};
use super::recordings::{FileEpisode, Recordings};
use crate::cli::InfoArgs;
use crate::output::{Exit, Output, count, episodes_and_steps, merged, note, printable_path};

/// How many episodes a sorted list has, unless --count says.
const DEFAULT_SORTED: u64 = 20;

pub(super) fn run(args: &InfoArgs, out: &Output) -> Result<Exit> {
    let (recordings, choice) = (Recordings::open(&args.files)?, &args.choice);
    let mut selection = choice.selection(&args.files, None)?;
    let mut unfiltered = Selection::default();
    unfiltered.first = selection.first;
    if args.list || selection != unfiltered {
        let is_top = choice.sort.is_some() && choice.count.is_none() && !args.list;
        selection.limit =
            choice.count.or(choice.episode.map(|_| 1)).or(is_top.then_some(DEFAULT_SORTED));
        if list(&recordings, &selection, out)? == DEFAULT_SORTED && is_top {
            note(format_args!(
                "These are the first {DEFAULT_SORTED}; --count or --list gives more."
            ));
        }
    } else if let Some(number) = choice.episode {
        let file = recordings.path(0);
        let replay = open(file)?.episode(number).map_err(|error| in_file(error.into(), file))?;
        let line = merged(json!({"episodes": 1}), replay.info());
        let line = merged(line, json!({"actions": replay.actions, "replies": replay.replies}));
        out.result(&line, format_args!("{}: {}", printable_path(file), describe(&replay)))?;
    } else {
        summarise(&args.files, &recordings.name(), out)?;
    }
    Ok(Exit::Yes)
}

fn summarise(files: &[PathBuf], name: &str, out: &Output) -> Result<()> {
    let (mut summary, mut errors) = (Summary::default(), Vec::new());
    for file in files {
        errors.extend(open(file)?.add_to(&mut summary).err().map(|e| in_file(e.into(), file)));
    }
    if errors.is_empty() || summary.totals.episodes > 0 {
        let (totals, groups) =
            (&summary.totals, String::from_iter(summary.groups.iter().map(group)));
        let words =
            format!("{name}: {}, {}{groups}", format_totals(totals), count(summary.bytes, "byte"));
        out.result(&merged(json!({"whole": errors.is_empty()}), &summary), words)?;
        if summary.groups.iter().map(|group| group.totals.episodes).sum::<u64>() < totals.episodes {
            let most = Summary::MAX_GROUPS;
            note(format_args!("These are the first {most} groups; the totals count all episodes."));
        }
    }
    fail_on_any(errors)
}

/// Returns how many episodes it has listed.
fn list(recordings: &Recordings, selection: &Selection, out: &Output) -> Result<u64> {
    let names = if recordings.are_several() { "file, game" } else { "game" };
    let names = format!("{names}, level and player");
    let header =
        row(["episode", "status", "steps", "par", "over", "return", "score", &names]) + "\n";
    let mut listed = 0;
    for FileEpisode { file, replay } in recordings.select(selection)? {
        let (mut line, mut cells) = (json!(replay.info()), cells(&replay));
        if recordings.are_several() {
            let (file, [.., names]) = (recordings.path(file), &mut cells);
            line["file"] = file.to_string_lossy().into();
            *names = format!("{} {names}", printable_path(file));
        }
        let header = if listed == 0 { header.as_str() } else { "" };
        out.item(&line, format_args!("{header}{}", row(cells)))?;
        listed += 1;
    }
    if listed == 0 {
        let why = recordings.why_no_match(selection)?;
        note(format_args!("No episode matches{why}{}", if why.ends_with('?') { "" } else { "." }));
    }
    recordings.check_whole().map(|()| listed)
}

fn row([episode, status_name, steps, par, over, total, score, rest]: [impl Display; 8]) -> String {
    format!(
        "{episode:>8}  {status_name:<10} {steps:>6} {par:>5} {over:>5} {total:>9} {score:>8}  {rest}"
    )
}

fn cells(replay: &Replay) -> [String; 8] {
    let or_dash = |number: Option<i64>| number.map_or("-".into(), |number| number.to_string());
    let names = format!("{} {} {}", replay.setup.env, replay.level.name(), replay.setup.player);
    [
        replay.number.to_string(),
        status_name(replay),
        replay.actions.len().to_string(),
        or_dash(replay.level.par().map(i64::from)),
        or_dash(replay.excess()),
        format!("{:.3}", replay.ending.total_reward),
        or_dash(replay.ending.score),
        printable(&names).into_owned(),
    ]
}

fn status_name(replay: &Replay) -> String {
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
    let (status_name, list) =
        (status_name(replay), Vec::from_iter(actions.iter().map(ToString::to_string)).join(","));
    format!(
        "episode {number}, {setup}\n  level {name}{par}, episode seed {seed}: {status_name} after \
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
        format_totals(&group.totals),
        Vec::from_iter(means).join(", ")
    )
}

fn format_totals(totals: &Totals) -> String {
    let Totals { won, lost, truncated, unfinished, .. } = *totals;
    let ends = [(won, "won"), (lost, "lost"), (truncated, "truncated"), (unfinished, "unfinished")];
    let ends = ends.iter().filter(|(n, _)| *n > 0).map(|(n, how)| format!(", {n} {how}"));
    episodes_and_steps(totals.episodes, totals.steps) + &String::from_iter(ends)
}
