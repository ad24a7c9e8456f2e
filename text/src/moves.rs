//! The names of a game's moves, and what a model is told about them.

use bitgym_gym::{Action, Size, Task, TextGuide};

/// Why a reply has no move.
#[derive(Debug)]
pub(crate) enum Fault {
    NoAnswer,
    UnfinishedThought,
    Unknown(String),
    IncompletePlacement,
    NoSuchPlacement,
}

pub(crate) struct Moves {
    pub names: Vec<String>,
    /// For each name that is no placement, its parts between `+` in sorted order.
    pub keys: Vec<(String, Action)>,
    /// Whether a move may be written as its first letter, as in `uurd`.
    pub has_initials: bool,
    pub has_compounds: bool,
    pub pieces: usize,
    pub size: Size,
    /// No more moves than this can be played.
    pub limit: usize,
}

impl Moves {
    pub(crate) fn new(task: &Task, guide: &TextGuide) -> Self {
        let (spaces, declared) = (task.spaces(), task.spec().action_names);
        let (pieces, size) = (spaces.layout.piece_planes.len(), spaces.layout.size);
        let placements = pieces * size.area();
        let name = |action: usize| match action.checked_sub(placements) {
            None => {
                let (piece, cell) = (action / size.area(), action % size.area());
                format!("p{piece}({},{})", cell % size.width, cell / size.width)
            }
            Some(rest) => match declared.get(action).or(guide.other_actions.get(rest)) {
                Some(name) => name.replace(|it: char| !it.is_alphanumeric() && it != '+', "_"),
                None => format!("a{action}"),
            },
        };
        let names = Vec::from_iter((0..spaces.actions).map(name));
        let keys = names.iter().map(|name| key(&name.to_ascii_lowercase())).zip(0..);
        let keys = Vec::from_iter(keys.skip(placements));
        let starts = |key: &str| keys.iter().filter(|it| it.0.get(..1) == key.get(..1)).count();
        Self {
            has_initials: pieces == 0 && keys.iter().all(|(key, _)| starts(key) == 1),
            has_compounds: names.iter().any(|name| name.contains('+')),
            limit: task.max_steps() as usize,
            names,
            keys,
            pieces,
            size,
        }
    }

    pub(crate) fn name(&self, action: Action) -> Option<&str> {
        self.names.get(usize::from(action)).map(String::as_str)
    }

    pub(crate) fn write_all(&self, actions: impl IntoIterator<Item = Action>, out: &mut String) {
        for (index, action) in actions.into_iter().enumerate() {
            if index > 0 {
                out.push_str(", ");
            }
            out.push_str(&self.names[usize::from(action)]);
        }
    }

    pub(crate) fn answer(&self, actions: &[Action]) -> String {
        let mut text = String::from("Answer: ");
        self.write_all(actions.iter().copied(), &mut text);
        text
    }

    /// What the moves are, in a sentence or two.
    pub(crate) fn explanation(&self) -> String {
        let mut text = String::new();
        if self.pieces > 0 {
            text += "The move pN(x,y) places piece N with the top left corner of its bounding box \
                     on (x,y). ";
        }
        if !self.keys.is_empty() {
            text += if self.pieces > 0 { "The other moves are " } else { "The moves are " };
            self.write_all(self.keys.iter().map(|&(_, action)| action), &mut text);
            text += ".";
        }
        text.trim_end().into()
    }

    pub(crate) fn how_to_answer(&self) -> String {
        let second = if self.pieces > 1 { self.size.area() + self.size.width + 4 } else { 1 };
        let example = [0, second.min(self.names.len() - 1) as Action];
        format!("End your reply with a line such as `{}`.", self.answer(&example))
    }

    /// What a model is told about a reply without a move.
    pub(crate) fn advice(&self, fault: &Fault) -> String {
        let Size { width, height } = self.size;
        let cause = match fault {
            Fault::NoAnswer => "No move was found in your reply.".into(),
            Fault::UnfinishedThought => "Your reply ended before its answer, so think less.".into(),
            Fault::Unknown(word) => {
                format!("`{}` is not a move.", format!("{word:.40}").escape_default())
            }
            Fault::IncompletePlacement => "A placement needs a piece, an x and a y.".into(),
            Fault::NoSuchPlacement => format!(
                "The pieces are 0 to {}, x is 0 to {}, and y is 0 to {}.",
                self.pieces - 1,
                width - 1,
                height - 1
            ),
        };
        format!("{cause} {} {}", self.explanation(), self.how_to_answer())
    }

    pub(crate) fn find(&self, key: &str) -> Option<Action> {
        self.keys.iter().find(|(own, _)| own == key).map(|&(_, action)| action)
    }
}

/// A name in which the order of the parts does not matter.
pub(crate) fn key(name: &str) -> String {
    let mut parts = Vec::from_iter(name.split('+'));
    parts.sort_unstable();
    parts.join("+")
}
