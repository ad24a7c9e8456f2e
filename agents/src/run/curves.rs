//! Learning curves as SVG.

use std::fmt::{Display, Write};
use std::path::Path;

use serde_json::Value;

use super::folder::METRICS;
use crate::{Error, Result};

/// Each run is averaged down to this many points.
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
}

#[derive(Debug, Clone)]
struct CurveLine {
    label: String,
    is_validation: bool,
    points: Vec<CurvePoint>,
}

impl Curves {
    /// A chart with no run yet.
    pub fn new(title: impl Display) -> Self {
        Self { title: title.to_string(), has_wins: false, is_by_steps: false, lines: Vec::new() }
    }

    /// Draws against the steps played, in place of the time.
    pub fn by_steps(self, is_by_steps: bool) -> Self {
        Self { is_by_steps, ..self }
    }

    /// Adds the run in a folder. Runs with one label have one colour.
    pub fn with_run(mut self, label: impl Display, folder: impl AsRef<Path>) -> Result<Self> {
        let path = folder.as_ref().join(METRICS);
        let text = std::fs::read_to_string(&path).map_err(Error::io("read", &path))?;
        // The last line of a run that is under way may be half written.
        let rows = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let rows = Vec::from_iter(rows);
        for (is_validation, [wins, reward]) in [
            (false, ["charts/win_rate", "charts/episodic_return"]),
            (true, ["eval/validation_win_rate", "eval/validation_return"]),
        ] {
            let rows = Vec::from_iter(rows.iter().filter_map(|row| {
                let wins = row[wins].as_f64().map(|rate| 100.0 * rate);
                self.has_wins |= wins.is_some();
                let value = wins.or(row[reward].as_f64())?;
                let point =
                    [row["seconds"].as_f64()? / 60.0, row["global_step"].as_f64()? / 1e6, value];
                let weight = if is_validation { 1.0 } else { row["charts/episodes"].as_f64()? };
                Some((weight, point, row["charts/stage"].as_u64()))
            }));
            for stage in rows.chunk_by(|a, b| a.2 == b.2) {
                let samples = Vec::from_iter(stage.iter().map(|row| (row.0, row.1)));
                let (label, points) =
                    (label.to_string(), smoothed(&samples, rows.len().div_ceil(POINTS)));
                self.lines.push(CurveLine { label, is_validation, points });
            }
        }
        Ok(self)
    }

    /// The chart as an SVG document.
    pub fn to_svg(&self) -> String {
        let [left, top, width, height] = PLOT;
        let along = |axis: usize| {
            self.lines.iter().flat_map(|line| &line.points).map(move |point| point[axis])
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
        for CurveLine { label, is_validation, points } in &self.lines {
            let index = labels.iter().position(|&known| known == label).unwrap_or(labels.len());
            let color = COLORS[index % COLORS.len()];
            if index == labels.len() {
                labels.push(label);
                let at = [left + width + 14.0, top + 8.0 + 20.0 * index as f64];
                text(&mut svg, at, "start", color, label);
            }
            let points = points.iter().map(|at| format!("{:.1},{:.1}", x(at[axis]), y(at[2])));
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

/// The weighted mean of each group of `size` samples.
fn smoothed(samples: &[(f64, CurvePoint)], size: usize) -> Vec<CurvePoint> {
    let weight = |group: &[(f64, CurvePoint)]| group.iter().map(|sample| sample.0).sum::<f64>();
    let mut groups = Vec::from_iter(samples.chunks(size));
    // The budget can cut the last rollout short. Its few episodes alone would look like a jump.
    if let [.., before, last] = groups[..]
        && 2.0 * weight(last) < weight(before)
    {
        groups.splice(groups.len() - 2.., [&samples[samples.len() - size - last.len()..]]);
    }
    let mean = |group: &[(f64, CurvePoint)]| {
        [0, 1, 2].map(|axis| group.iter().map(|(w, at)| w * at[axis]).sum::<f64>() / weight(group))
    };
    groups.into_iter().map(mean).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_last_sample_of_few_episodes_joins_the_one_before() {
        let samples = [(90.0, [0.0; 3]), (90.0, [50.0; 3]), (10.0, [100.0; 3])];
        assert_eq!(super::smoothed(&samples, 1), [[0.0; 3], [55.0; 3]]);
        assert_eq!(super::smoothed(&samples[..2], 1), [[0.0; 3], [50.0; 3]]);
    }
}
