//! `bitgym report`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use bitgym::agents::{Curves, Estimate, Evaluation, HeadStart, Network, Settings};
use bitgym::gym::OptionKind;
use bitgym::{Episode, Status, Task, TaskBuilder};
use same_file::is_same_file;
use serde_json::json;

use super::agent::Agent;
use super::cores;
use crate::cli::Report;
use crate::files;
use crate::output::{Exit, Output, counter, shown};

const HEADINGS: [&str; 7] =
    ["agent", "runs", "test", "over par", "train - test", "next difficulty", "built-in levels"];

/// Agents that count as seeds of one method.
struct Row<'a> {
    name: String,
    /// `None` for an agent that is no run's folder.
    method: Option<Method>,
    agents: Vec<&'a Path>,
    seeds: Vec<u64>,
}

/// What decides a run, but for its seed.
#[derive(PartialEq)]
struct Method {
    settings: Settings,
    options: Vec<String>,
    head_start: HeadStart,
}

impl Method {
    /// That of the run in a folder, and its seed.
    fn of(folder: &Path) -> Option<(Self, u64)> {
        let mut settings = Settings::load(folder.join("settings.toml")).ok()?;
        let (network, seed) = (Network::load(folder).ok()?, settings.seed);
        (settings.seed, settings.checkpoint_seconds) = (0, 0.0);
        let options = network.options().map(|(name, value)| format!("{name}={value}")).collect();
        Some((Self { settings, options, head_start: network.head_start() }, seed))
    }
}

pub(super) fn run(args: Report, out: &Output) -> Result<Exit> {
    ensure!(!args.env.options.sets("split"), "a report plays both splits, so it takes no `split`");
    let (game, threads) = (args.env.game()?, args.threads.unwrap_or_else(cores));
    let [test, train] = ["test", "train"].map(|split| game.clone().option("split", split));
    let (next, test, train) = (harder(&test)?, test.build()?, train.build()?);
    let (spec, rows) = (test.spec(), rows(&args.agents));
    let files = game.definition().builtin_levels();
    let builtin = files.iter().map(|level| game.builtin_level(level));
    let builtin = spec
        .winnable
        .then(|| game.clone().levels(builtin.collect::<Result<_, _>>()?).build())
        .transpose()?;
    args.agents
        .iter()
        .try_for_each(|agent| Agent::guided_if_able(agent, &test, &args.search).map(drop))?;
    if let Some(path) = &args.curves {
        draw(&rows, Curves::new(spec.id).by_steps(args.by_steps), path)?;
    }

    let (unit, what) = if spec.winnable { (100.0, "Episodes won, in %") } else { (1.0, "Return") };
    let figure = |e: &Episode| {
        Some(if spec.winnable { f64::from(e.status == Status::Won) } else { e.total_reward })
    };
    out.heading(format_args!(
        "{what}, on {test}.\nEach is the interquartile mean of the runs, with a 95% interval.\n\n| {} |\n{}|",
        HEADINGS.join(" | "),
        "|---".repeat(HEADINGS.len())
    ))?;
    for row in &rows {
        let play = |task: Option<&Task>, episodes: u64| -> Result<Vec<Vec<Episode>>> {
            task.into_iter()
                .flat_map(|task| row.agents.iter().map(move |agent| (task, agent)))
                .map(|(task, agent)| {
                    let (mut played, bar) = (Vec::new(), counter("episodes", episodes));
                    let evaluation =
                        Evaluation::new(task, episodes).seed(args.seed).threads(threads);
                    let (agent, _) = Agent::guided_if_able(agent, task, &args.search)?;
                    evaluation
                        .on_episode(|episode| {
                            played.push(*episode);
                            bar.inc(1);
                        })
                        .run(agent)?;
                    Ok(played)
                })
                .collect()
        };
        let tested = play(Some(&test), args.episodes)?;
        let (own, known) =
            (figures(&tested, figure), figures(&play(Some(&train), args.episodes)?, figure));
        let levels = builtin.as_ref().map_or(0, |task| task.num_levels() as u64);
        let cells = [
            (Estimate::of(&own), unit),
            (Estimate::of(&figures(&tested, |episode| Some(episode.excess()? as f64))), 1.0),
            (Estimate::of_gap(&known, &own), unit),
            (Estimate::of(&figures(&play(next.as_ref(), args.episodes)?, figure)), unit),
            (Estimate::of(&figures(&play(builtin.as_ref(), levels)?, figure)), unit),
        ];
        let [tested, excess, gap, harder, builtin] = cells.map(|(estimate, _)| estimate);
        let line = json!({
            "env": spec.id, "options": test.options(), "name": row.name,
            "agents": Vec::from_iter(row.agents.iter().map(|agent| agent.to_string_lossy())),
            "episodes": args.episodes, "figure": if spec.winnable { "win_rate" } else { "mean_return" },
            "test": tested, "excess": excess, "gap": gap, "next_difficulty": harder, "builtin_levels": builtin,
        });
        let cells = cells.map(|(estimate, unit)| {
            estimate.map_or(String::new(), |e| {
                format!("{:.1} ({:.1} to {:.1})", unit * e.iqm, unit * e.low, unit * e.high)
            })
        });
        out.result(
            &line,
            format_args!(
                "| {} | {} | {} |",
                shown(Path::new(&row.name)).replace('|', "\\|"),
                row.agents.len(),
                cells.join(" | ")
            ),
        )?;
    }
    Ok(Exit::Yes)
}

fn figures(runs: &[Vec<Episode>], figure: impl Fn(&Episode) -> Option<f64>) -> Vec<Vec<f64>> {
    runs.iter().map(|episodes| episodes.iter().filter_map(&figure).collect()).collect()
}

/// The game at the difficulty after its own, if there is one.
fn harder(game: &TaskBuilder) -> Result<Option<Task>> {
    let (task, name) = (game.clone().build()?, "difficulty");
    let kind =
        game.spec().options.iter().find(|option| option.name == name).map(|option| option.kind);
    let (Some(OptionKind::Choice(all)), Some(own)) = (kind, task.options().get(name)) else {
        return Ok(None);
    };
    let next = all.iter().skip_while(|&&each| each != own).nth(1);
    Ok(next.map(|next| game.clone().option(name, next).build()).transpose()?)
}

/// A row is named after its learner if no other row has that, and else after its first agent.
fn rows(agents: &[PathBuf]) -> Vec<Row<'_>> {
    let mut rows = Vec::<Row<'_>>::new();
    for agent in agents {
        let is_it = |known: &&Path| known == agent || is_same_file(known, agent).unwrap_or(false);
        if rows.iter().flat_map(|row| &row.agents).any(is_it) {
            continue;
        }
        let (method, seed) = Method::of(agent).unzip();
        // Two runs of one seed are not two draws of a method.
        let takes_it =
            |row: &Row<'_>| row.method == method && seed.is_some_and(|s| !row.seeds.contains(&s));
        let index = rows.iter().position(takes_it).unwrap_or(rows.len());
        if index == rows.len() {
            let name = agent.to_string_lossy().into_owned();
            rows.push(Row { name, method, agents: Vec::new(), seeds: Vec::new() });
        }
        rows[index].agents.push(agent);
        rows[index].seeds.extend(seed);
    }
    let algos = Vec::from_iter(rows.iter().map(|row| Some(row.method.as_ref()?.settings.algo)));
    for (row, own) in rows.iter_mut().zip(&algos) {
        if let Some(algo) = own.filter(|_| algos.iter().filter(|&each| each == own).count() == 1) {
            row.name = algo.to_string();
        }
    }
    rows
}

fn draw(rows: &[Row<'_>], blank: Curves, path: &Path) -> Result<()> {
    ensure!(
        path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("svg")),
        "{} should end in .svg",
        shown(path)
    );
    let runs = rows.iter().filter(|row| row.method.is_some());
    ensure!(runs.clone().count() > 0, "--curves needs the folder of a run among the agents");
    let mut runs = runs.flat_map(|row| row.agents.iter().map(|agent| (&row.name, agent)));
    let curves = runs.try_fold(blank, |curves, (name, folder)| curves.with_run(name, folder))?;
    files::write(path, curves.to_svg().as_bytes())
}
