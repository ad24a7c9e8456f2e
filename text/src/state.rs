//! Writing an observation so that nothing of it is lost.

use std::fmt::Write;

use bitgym_gym::{Error, Feature, Observation, Plane, Result, Size, Spaces, TextGuide};

use crate::Format;

pub(crate) struct StateWriter {
    size: Size,
    /// The planes of the board. Pieces are drawn apart from it.
    layers: Vec<Layer>,
    pieces: Vec<(usize, &'static str)>,
    features: Vec<Feature>,
    is_cropped: bool,
}

struct Layer {
    index: usize,
    symbol: String,
    /// The plane's name, with `not ` before it if the layer has the cells where the plane is 0.
    label: String,
    is_negated: bool,
    is_counter: bool,
}

impl Layer {
    /// Calls `visit` with the index and the value of each cell that shows this layer.
    fn for_each(&self, plane: &[u8], mut visit: impl FnMut(usize, u8)) {
        // Most planes are nearly empty, so runs of zeros are skipped.
        for (chunk, values) in plane.chunks(16).enumerate() {
            if self.is_negated || values != [0; 16] {
                let cells = (16 * chunk..).zip(values);
                cells
                    .filter(|(_, it)| (**it == 0) == self.is_negated)
                    .for_each(|(i, &it)| visit(i, it));
            }
        }
    }
}

/// One symbol in a grid.
struct Mark<'a> {
    cell: usize,
    symbol: &'a str,
    number: &'static str,
}

impl StateWriter {
    pub(crate) fn new(spaces: &Spaces, guide: &TextGuide) -> Result<Self> {
        let layout = &spaces.layout;
        let (pieces, planes): (Vec<_>, Vec<_>) =
            layout.planes.iter().enumerate().partition(|(i, _)| layout.piece_planes.contains(i));
        let mut taken = Vec::from_iter(guide.symbols.iter().map(|it| it.text.to_owned()));
        check_symbols(&taken)?;
        let mut layers = Vec::new();
        for (index, plane) in planes {
            let declared = guide.symbols.iter().find(|it| it.plane == plane.name);
            let usual = [(layout.player_plane, '@'), (layout.wall_plane, '#')];
            let usual = usual.into_iter().find_map(|(own, it)| (own == Some(index)).then_some(it));
            let symbol = match declared {
                Some(declared) => declared.text.to_owned(),
                None => free_symbol(plane, usual, &taken)?,
            };
            let is_negated = plane.high == 1 && declared.is_some_and(|it| it.is_negated);
            let label = [if is_negated { "not " } else { "" }, plane.name].concat();
            taken.push(symbol.clone());
            layers.push(Layer { index, symbol, label, is_negated, is_counter: plane.high > 1 });
        }
        Ok(Self {
            size: spaces.size,
            layers,
            pieces: pieces.into_iter().map(|(index, plane)| (index, plane.name)).collect(),
            features: layout.features.clone(),
            is_cropped: spaces.crop.is_some(),
        })
    }

    /// How to read a state, for the system prompt.
    pub(crate) fn explanation(&self, format: Format) -> String {
        let sentences = [
            Some(
                "A cell is (x,y): x is its column from 0 at the left, and y its row from 0 at the top.",
            ),
            Some(match format {
                Format::Grid => {
                    "The board is a grid, with x above it and y on its left. Cells are separated by \
                     spaces, and one that holds several things shows all their symbols."
                }
                Format::List => "The board is a list of the cells that each kind of thing is on.",
            }),
            self.is_cropped.then_some("It is a window that is centred on you, and moves with you."),
            self.features.iter().any(is_flag).then_some("A value that is not listed is 0."),
        ];
        Vec::from_iter(sentences.into_iter().flatten()).join(" ")
    }

    pub(crate) fn write(&self, seen: &Observation<'_>, format: Format, out: &mut String) {
        let planes = seen.planes.as_slice().expect("observations are in standard layout");
        let plane = |index: usize| &planes[index * self.size.area()..][..self.size.area()];
        match format {
            Format::Grid => self.write_grid(plane, out),
            Format::List => self.write_list(plane, out),
        }
        for &(index, name) in &self.pieces {
            self.write_piece(name, plane(index), format, out);
        }
        let values = self.features.iter().zip(seen.features);
        let mut separator = "Values: ";
        for (feature, value) in values.filter(|(it, value)| **value != 0.0 || !is_flag(it)) {
            _ = write!(out, "{}{}=", std::mem::replace(&mut separator, ", "), feature.name);
            // Writing a float is several times slower than writing an integer.
            _ = match *value as i32 {
                whole if whole as f32 == *value && whole != i32::MAX => write!(out, "{whole}"),
                _ => write!(out, "{value}"),
            };
        }
        if separator == ", " {
            out.push('\n');
        }
    }

    fn write_grid<'a>(&self, plane: impl Fn(usize) -> &'a [u8], out: &mut String) {
        let Size { width, height } = self.size;
        let (mut marks, mut legend) =
            (Vec::with_capacity(self.size.area()), String::with_capacity(256));
        for layer in &self.layers {
            let before = marks.len();
            layer.for_each(plane(layer.index), |cell, value| {
                let number = if layer.is_counter { number(value.into()) } else { "" };
                marks.push(Mark { cell, symbol: &layer.symbol, number });
            });
            if marks.len() > before {
                let [after_symbol, after_label] =
                    if layer.is_counter { ["N", " N"] } else { [""; 2] };
                legend.extend([
                    ", ",
                    &layer.symbol,
                    after_symbol,
                    " = ",
                    &layer.label,
                    after_label,
                ]);
            }
        }

        // Every column is as wide as its widest cell, so that the rows line up.
        let mut lengths = vec![0; self.size.area()];
        marks.iter().for_each(|mark| lengths[mark.cell] += mark.symbol.len() + mark.number.len());
        let mut starts = vec![number(height - 1).len() + 1];
        for x in 0..width {
            let widest = lengths[x..].iter().step_by(width).copied().max().unwrap_or_default();
            starts.push(starts[x] + widest.max(number(x).len()) + 1);
        }
        let line = starts[width];
        let mut page = vec![b' '; line * (height + 1)];
        let mut put = |at: usize, text: &str| {
            page[at..].iter_mut().zip(text.bytes()).for_each(|(place, byte)| *place = byte);
            at + text.len()
        };
        (0..width).for_each(|x| _ = put(starts[x], number(x)));
        let mut ends = lengths;
        for (y, row) in ends.chunks_mut(width).enumerate() {
            put((y + 1) * line, number(y));
            for (end, start) in row.iter_mut().zip(&starts) {
                *end = (y + 1) * line + start;
                put(*end, ".");
            }
        }
        for Mark { cell, symbol, number } in marks {
            let after_symbol = put(ends[cell], symbol);
            ends[cell] = put(after_symbol, number);
        }
        let page = String::from_utf8(page).expect("symbols are ASCII");
        *out += "Board:\n";
        (0..=height).for_each(|y| out.extend([page[y * line..][..line].trim_ascii_end(), "\n"]));
        out.extend(["Legend: . = empty", &legend, "\n"]);
    }

    fn write_list<'a>(&self, plane: impl Fn(usize) -> &'a [u8], out: &mut String) {
        let Size { width, height } = self.size;
        out.extend(["Board: ", number(width), " wide, ", number(height), " high\n"]);
        for layer in &self.layers {
            let before = out.len();
            layer.for_each(plane(layer.index), |cell, value| {
                if out.len() == before {
                    out.extend([&layer.label, ":"]);
                }
                self.write_cell(cell, layer.is_counter.then_some(value), out);
            });
            if out.len() > before {
                out.push('\n');
            }
        }
    }

    fn write_cell(&self, cell: usize, value: Option<u8>, out: &mut String) {
        let width = self.size.width;
        out.extend([" (", number(cell % width), ",", number(cell / width), ")"]);
        out.extend(value.into_iter().flat_map(|value| ["=", number(value.into())]));
    }

    /// In a grid, a piece is drawn only as far as it reaches.
    fn write_piece(&self, name: &str, plane: &[u8], format: Format, out: &mut String) {
        out.extend([name, ":"]);
        let mut cells = plane.iter().enumerate().filter(|(_, value)| **value != 0);
        let width = self.size.width;
        match (cells.clone().map(|(cell, _)| cell % width).max(), format) {
            (None, _) => *out += " none",
            (_, Format::List) => {
                cells.for_each(|(at, &value)| self.write_cell(at, Some(value), out))
            }
            (Some(right), Format::Grid) => {
                let bottom = cells.next_back().map_or(0, |(cell, _)| cell / width);
                for row in plane.chunks(width).take(bottom + 1) {
                    *out += "\n ";
                    let shown = |&value: &u8| if value == 0 { "." } else { number(value.into()) };
                    out.extend(row[..=right].iter().flat_map(|value| [" ", shown(value)]));
                }
            }
        }
        out.push('\n');
    }
}

fn is_flag(feature: &Feature) -> bool {
    (feature.low, feature.high) == (0.0, 1.0)
}

/// A number up to 255 as text, from a table.
fn number(value: usize) -> &'static str {
    static DIGITS: &str = {
        const BYTES: [u8; 3 * 256] = {
            let (mut bytes, mut i) = ([b'0'; 3 * 256], 0);
            while i < 3 * 256 {
                bytes[i] += (i / 3 / [100, 10, 1][i % 3] % 10) as u8;
                i += 1;
            }
            bytes
        };
        match str::from_utf8(&BYTES) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    };
    &DIGITS[3 * value + usize::from(value < 100) + usize::from(value < 10)..3 * value + 3]
}

fn is_symbol_character(it: char) -> bool {
    it.is_ascii_graphic() && !it.is_ascii_digit() && !matches!(it, '.' | ',')
}

/// A cell can only be read back if no symbol is the start of another.
fn check_symbols(symbols: &[String]) -> Result<()> {
    let is_unclear = |symbol: &&String| {
        let starts = symbols.iter().filter(|other| other.starts_with(*symbol)).count();
        symbol.is_empty() || starts > 1 || !symbol.chars().all(is_symbol_character)
    };
    symbols.iter().find(is_unclear).map_or(Ok(()), |symbol| {
        Err(Error::Invalid(format!(
            "the game's symbol `{symbol}` is the start of another, or has a digit, a space, `.` or `,`"
        )))
    })
}

/// The usual symbol, or a letter of the plane's name, or else any character that is not taken.
fn free_symbol(plane: &Plane, usual: Option<char>, taken: &[String]) -> Result<String> {
    let letters = plane.name.chars().flat_map(|it| [it.to_ascii_uppercase(), it]);
    let candidates = usual.into_iter().chain(letters).chain('A'..='~').chain('!'..='@');
    let is_free = |&it: &char| is_symbol_character(it) && !taken.iter().any(|s| s.starts_with(it));
    let found = candidates.into_iter().find(is_free).map(String::from);
    found.ok_or_else(|| Error::Invalid("the game has too many planes without a symbol".into()))
}
