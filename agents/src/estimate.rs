//! One figure for several runs, and how sure it is.

use bitgym_gym::Rng;
use serde::Serialize;

const RESAMPLES: usize = 2000;

/// The interquartile mean of some runs' means, with a 95% interval.
///
/// The interval is a percentile bootstrap that draws the runs, and then the episodes of each. So
/// with one run it shows only the chance of the episodes, and not that of training.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The mean of the middle half of the runs.
    pub iqm: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// Its upper end.
    pub high: f64,
}

impl Estimate {
    /// From a figure for each episode of each run. `None` if no run has one.
    pub fn of(runs: &[Vec<f64>]) -> Option<Self> {
        let runs = Vec::from_iter(runs.iter().filter(|run| !run.is_empty()));
        Self::bootstrap(runs.len(), |run, rng| mean(runs[run], rng))
    }

    /// Of how far each run's mean in `first` lies above its mean in `second`.
    pub fn of_gap(first: &[Vec<f64>], second: &[Vec<f64>]) -> Option<Self> {
        let runs = Vec::from_iter(
            first.iter().zip(second).filter(|(a, b)| !a.is_empty() && !b.is_empty()),
        );
        Self::bootstrap(runs.len(), |run, mut rng| {
            mean(runs[run].0, rng.as_deref_mut()) - mean(runs[run].1, rng)
        })
    }

    fn bootstrap(runs: usize, figure: impl Fn(usize, Option<&mut Rng>) -> f64) -> Option<Self> {
        if runs == 0 {
            return None;
        }
        let rng = &mut Rng::new(0);
        let mut drawn = Vec::from_iter(
            (0..RESAMPLES)
                .map(|_| iqm((0..runs).map(|_| figure(rng.below(runs), Some(rng))).collect())),
        );
        drawn.sort_by(f64::total_cmp);
        let (low, high) = (drawn[RESAMPLES / 40], drawn[RESAMPLES - 1 - RESAMPLES / 40]);
        Some(Self { iqm: iqm((0..runs).map(|run| figure(run, None)).collect()), low, high })
    }
}

/// The mean, or with a generator that of as many draws from the values.
fn mean(values: &[f64], rng: Option<&mut Rng>) -> f64 {
    let sum: f64 = match rng {
        Some(rng) => values.iter().map(|_| values[rng.below(values.len())]).sum(),
        None => values.iter().sum(),
    };
    sum / values.len() as f64
}

/// A quarter of the values, rounded down, is dropped at each end.
fn iqm(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    mean(&values[values.len() / 4..values.len() - values.len() / 4], None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outliers_do_not_move_it() {
        let runs = [1.0, 2.0, 3.0, 4.0, 900.0].map(|mean| vec![mean - 1.0, mean + 1.0]);
        assert_eq!(Estimate::of(&runs).unwrap().iqm, 3.0);
        assert_eq!(Estimate::of(&[Vec::new()]), None);
    }

    #[test]
    fn one_run_gets_the_binomial_interval_and_a_gap_a_wider_one() {
        let run = [Vec::from_iter((0..1000).map(|episode| f64::from(episode % 2)))];
        let (Estimate { low, high, .. }, margin) =
            (Estimate::of(&run).unwrap(), 1.96 * 0.00025f64.sqrt());
        assert!((0.5 - margin - low).abs() < 0.004 && (0.5 + margin - high).abs() < 0.004);
        let gap = Estimate::of_gap(&run, &run).unwrap();
        assert!(gap.iqm == 0.0 && (gap.high - margin * 2f64.sqrt()).abs() < 0.005, "{gap:?}");
    }
}
