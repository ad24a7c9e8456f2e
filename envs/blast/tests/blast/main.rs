//! Blast through its public interface.

mod conformance;
mod dealers;
mod files;
mod model;
mod plain;
mod rules;
mod solver;
mod versus_model;

use bitgym_blast::Blast;
use bitgym_gym::{Definition, Env, Level, Registry, Rng, TaskBuilder};
use serde_json::{Value, json};

fn blast() -> TaskBuilder {
    Registry::new().with(Blast).task("blast").unwrap()
}

fn level(position: &Value) -> Level {
    Blast.read_level(&position.to_string()).unwrap_or_else(|error| panic!("{error}"))
}

fn on(position: &Value) -> TaskBuilder {
    blast().levels(vec![level(position)])
}

fn env_on(position: &Value) -> Box<dyn Env> {
    on(position).build().unwrap().env(0)
}

/// A position whose board has these rows at the bottom, with any other fields in `more`.
fn position(bottom: &[&str], tray: &[&str], mut more: Value) -> Value {
    let empty = std::iter::repeat_n(&"........", 8 - bottom.len());
    more["board"] = json!(empty.chain(bottom).collect::<Vec<_>>());
    more["tray"] = json!(tray);
    more
}

/// Any board without a full line, any three pieces up to 5×5, and numbers near every threshold.
fn random_position(rng: &mut Rng) -> Value {
    let mut pick = Rng::new(rng.next_u64());
    let mut drawing = |width: usize, height: usize, density: usize| -> Vec<String> {
        let mut cell =
            |_| if rng.percent(density) { ['#', '*'][usize::from(rng.percent(8))] } else { '.' };
        (0..height).map(|_| (0..width).map(&mut cell).collect()).collect()
    };
    loop {
        let board = drawing(8, 8, pick.range(5..=85));
        let mut tray = [(); 3].map(|()| {
            let most = if pick.percent(85) { 3 } else { 5 };
            json!(drawing(pick.range(1..=most), pick.range(1..=most), 80).join("/"))
        });
        match pick.below(8) {
            0 => tray[pick.below(3)] = Value::Null,
            1 => tray[2] = tray[pick.below(2)].clone(),
            _ => {}
        }
        let score = [0, 9_900, 29_990, 5_000_000][pick.below(4)];
        let (combo, revives, all_clears) = (pick.below(14), pick.below(3), pick.below(6));
        let position = json!({"board": board, "tray": tray, "score": score, "combo": combo, "revives": revives, "all_clears": all_clears});
        if Blast.read_level(&position.to_string()).is_ok() {
            return position;
        }
    }
}
