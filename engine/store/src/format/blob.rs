//! How every row's body is stored: a checksum (8 bytes), a flag (1 byte), and the row's
//! [layout](super::layouts). The flag's lowest bit says that lz4 has compressed the layout, and the
//! others are the format less one.
//!
//! From format 2 on the row's name seeds the checksum, so a body is valid in no other row.

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Decode, Encode, FORMAT_VERSION, encoding::Input};

pub(crate) fn pack<T: Encode>(value: &T, seed: u64) -> Bytes {
    let mut blob = vec![0; HEAD_BYTES];
    value.encode(&mut blob);
    let compress = blob.len() >= HEAD_BYTES + MIN_COMPRESSED_BYTES;
    if compress {
        let compressed = lz4_flex::compress_prepend_size(&blob[HEAD_BYTES..]);
        blob = [&blob[..HEAD_BYTES], &compressed].concat();
    }
    let (checksum, rest) = blob.split_at_mut(CHECKSUM_BYTES);
    rest[0] = (FORMAT_VERSION as u8 - 1) << 1 | u8::from(compress);
    checksum.copy_from_slice(&xxh3_64_with_seed(rest, seed).to_le_bytes());
    blob.into()
}

/// The error says what is wrong with the blob.
pub(crate) fn unpack<T: Decode>(blob: &[u8], seed: u64) -> Result<T, String> {
    let (checksum, rest) = blob.split_first_chunk().ok_or("it is cut short")?;
    let (flag, body) = rest.split_first().ok_or("it is cut short")?;
    let format = u32::from(flag >> 1) + 1;
    let seed = if format == 1 { 0 } else { seed };
    if u64::from_le_bytes(*checksum) != xxh3_64_with_seed(rest, seed) {
        return Err("its checksum is wrong".into());
    } else if format > FORMAT_VERSION {
        return Err(format!("it has format {format}, which this binary does not read"));
    }
    let plain = if flag & 1 == 1 { &decompress(body)?[..] } else { body };
    T::decode(&mut Input { format, rest: plain })
}

const CHECKSUM_BYTES: usize = 8;
const HEAD_BYTES: usize = CHECKSUM_BYTES + 1;
const MIN_COMPRESSED_BYTES: usize = 256;
/// lz4 can do no better, so a larger claim is refused before its memory is taken.
const MAX_COMPRESSION_RATIO: usize = 255;

fn decompress(compressed: &[u8]) -> Result<Vec<u8>, String> {
    let (size, block) = compressed.split_first_chunk().ok_or("it is cut short")?;
    let size = u32::from_le_bytes(*size) as usize;
    if size / MAX_COMPRESSION_RATIO > block.len() {
        return Err("it claims an impossible size".into());
    }
    lz4_flex::decompress(block, size).map_err(|error| error.to_string())
}
