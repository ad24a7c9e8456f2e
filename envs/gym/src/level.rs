//! A level of any game, as bytes with a name and a par.

use crate::{Decoder, Encoder, Result, Size};

/// A level of some game, in that game's canonical encoding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Level {
    name: String,
    par: Option<u32>,
    size: Size,
    data: Vec<u8>,
}

impl Level {
    /// A level whose data is its `size`, followed by what `write` adds.
    pub fn new(size: Size, write: impl FnOnce(&mut Encoder)) -> Self {
        let mut out = Encoder::default();
        out.size(size);
        write(&mut out);
        Self { name: String::new(), par: None, size, data: out.into_bytes() }
    }

    /// The level that had this [`data`](Self::data). Only its size is checked here; the game
    /// checks the rest when a task is built.
    pub fn from_data(data: Vec<u8>) -> Result<Self> {
        let size = Decoder::new(&data).size()?;
        Ok(Self { name: String::new(), par: None, size, data })
    }

    /// Writes it with its name and its par.
    pub fn encode(&self, out: &mut Encoder) {
        out.block(self.name.as_bytes());
        out.number(self.par.map_or(0, |par| u64::from(par) + 1));
        out.block(&self.data);
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(input: &mut Decoder<'_>) -> Result<Self> {
        let name = String::from_utf8_lossy(input.block()?).into_owned();
        let par = input.number()?.checked_sub(1).map(|par| par as u32);
        Ok(Self::from_data(input.block()?.to_vec())?.with_name(name).with_par(par))
    }

    /// Sets the name.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Sets the par.
    pub fn with_par(self, par: Option<u32>) -> Self {
        Self { par, ..self }
    }

    /// Its id: a file's stem, or a generator's name and a seed (`easy-1042`).
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The length of best play, where that is known.
    pub fn par(&self) -> Option<u32> {
        self.par
    }

    /// The size of its board, without any padding.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The whole content: the size as [`Encoder::size`] writes it, then the game's own part.
    pub fn data(&self) -> &[u8] {
        &self.data
    }
}
