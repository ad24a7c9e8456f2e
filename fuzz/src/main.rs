//! libFuzzer on the target that `BITGYM_FUZZ` names. Without one, it lists them.

#![no_main]

use std::sync::LazyLock;

use bitgym_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let Ok(name) = std::env::var("BITGYM_FUZZ") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        std::process::exit(0)
    };
    TARGETS.iter().find(|target| target.name == name).expect("there is no such target")
});

fn write_corpus() {
    for (i, seed) in (TARGET.seeds)().into_iter().enumerate() {
        std::fs::write(format!("fuzz/corpus/{}/seed-{i}", TARGET.name), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_corpus(), |input: &[u8]| { (TARGET.run)(input); });
