//! The Boxoban levels. They are not part of this project, so run these tests with
//! `BITGYM_CONFORMANCE=FOLDER cargo test --workspace -- --ignored conformance`.

use std::path::PathBuf;

use bitgym_gym::{Budget, Status};

use crate::model::Model;
use crate::{env_on, sokoban, text};

pub(crate) fn boxoban() -> PathBuf {
    let folder = std::env::var_os("BITGYM_CONFORMANCE")
        .expect("BITGYM_CONFORMANCE must name the data's folder");
    PathBuf::from(folder).join("boxoban")
}

#[test]
#[ignore = "needs the Boxoban levels: set BITGYM_CONFORMANCE to the folder that has them"]
fn conformance_of_the_test_levels() {
    let file = boxoban().join("unfiltered/test/000.txt");
    let (levels, whole) =
        (sokoban().read_levels(&file).unwrap(), std::fs::read_to_string(file).unwrap());
    let written =
        levels.iter().enumerate().map(|(index, level)| format!("; {index}\n{}", text(level)));
    assert!(Vec::from_iter(written).join("\n").trim() == whole.trim());
    for (index, level) in levels.into_iter().enumerate() {
        assert_eq!(level.name(), format!("boxoban/unfiltered/test/000#{index}"));
        let (model, mut env) = (Model::new(&text(&level)), env_on(level));
        let solution = env.solve(&Budget::default(), 0);
        assert!(index >= 2 || solution.par() == model.par(), "{index}");
        let last = solution.actions.iter().map(|&action| env.step(action).unwrap().status).last();
        assert_eq!(last, Some(Status::Won), "{index}");
    }
}
