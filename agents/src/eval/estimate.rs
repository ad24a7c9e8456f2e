//! The interquartile mean of a metric over several runs, with a confidence interval.
//!
//! The interval is a Bayesian bootstrap over levels, since episodes on one level are not
//! independent. All runs get the same weights, as they played the same levels. For a rate, one
//! pseudo-level is added: a loss for the lower end and a win for the upper. With one run and one
//! episode on each level, that is the Clopper-Pearson interval, which holds at 0 and 1 too.
//!
//! The variation between runs is added from Student's t distribution. Resampling two or three runs
//! would give an interval that misses far more often than it claims.

use std::collections::{BTreeMap, BTreeSet};

use bitgym_gym::Rng;
use serde::Serialize;

const RESAMPLES: usize = 4000;

/// A metric of one run's episodes, by level.
#[derive(Debug, Clone, Default)]
pub struct Scores {
    is_rate: bool,
    levels: BTreeMap<u64, LevelScores>,
}

#[derive(Debug, Clone, Copy, Default)]
struct LevelScores {
    sum: f64,
    /// The number of episodes that have the metric, and the number of all episodes.
    scored: f64,
    episodes: f64,
}

impl Scores {
    /// For a metric without known bounds, such as the return.
    pub fn unbounded() -> Self {
        Self::default()
    }

    /// For a metric from 0 to 1, such as whether an episode was won.
    pub fn rate() -> Self {
        Self { is_rate: true, ..Self::default() }
    }

    /// Adds an episode, which may lack the metric. In a game without levels, give each episode a
    /// `level` of its own, such as its seed.
    pub fn add(&mut self, level: u64, metric: Option<f64>) {
        let scores = self.levels.entry(level).or_default();
        scores.sum += metric.unwrap_or_default();
        scores.scored += f64::from(metric.is_some());
        scores.episodes += 1.0;
    }

    /// Whether both have an episode on one level.
    pub fn shares_a_level_with(&self, other: &Self) -> bool {
        other.levels.keys().any(|level| self.levels.contains_key(level))
    }

    /// Adds the episodes of `more`.
    pub fn extend(&mut self, more: &Self) {
        for (&level, more) in &more.levels {
            let scores = self.levels.entry(level).or_default();
            scores.sum += more.sum;
            scores.scored += more.scored;
            scores.episodes += more.episodes;
        }
    }

    /// How many levels were played.
    pub fn levels(&self) -> usize {
        self.levels.len()
    }

    /// The mean, in which a level counts the same however often it was played. `None` if no
    /// episode has the metric.
    pub fn mean(&self) -> Option<f64> {
        let add = |(sum, weight), (_, own_sum, own_weight)| (sum + own_sum, weight + own_weight);
        let (sum, weight) = self.shares().fold((0.0, 0.0), add);
        (weight > 0.0).then(|| sum / weight)
    }

    /// Each level that has the metric, with its sum and count, both divided by its episodes.
    fn shares(&self) -> impl Iterator<Item = (u64, f64, f64)> {
        let scored = self.levels.iter().filter(|(_, own)| own.scored > 0.0);
        scored.map(|(&level, own)| (level, own.sum / own.episodes, own.scored / own.episodes))
    }
}

/// The interquartile mean of some runs' means, with a 95% interval.
///
/// With one run, the interval covers only the choice of levels and not the variance of training. An
/// unbounded metric has no interval if it never varies, as with a single level.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean of the middle half of the runs.
    pub iqm: f64,
    /// The lower end of the interval.
    pub low: Option<f64>,
    /// Its upper end.
    pub high: Option<f64>,
}

impl Estimate {
    /// The estimate over the runs that have the metric. `None` if none has.
    pub fn of<'a>(runs: impl IntoIterator<Item = &'a Scores>) -> Option<Self> {
        let runs = Vec::from_iter(runs.into_iter().filter(|run| run.mean().is_some()));
        let sample = Resampler::new(&runs)?;
        let bounds = sample.is_rate.then_some([0.0, 1.0]);
        Some(Self::bootstrap(&sample.means, bounds, |rng| sample.draw(rng)))
    }

    /// The estimate of each run's first mean minus its second, which is on other levels.
    pub fn of_gap<'a>(runs: impl IntoIterator<Item = (&'a Scores, &'a Scores)>) -> Option<Self> {
        let runs = runs.into_iter().filter(|(a, b)| a.mean().and(b.mean()).is_some());
        let (first, second): (Vec<_>, Vec<_>) = runs.unzip();
        let (first, second) = (Resampler::new(&first)?, Resampler::new(&second)?);
        let gaps = Vec::from_iter(first.means.iter().zip(&second.means).map(|(a, b)| a - b));
        Some(Self::bootstrap(&gaps, first.is_rate.then_some([-1.0, 1.0]), |rng| {
            let pairs = first.draw(rng).into_iter().zip(second.draw(rng));
            pairs.map(|(a, b)| [a[0] - b[1], a[1] - b[0]]).collect()
        }))
    }

    /// `draw` gives each run's mean under new weights: one for the lower end, one for the upper.
    fn bootstrap(
        means: &[f64],
        bounds: Option<[f64; 2]>,
        draw: impl Fn(&mut Rng) -> Vec<[f64; 2]>,
    ) -> Self {
        let (rng, centre, (error, freedom)) =
            (&mut Rng::new(0), iqm(means.to_vec()), standard_error(means));
        let (mut lows, mut highs): (Vec<_>, Vec<_>) = (0..RESAMPLES)
            .map(|_| {
                let (runs, run_noise) = (draw(rng), error * normal(rng) * t_scale(freedom, rng));
                [0, 1].map(|end| run_noise + iqm(runs.iter().map(|run| run[end]).collect())).into()
            })
            .unzip();
        lows.sort_by(f64::total_cmp);
        highs.sort_by(f64::total_cmp);
        let (low, high) = (lows[RESAMPLES / 40], highs[RESAMPLES - 1 - RESAMPLES / 40]);
        let [least, most] = bounds.unwrap_or([f64::MIN, f64::MAX]);
        let varies = high - low > 1e-9 * (1.0 + centre.abs());
        let [low, high] =
            [low.min(centre), high.max(centre)].map(|end| varies.then(|| end.clamp(least, most)));
        Self { iqm: centre, low, high }
    }
}

/// Runs to resample, with their levels numbered from 0 so that they can share weights.
struct Resampler {
    is_rate: bool,
    levels: usize,
    /// For each run: the number, sum and weight of each of its levels.
    runs: Vec<Vec<(usize, f64, f64)>>,
    means: Vec<f64>,
}

impl Resampler {
    fn new(runs: &[&Scores]) -> Option<Self> {
        let levels = BTreeSet::from_iter(runs.iter().flat_map(|run| run.shares()).map(|s| s.0));
        let numbers = BTreeMap::from_iter(levels.into_iter().zip(0..));
        let numbered = |run: &&Scores| run.shares().map(|s| (numbers[&s.0], s.1, s.2)).collect();
        Some(Self {
            is_rate: runs.first()?.is_rate,
            levels: numbers.len(),
            runs: runs.iter().map(numbered).collect(),
            means: runs.iter().filter_map(|run| run.mean()).collect(),
        })
    }

    fn draw(&self, rng: &mut Rng) -> Vec<[f64; 2]> {
        let weights = Vec::from_iter((0..self.levels).map(|_| exponential(rng)));
        let pseudo_level = exponential(rng);
        // A few levels underestimate their variance. This widens the interval to Student's t.
        let (n, freedom) = (self.levels as f64, self.levels - 1);
        let stretch = t_scale(freedom, rng) * ((n + 1.0) / (n - 1.0).max(1.0)).sqrt();
        let each = self.runs.iter().zip(&self.means).map(|(run, mean)| {
            let (sum, weight) = run.iter().fold((0.0, 0.0), |(sum, weight), own| {
                (sum + weights[own.0] * own.1, weight + weights[own.0] * own.2)
            });
            match self.is_rate {
                true => [sum, sum + pseudo_level].map(|sum| sum / (weight + pseudo_level)),
                false => [mean + stretch * (sum / weight - mean); 2],
            }
        });
        each.collect()
    }
}

/// A quarter of the values, rounded down, is dropped at each end.
fn iqm(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    let middle = &values[values.len() / 4..values.len() - values.len() / 4];
    middle.iter().sum::<f64>() / middle.len() as f64
}

/// The standard error of the [`iqm`] from the winsorised variance, and its degrees of freedom.
fn standard_error(values: &[f64]) -> (f64, usize) {
    let (mut values, cut) = (values.to_vec(), values.len() / 4);
    values.sort_by(f64::total_cmp);
    let (kept, least, most) = (values.len() - 2 * cut, values[cut], values[values.len() - 1 - cut]);
    let winsorised = values.iter().map(|value| value.max(least).min(most));
    let mean = winsorised.clone().sum::<f64>() / values.len() as f64;
    let squares = winsorised.map(|value| (value - mean).powi(2)).sum::<f64>();
    ((squares / (kept * (kept - 1)).max(1) as f64).sqrt(), kept - 1)
}

fn exponential(rng: &mut Rng) -> f64 {
    // The uniform number lies strictly between 0 and 1.
    -(((rng.next_u64() >> 12) as f64 + 0.5) / (1u64 << 52) as f64).ln()
}

fn normal(rng: &mut Rng) -> f64 {
    (2.0 * exponential(rng)).sqrt() * (std::f64::consts::TAU * f64::from(rng.unit())).cos()
}

/// A factor that turns a normal variable into one of Student's t distribution.
fn t_scale(freedom: usize, rng: &mut Rng) -> f64 {
    // With more degrees of freedom, the two intervals differ by less than 1%.
    if !(1..150).contains(&freedom) {
        return 1.0;
    }
    (freedom as f64 / (0..freedom).map(|_| normal(rng).powi(2)).sum::<f64>()).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wins(won: u64, levels: u64, repeats: u64) -> Scores {
        let mut scores = Scores::rate();
        (0..levels * repeats).for_each(|k| scores.add(k % levels, Some((k % levels < won).into())));
        scores
    }

    fn values(all: impl IntoIterator<Item = f64>) -> Scores {
        let mut scores = Scores::unbounded();
        (0..).zip(all).for_each(|(level, value)| scores.add(level, Some(value)));
        scores
    }

    #[track_caller]
    fn assert_near(estimate: Option<Estimate>, expected: [f64; 3], within: f64) {
        let Estimate { iqm, low, high } = estimate.unwrap();
        let found = [iqm, low.unwrap(), high.unwrap()];
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= within), "{found:?}");
    }

    #[test]
    fn one_run_gets_the_clopper_pearson_interval_however_often_its_levels_repeat() {
        for repeats in [1, 10] {
            assert_near(Estimate::of([&wins(27, 100, repeats)]), [0.27, 0.186, 0.368], 0.006);
            assert_near(Estimate::of([&wins(3, 3, repeats)]), [1.0, 0.292, 1.0], 0.025);
            assert_near(Estimate::of([&wins(0, 1000, repeats)]), [0.0, 0.0, 0.0037], 0.0003);
        }
    }

    #[test]
    fn equal_runs_on_the_same_levels_have_the_interval_of_one() {
        assert_near(Estimate::of(&vec![wins(27, 100, 1); 3]), [0.27, 0.186, 0.368], 0.006);
    }

    #[test]
    fn a_level_counts_once_however_often_it_was_played() {
        let mut scores = wins(1, 2, 1);
        (0..8).for_each(|_| scores.add(0, Some(1.0)));
        assert_eq!((scores.mean(), scores.levels()), (Some(0.5), 2));
    }

    #[test]
    fn three_runs_get_students_interval() {
        let runs = [9.0, 10.0, 11.0].map(|mean| values([mean; 50]));
        let margin = 4.303 / 3f64.sqrt();
        assert_near(Estimate::of(&runs), [10.0, 10.0 - margin, 10.0 + margin], 0.3);
    }

    #[test]
    fn outliers_do_not_move_it() {
        let runs = [1.0, 2.0, 3.0, 4.0, 900.0].map(|mean| values([mean - 1.0, mean + 1.0]));
        assert_eq!(Estimate::of(&runs).unwrap().iqm, 3.0);
        assert_eq!(Estimate::of([&values([])]), None);
    }

    #[test]
    fn a_figure_that_never_varies_has_no_interval_unless_it_is_a_rate() {
        for count in [1, 3] {
            let estimate = Estimate::of([&values(vec![2.0; count])]);
            assert_eq!(estimate, Some(Estimate { iqm: 2.0, low: None, high: None }));
        }
    }

    #[test]
    fn a_gap_has_the_variance_of_both_sides() {
        let (run, margin) = (wins(500, 1000, 1), 1.96 * 0.0005f64.sqrt());
        assert_near(Estimate::of_gap([(&run, &run)]), [0.0, -margin, margin], 0.004);
    }

    #[test]
    fn intervals_of_few_runs_on_few_levels_hold_the_true_mean_19_times_in_20() {
        let rng = &mut Rng::new(1);
        for (runs, levels) in [(1, 4), (2, 10), (5, 10)] {
            let holds = (0..150).filter(|_| {
                let hardness = Vec::from_iter((0..levels).map(|_| normal(rng)));
                let skill = |rng: &mut Rng| if runs == 1 { 0.0 } else { normal(rng) };
                let skills = Vec::from_iter((0..runs).map(|_| skill(rng)));
                let runs = skills.iter().map(|skill| values(hardness.iter().map(|h| skill - h)));
                let estimate = Estimate::of(&Vec::from_iter(runs)).unwrap();
                estimate.low <= Some(0.0) && estimate.high >= Some(0.0)
            });
            let share = holds.count() as f64 / 150.0;
            assert!(share >= 0.91, "{runs} runs on {levels} levels: {share}");
        }
    }
}
