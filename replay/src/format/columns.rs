//! Columns of values as compressed bytes. This is the only module that uses bincode.

use std::io;

use bincode::config::{self, Configuration, Limit, LittleEndian, Varint};
use bincode::error::DecodeError;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most bytes that the columns of a segment unpack to.
const MAX_CONTENT: usize = 8 << 20;

/// The size limit for one value, with integers counted at their full width. Without a limit,
/// bincode would allocate whatever a corrupt length asks for.
pub(super) const MAX_VALUE: usize = 64 << 10;

const CONFIG: Configuration<LittleEndian, Varint, Limit<MAX_VALUE>> =
    config::standard().with_limit();

/// The encoded length of `value`, if it is within the limit that a reader has for one value.
pub(super) fn readable_len<T: Serialize + DeserializeOwned>(value: &T) -> Option<usize> {
    let bytes = bincode::serde::encode_to_vec(value, CONFIG).ok()?;
    bincode::serde::decode_from_slice::<T, _>(&bytes, CONFIG).ok().map(|(_, len)| len)
}

/// Writes columns, one after another.
#[derive(Default)]
pub(super) struct ColumnWriter {
    content: Vec<u8>,
    ends: Vec<usize>,
}

impl ColumnWriter {
    /// Appends a column: its length, then its values.
    pub(super) fn column(&mut self, values: impl ExactSizeIterator<Item = impl Serialize>) {
        self.value(values.len());
        values.for_each(|value| self.value(value));
        self.ends.push(self.content.len());
    }

    fn value(&mut self, value: impl Serialize) {
        bincode::serde::encode_into_std_write(value, &mut self.content, CONFIG)
            .expect("plain data always encodes into memory");
    }

    /// The length of the content, then the content as one zstd frame.
    pub(super) fn finish(self) -> io::Result<Vec<u8>> {
        let length = (self.content.len() as u32).to_le_bytes();
        super::zstd::compress(&self.content, &self.ends, length.to_vec())
    }
}

/// Reads what a [`ColumnWriter`] wrote. It is safe on arbitrary bytes: it never panics, and its memory is
/// bounded.
pub(super) struct ColumnReader {
    content: Vec<u8>,
    at: usize,
}

impl ColumnReader {
    pub(super) fn new(body: &[u8]) -> Result<Self, String> {
        let (length, packed) = body.split_first_chunk().ok_or("a segment is empty")?;
        let length = u32::from_le_bytes(*length) as usize;
        if length > MAX_CONTENT {
            return Err(format!("a segment that unpacks to {length} bytes is over the limit"));
        }
        match super::zstd::decompress(packed, length) {
            Ok(content) if content.len() == length => Ok(Self { content, at: 0 }),
            Ok(_) => Err("a segment is shorter than it says".into()),
            Err(cause) => Err(format!("a segment does not unpack: {cause}")),
        }
    }

    /// Whether nothing is left to read.
    pub(super) fn is_empty(&self) -> bool {
        self.at == self.content.len()
    }

    /// The next column, which has at most `max_count` values.
    pub(super) fn up_to<T: DeserializeOwned>(
        &mut self,
        max_count: usize,
        name: &str,
    ) -> Result<Vec<T>, String> {
        let fault = |cause| match cause {
            DecodeError::LimitExceeded => format!("a value in column `{name}` is over the limit"),
            _ => format!("column `{name}` is malformed"),
        };
        let count: u64 = self.value().map_err(fault)?;
        if count > max_count as u64 {
            return Err(format!("column `{name}` has {count} values, and can have {max_count}"));
        }
        let mut values = Vec::with_capacity(count as usize);
        for _ in 0..count {
            values.push(self.value().map_err(fault)?);
        }
        Ok(values)
    }

    /// The next column, which has `count` values.
    pub(super) fn exactly<T: DeserializeOwned>(
        &mut self,
        count: usize,
        name: &str,
    ) -> Result<Vec<T>, String> {
        match self.up_to(count, name)? {
            values if values.len() == count => Ok(values),
            values => Err(format!("column `{name}` has {} values, not {count}", values.len())),
        }
    }

    #[inline]
    fn value<T: DeserializeOwned>(&mut self) -> Result<T, DecodeError> {
        let (value, len) = bincode::serde::decode_from_slice(&self.content[self.at..], CONFIG)?;
        self.at += len;
        Ok(value)
    }
}
