//! Learning curves as SVG.

use std::fmt::{Display, Write};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::Value;

use super::folder::METRICS;
use crate::{Error, Result};

/// Each line is averaged down to at most this many points.
const POINTS: usize = 120;
/// The plot's left, top, width and height.
const PLOT: [f64; 4] = [56.0, 40.0, 520.0, 260.0];
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLORS: [&str; 6] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"];

/// Minutes, millions of steps, and the win rate or return at that point.
type CurvePoint = [f64; 3];

/// The win rate of some runs' training episodes against time, or their return in a game that cannot
/// be won. Evaluations on validation levels are dashed. A line breaks where a
/// curriculum raises the difficulty.
#[derive(Debug, Clone)]
#[must_use]
pub struct Curves {
    title: String,
    has_wins: bool,
    is_by_steps: bool,
    /// One or two for each stage of each run.
    lines: Vec<CurveLine>,
    /// The first line of the latest run.
    run_start: usize,
}

#[derive(Debug, Clone)]
struct CurveLine {
    label: String,
    is_validation: bool,
    stage: Option<u64>,
    /// The sums over groups of `group_size` samples. The last group may have fewer.
    groups: Vec<Group>,
    group_size: usize,
}

#[derive(Debug, Clone, Copy, Default)]
struct Group {
    samples: usize,
    weight: f64,
    sums: CurvePoint,
}

impl Group {
    fn join(self, other: Self) -> Self {
        let sums = [0, 1, 2].map(|axis| self.sums[axis] + other.sums[axis]);
        Self { samples: self.samples + other.samples, weight: self.weight + other.weight, sums }
    }
}

impl CurveLine {
    /// Whenever there are too many groups they are joined in pairs, so a line stays small however
    /// long the run.
    fn push(&mut self, weight: f64, point: CurvePoint) {
        let sample = Group { samples: 1, weight, sums: point.map(|value| weight * value) };
        match self.groups.last_mut().filter(|last| last.samples < self.group_size) {
            Some(last) => *last = last.join(sample),
            None => self.groups.push(sample),
        }
        if self.groups.len() > POINTS {
            let pairs =
                self.groups.chunks(2).flat_map(|pair| pair.iter().copied().reduce(Group::join));
            (self.groups, self.group_size) = (pairs.collect(), 2 * self.group_size);
        }
    }

    /// The weighted mean of each group.
    fn points(&self) -> impl Iterator<Item = CurvePoint> + use<> {
        let mut groups = self.groups.clone();
        // The budget can cut the last rollout short. Its few episodes alone would look like a jump.
        if let [.., before, last] = groups[..]
            && 2.0 * last.weight < before.weight
        {
            groups.splice(groups.len() - 2.., [before.join(last)]);
        }
        groups.into_iter().map(|group| group.sums.map(|sum| sum / group.weight))
    }
}

impl Curves {
    /// A chart with no run yet.
    pub fn new(title: impl Display) -> Self {
        Self {
            title: title.to_string(),
            has_wins: false,
            is_by_steps: false,
            lines: Vec::new(),
            run_start: 0,
        }
    }

    /// Draws against the steps played, in place of the time.
    pub fn by_steps(self, is_by_steps: bool) -> Self {
        Self { is_by_steps, ..self }
    }

    /// Adds the run in a folder. Runs with one label have one colour.
    pub fn with_run(mut self, label: impl Display, folder: impl AsRef<Path>) -> Result<Self> {
        let path = folder.as_ref().join(METRICS);
        let (file, label) =
            (File::open(&path).map_err(Error::io("read", &path))?, label.to_string());
        self.run_start = self.lines.len();
        for line in BufReader::new(file).split(b'\n') {
            let line = line.map_err(Error::io("read", &path))?;
            // The last line of a run that is under way may be half written.
            serde_json::from_slice(&line).iter().for_each(|row| self.push(&label, row));
        }
        Ok(self)
    }

    /// Adds a row of metrics to the latest run.
    pub(super) fn push(&mut self, label: &str, row: &Value) {
        for (is_validation, [wins, reward]) in [
            (false, ["charts/win_rate", "charts/episodic_return"]),
            (true, ["eval/validation_win_rate", "eval/validation_return"]),
        ] {
            let (wins, stage) =
                (row[wins].as_f64().map(|rate| 100.0 * rate), row["charts/stage"].as_u64());
            let weight = if is_validation { Some(1.0) } else { row["charts/episodes"].as_f64() };
            let fields = [
                row["seconds"].as_f64(),
                row["global_step"].as_f64(),
                wins.or(row[reward].as_f64()),
                weight,
            ];
            let [Some(seconds), Some(steps), Some(value), Some(weight)] = fields else { continue };
            self.has_wins |= wins.is_some();
            let is_own =
                |line: &CurveLine| (line.is_validation, line.stage) == (is_validation, stage);
            let index =
                self.lines[self.run_start..].iter().position(is_own).map(|it| self.run_start + it);
            let index = index.unwrap_or_else(|| {
                let (label, groups) = (label.to_owned(), Vec::new());
                self.lines.push(CurveLine { label, is_validation, stage, groups, group_size: 1 });
                self.lines.len() - 1
            });
            self.lines[index].push(weight, [seconds / 60.0, steps / 1e6, value]);
        }
    }

    /// The chart as an SVG document.
    pub fn to_svg(&self) -> String {
        let [left, top, width, height] = PLOT;
        let along = |axis: usize| {
            self.lines.iter().flat_map(CurveLine::points).map(move |point| point[axis])
        };
        let (axis, unit) = if self.is_by_steps { (1, "million steps") } else { (0, "minutes") };
        let (x_ticks, y_ticks) =
            (ticks(along(axis)), ticks(along(2).chain(self.has_wins.then_some(100.0))));
        let share =
            |value: f64, ticks: &[f64]| (value - ticks[0]) / (ticks[ticks.len() - 1] - ticks[0]);
        let (x, y) =
            (|v| left + width * share(v, &x_ticks), |v| top + height * (1.0 - share(v, &y_ticks)));

        // The legend is to the right of the plot, and a letter is at most about 8 wide.
        let legend = self.lines.iter().map(|line| 8 * line.label.chars().count()).max();
        let whole = 600 + legend.unwrap_or(0).max(120);
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {whole} 350' width='{whole}' height='350' \
             font-family='sans-serif' font-size='13'>\n<rect width='{whole}' height='350' fill='#fff'/>\n",
        );
        let what = if self.has_wins { "episodes won, %," } else { "return" };
        let has_validation = self.lines.iter().any(|line| line.is_validation);
        let dashed = if has_validation { " and on validation (dashed)" } else { "" };
        let title = format!("{}: {what} in training{dashed}", self.title);
        text(&mut svg, [left, 24.0], "start", "#000", &title);
        text(&mut svg, [left + width / 2.0, top + height + 40.0], "middle", "#555", unit);
        for &tick in &x_ticks {
            let at = [x(tick), top + height + 20.0];
            text(&mut svg, at, "middle", "#555", &(tick as f32).to_string());
        }
        for &tick in &y_ticks {
            _ = writeln!(svg, "<path d='M{left} {:.1}h{width}' stroke='#ddd'/>", y(tick));
            text(&mut svg, [left - 8.0, y(tick) + 4.0], "end", "#555", &(tick as f32).to_string());
        }
        let mut labels = Vec::new();
        for line @ CurveLine { label, is_validation, .. } in &self.lines {
            let index = labels.iter().position(|&known| known == label).unwrap_or(labels.len());
            let color = COLORS[index % COLORS.len()];
            if index == labels.len() {
                labels.push(label);
                let at = [left + width + 14.0, top + 8.0 + 20.0 * index as f64];
                text(&mut svg, at, "start", color, label);
            }
            let points = line.points().map(|at| format!("{:.1},{:.1}", x(at[axis]), y(at[2])));
            let points = Vec::from_iter(points).join(" ");
            let dashes = if *is_validation { " stroke-dasharray='5 3'" } else { "" };
            _ = writeln!(
                svg,
                "<polyline points='{points}' fill='none' stroke='{color}' stroke-width='1.6'{dashes}/>"
            );
        }
        svg + "</svg>\n"
    }
}

fn text(svg: &mut String, [x, y]: [f64; 2], anchor: &str, color: &str, words: &str) {
    let words = bitgym_gym::text::printable(words);
    let words = words.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    _ = writeln!(
        svg,
        "<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}' fill='{color}'>{words}</text>"
    );
}

/// Round numbers at equal distances that enclose 0 and the values.
fn ticks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let (low, high) = values
        .filter(|v| v.abs() < 1e30)
        .fold((0f64, 1e-6f64), |(low, high), v| (low.min(v), high.max(v)));
    let power = 10f64.powf(((high - low) / 6.0).log10().floor());
    let step = power
        * [1.0, 2.0, 5.0].into_iter().find(|step| 6.0 * step * power >= high - low).unwrap_or(10.0);
    ((low / step).floor() as i32..=(high / step - 1e-9).ceil() as i32)
        .map(|i| f64::from(i) * step)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(samples: impl IntoIterator<Item = (f64, f64)>) -> Vec<f64> {
        let (label, groups) = Default::default();
        let mut line =
            CurveLine { label, is_validation: false, stage: None, groups, group_size: 1 };
        samples.into_iter().for_each(|(weight, value)| line.push(weight, [value; 3]));
        line.points().map(|point| point[2]).collect()
    }

    #[test]
    fn a_last_sample_of_few_episodes_joins_the_one_before() {
        assert_eq!(line([(90.0, 0.0), (90.0, 50.0), (10.0, 100.0)]), [0.0, 55.0]);
        assert_eq!(line([(90.0, 0.0), (90.0, 50.0)]), [0.0, 50.0]);
    }

    #[test]
    fn a_long_run_is_averaged_down_to_equal_groups() {
        let points = line((0..102_400).map(|index| (1.0, index.into())));
        assert_eq!(points, Vec::from_iter((0..100).map(|group| f64::from(1024 * group) + 511.5)));
    }
}
