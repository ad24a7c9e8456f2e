//! What the benchmarks share.

use std::time::Duration;

use criterion::Criterion;

/// Its samples are short enough for the whole suite to take a few minutes.
pub(crate) fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_millis(1200))
        .configure_from_args()
}
