//! What the benchmarks share.

use std::time::Duration;

use criterion::Criterion;

/// Runs the groups, with samples short enough for the whole suite to take a few minutes.
pub(crate) fn run(groups: &[fn(&mut Criterion)]) {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_millis(1200))
        .configure_from_args();
    groups.iter().for_each(|group| group(&mut criterion));
    criterion.final_summary();
}
