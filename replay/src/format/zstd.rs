//! Compression. The zstd library is C, so WebAssembly gets one in Rust that compresses less well.

#[cfg(not(target_family = "wasm"))]
pub(super) use self::in_c::{compress, decompress};
#[cfg(target_family = "wasm")]
pub(super) use self::in_rust::{compress, decompress};

#[cfg(not(target_family = "wasm"))]
mod in_c {
    use std::io::{self, Write};

    pub(crate) use zstd::bulk::decompress;

    /// Recording shares its cores with training, and higher levels gain little on such short columns.
    const ZSTD_LEVEL: i32 = 1;

    /// Appends `content` to `out` as one frame. `ends` are the offsets at which its columns end.
    pub(crate) fn compress(content: &[u8], ends: &[usize], out: Vec<u8>) -> io::Result<Vec<u8>> {
        let mut zstd = zstd::Encoder::new(out, ZSTD_LEVEL)?;
        zstd.set_pledged_src_size(Some(content.len() as u64))?;
        let mut start = 0;
        for &end in ends {
            // A flush starts a new zstd block, which gives a long column its own entropy code.
            // Short columns share a block, since each block costs a header.
            if end - start >= 256 {
                zstd.write_all(&content[start..end])?;
                zstd.flush()?;
                start = end;
            }
        }
        zstd.write_all(&content[start..])?;
        zstd.finish()
    }
}

#[cfg(target_family = "wasm")]
mod in_rust {
    use std::io::{self, Read};

    use ruzstd::decoding::StreamingDecoder;
    use ruzstd::encoding::CompressionLevel;

    pub(crate) fn compress(content: &[u8], _: &[usize], mut out: Vec<u8>) -> io::Result<Vec<u8>> {
        ruzstd::encoding::compress(content, &mut out, CompressionLevel::Fastest);
        Ok(out)
    }

    /// It stops one byte past `capacity`, which the caller then refuses.
    pub(crate) fn decompress(packed: &[u8], capacity: usize) -> io::Result<Vec<u8>> {
        let (decoder, mut content) = (StreamingDecoder::new(packed), Vec::new());
        decoder.map_err(io::Error::other)?.take(capacity as u64 + 1).read_to_end(&mut content)?;
        Ok(content)
    }
}
