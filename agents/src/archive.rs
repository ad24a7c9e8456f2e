//! The container of checkpoints: a safetensors file with a JSON header and a checksum.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Result};

/// The file in a run's folder that holds its latest network.
pub(crate) const CHECKPOINT: &str = "checkpoint.safetensors";

/// The format version. Version 1 is read too.
const VERSION: u64 = 2;

/// The header is one metadata entry, since safetensors writes several in a random order.
const HEADER: &str = "bitgym";
const CHECKSUM: &str = "checksum";

struct StoredTensor {
    kind: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

/// Named sections of JSON, and named tensors.
pub(crate) struct Archive {
    path: PathBuf,
    header: Map<String, Value>,
    tensors: BTreeMap<String, StoredTensor>,
}

impl Archive {
    /// An empty archive, to be written to `path`.
    pub(crate) fn new(path: PathBuf) -> Self {
        let header = Map::from_iter([("version".to_owned(), VERSION.into())]);
        Self { path, header, tensors: BTreeMap::new() }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || {
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            Read::take(&mut file, 9).read_to_end(&mut bytes)?;
            // Read on only if it starts as a safetensors file does, with the header's length and a
            // brace. Another kind of file may be huge.
            if let [_, _, _, _, 0, 0, 0, 0, b'{'] = bytes[..] {
                file.read_to_end(&mut bytes)?;
            }
            Ok(bytes)
        };
        Self::parse(&read().map_err(Error::io("read", path))?, path)
    }

    /// `path` is only for messages.
    pub(crate) fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        let mut archive = Self::new(path.to_owned());
        let (_, index) = SafeTensors::read_metadata(bytes).map_err(|e| archive.damaged(e))?;
        let text = index.metadata().as_ref().and_then(|entries| entries.get(HEADER));
        let text = text.ok_or_else(|| archive.damaged("it has no bitgym header"))?;
        archive.header = serde_json::from_str(text).map_err(|e| archive.damaged(e))?;
        // The version comes before the checksum, which a later format may compute differently.
        let version = archive.section("version")?;
        if version > VERSION {
            return Err(Error::Newer { path: archive.path, version });
        }
        let file = SafeTensors::deserialize(bytes).map_err(|e| archive.damaged(e))?;
        for (name, view) in file.iter() {
            archive.put(name, view.dtype(), view.shape(), view.data().to_vec());
        }
        match archive.tensors.remove(CHECKSUM) {
            Some(stored) if stored.bytes == archive.checksum(text) => Ok(archive),
            _ => Err(archive.damaged("its checksum does not match")),
        }
    }

    pub(crate) fn into_bytes(mut self) -> Result<Vec<u8>> {
        let text = Value::Object(std::mem::take(&mut self.header)).to_string();
        self.put_bytes(CHECKSUM, self.checksum(&text).to_vec());
        let views = self.tensors.iter().map(|(name, StoredTensor { kind, shape, bytes })| {
            (name, TensorView::new(*kind, shape.clone(), bytes).expect("the data fills the shape"))
        });
        let bytes = safetensors::serialize(views, Some(HashMap::from([(HEADER.into(), text)])));
        bytes.map_err(std::io::Error::other).map_err(Error::io("write", &self.path))
    }

    fn checksum(&self, header: &str) -> [u8; 8] {
        let mut hash = Xxh3::new();
        hash.update(header.as_bytes());
        for (name, tensor) in &self.tensors {
            hash.update(name.as_bytes());
            hash.update(&tensor.bytes);
        }
        hash.digest().to_le_bytes()
    }

    pub(crate) fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        Error::damaged(&self.path, cause)
    }

    pub(crate) fn put_section(&mut self, name: &str, value: &impl Serialize) {
        let value = serde_json::to_value(value).expect("sections are plain data");
        self.header.insert(name.to_owned(), value);
    }

    pub(crate) fn section<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let value = self.header.get(name).ok_or_else(|| self.missing(name))?;
        T::deserialize(value).map_err(|error| self.damaged(format!("`{name}`: {error}")))
    }

    /// A section that an earlier version of the format lacks.
    pub(crate) fn optional_section<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.header.contains_key(name).then(|| self.section(name)).transpose()
    }

    /// A section that holds a count, which must not be above `most`.
    pub(crate) fn count(&self, name: &str, most: u64) -> Result<u64> {
        let count = Some(self.section(name)?).filter(|&count| count <= most);
        count.ok_or_else(|| self.damaged(format!("`{name}` is above {most}")))
    }

    fn put(&mut self, name: &str, kind: Dtype, shape: &[usize], bytes: Vec<u8>) {
        self.tensors.insert(name.to_owned(), StoredTensor { kind, shape: shape.to_vec(), bytes });
    }

    pub(crate) fn put_bytes(&mut self, name: &str, bytes: Vec<u8>) {
        self.put(name, Dtype::U8, &[bytes.len()], bytes);
    }

    pub(crate) fn bytes(&self, name: &str) -> Result<&[u8]> {
        Ok(&self.tensors.get(name).ok_or_else(|| self.missing(name))?.bytes)
    }

    pub(crate) fn put_floats(&mut self, name: &str, shape: &[usize], values: &[f32]) {
        self.put(name, Dtype::F32, shape, values.iter().flat_map(|v| v.to_le_bytes()).collect());
    }

    /// A tensor that must have this shape, and hold finite numbers.
    pub(crate) fn floats(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.tensors.get(name).ok_or_else(|| self.missing(name))?;
        if tensor.kind != Dtype::F32 || tensor.shape != shape {
            return Err(self.damaged(format!("`{name}` should be F32 of shape {shape:?}")));
        }
        let values: Vec<_> =
            tensor.bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        if !values.iter().all(|value| value.is_finite()) {
            return Err(self.damaged(format!("`{name}` holds a number that is not finite")));
        }
        Ok(values)
    }

    fn missing(&self, name: &str) -> Error {
        self.damaged(format!("`{name}` is missing"))
    }
}
