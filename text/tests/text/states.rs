//! A state's text loses nothing: a reader that knows only the names of the planes rebuilds them.

use bitgym_gym::ndarray::{Array1, Array3};
use bitgym_gym::{Rng, Start, Task};
use bitgym_text::{Format, Mode, TextOptions, TextView};

use crate::{drawn, every_game, task, view};

struct Rebuilt<'a> {
    task: &'a Task,
    planes: Array3<u8>,
}

impl Rebuilt<'_> {
    /// The plane with this label, and whether the label negates it.
    fn plane(&self, label: &str) -> (usize, bool) {
        let name = label.trim_start_matches("not ");
        let planes = &self.task.spaces().layout.planes;
        (planes.iter().position(|it| it.name == name).expect(label), name != label)
    }

    fn set(&mut self, label: &str, [x, y]: [usize; 2], value: u8) {
        let (plane, is_negated) = self.plane(label);
        self.planes[[plane, y, x]] = if is_negated { 0 } else { value };
    }

    fn read_grid(&mut self, rows: &[&str], legend: &str) {
        let entries = legend.split(", ").skip(1).map(|entry| entry.split_once(" = ").unwrap());
        let entries =
            Vec::from_iter(entries.map(|(symbol, label)| match label.strip_suffix(" N") {
                Some(label) => (&symbol[..symbol.len() - 1], label),
                None => (symbol, label),
            }));
        assert_eq!(rows.len(), self.planes.dim().1);
        for (y, row) in rows.iter().enumerate() {
            let cells = Vec::from_iter(row.split_whitespace());
            assert_eq!((cells[0], cells.len() - 1), (&*y.to_string(), self.planes.dim().2));
            for (x, &cell) in cells[1..].iter().enumerate().filter(|(_, it)| **it != ".") {
                let mut rest = cell;
                while !rest.is_empty() {
                    let (symbol, label) =
                        entries.iter().find(|it| rest.starts_with(it.0)).expect(cell);
                    let after = &rest[symbol.len()..];
                    rest = after.trim_start_matches(|it: char| it.is_ascii_digit());
                    self.set(label, [x, y], after[..after.len() - rest.len()].parse().unwrap_or(1));
                }
            }
        }
    }
}

/// The planes, the features and the names of the legal moves.
fn read(task: &Task, text: &str) -> (Array3<u8>, Array1<f32>, Vec<String>) {
    let layout = &task.spaces().layout;
    let mut it = Rebuilt { task, planes: Array3::zeros(task.spaces().planes_shape()) };
    if let Some(visible) = layout.planes.iter().position(|plane| plane.name == "visible") {
        it.planes.outer_iter_mut().nth(visible).unwrap().fill(1);
    }
    let (mut features, mut legal) = (Array1::zeros(layout.features.len()), Vec::new());
    let (lines, mut piece) = (Vec::from_iter(text.lines()), ("", 0));
    for (number, line) in lines.iter().enumerate() {
        match line.split_once(':').map(|(label, rest)| (label, rest.trim())) {
            Some(("Board" | "Steps left", _)) => {}
            Some(("Legend", legend)) => it.read_grid(&lines[2..number], legend),
            Some(("Legal moves", moves)) => legal.extend(moves.split(", ").map(String::from)),
            Some(("Values", values)) => {
                for (name, value) in values.split(", ").map(|it| it.split_once('=').unwrap()) {
                    let index = layout.features.iter().position(|it| it.name == name).unwrap();
                    features[index] = value.parse().unwrap();
                }
            }
            _ if line.starts_with(char::is_numeric) || number == 1 && line.starts_with(' ') => {}
            Some((label, "" | "none")) => piece = (label, number + 1),
            Some((label, cells)) => {
                for cell in cells.split(' ') {
                    let numbers = cell.split(['(', ',', ')', '=']).filter_map(|it| it.parse().ok());
                    let numbers: Vec<usize> = numbers.chain([1]).collect();
                    it.set(label, [numbers[0], numbers[1]], numbers[2] as u8);
                }
            }
            None => {
                for (x, value) in line.split_whitespace().enumerate() {
                    it.set(piece.0, [x, number - piece.1], value.parse().unwrap_or(0));
                }
            }
        }
    }
    (it.planes, features, legal)
}

#[test]
fn the_observation_can_be_rebuilt_from_the_text() {
    let harder = [
        "lava difficulty=hard",
        "lava crop=3",
        "castle difficulty=expert",
        "castle difficulty=hard view=4",
        "sokoban difficulty=hard",
        "spark difficulty=hard",
        "spark stage=13",
        "spark stage=18",
        "spark recipe=arc_light",
        "blast dealer=blind",
    ];
    for task in every_game().chain(harder.map(task)) {
        let views = [Format::Grid, Format::List].map(|format| {
            TextView::new(&task, TextOptions::new(Mode::Turns).format(format)).unwrap()
        });
        let (mut env, mut rng) = (task.env(0), Rng::new(1));
        for _ in 0..1500 {
            let legal = env.legal_actions();
            for view in &views {
                let text = view.state(env.as_mut()).unwrap();
                let ((planes, features, names), seen) = (read(&task, &text), env.observe());
                assert!(planes == seen.planes && features == seen.features, "{task}\n{text}");
                let actions = names.iter().flat_map(|name| view.parse(name).unwrap());
                assert!(actions.eq(legal.iter().copied()), "{task}\n{text}");
            }
            if env.step(legal[rng.below(legal.len())]).unwrap().status.is_over() {
                env.reset(Start::next()).unwrap();
            }
        }
    }
}

#[test]
fn stacked_things_and_counters_are_all_shown() {
    let task = drawn("lava", "U . 12 G\n# * A .\n");
    let mut env = view(&task, Mode::Turns).env(0);
    env.step("right").unwrap();
    let expected = "\
You played right: moved (to (1,0), dir right).
Board:
  0 1  2    3
0 . @  D:11 G
1 # A* A    A
Legend: . = empty, @ = player, G = goal, # = wall, A = water, * = orb, D = door, :N = door_timer N
Steps left: 1999
Legal moves: down, left";
    assert_eq!(env.observation(), expected);
}

#[test]
fn the_rules_follow_the_options_and_name_each_plane() {
    let rules = |words| view(&task(words), Mode::Turns).rules().to_owned();
    assert!(rules("castle view=2").contains("window") && !rules("castle").contains("window"));
    assert!(rules("spark mode=run").contains("30 boards") && !rules("spark").contains("30 boards"));
    assert!(!rules("blast revives=false").contains("your revives"));
    for task in every_game() {
        let rules = view(&task, Mode::OneShot).rules().to_lowercase();
        for plane in &task.spaces().layout.planes {
            let thing = plane.name.split('_').next().unwrap();
            assert!(rules.contains(thing), "{task}: {}", plane.name);
        }
    }
}

#[test]
fn other_forms_of_observation_and_other_games_are_refused() {
    for words in ["lava obs=packed", "blast unit_scale=true"] {
        assert!(TextView::new(&task(words), TextOptions::new(Mode::Turns)).is_err());
    }
    assert!(view(&task("lava"), Mode::Turns).state(task("castle").env(0).as_mut()).is_err());
}
