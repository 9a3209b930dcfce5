//! How every record is stored: a checksum (8 bytes), a flag (1 byte), and postcard, which is
//! compressed with lz4 if the flag is 1.

use std::fmt::Display;

use bytes::Bytes;
use gamegrid_contract::{decode, encode};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::{Error, Result};

pub(crate) fn pack<T: Serialize + ?Sized>(value: &T) -> Bytes {
    let plain = encode(value);
    let compress = plain.len() >= MIN_COMPRESSED_BYTES;
    let body = if compress { lz4_flex::compress_prepend_size(&plain) } else { plain };
    let mut blob = Vec::with_capacity(CHECKSUM_BYTES + 1 + body.len());
    blob.resize(CHECKSUM_BYTES, 0);
    blob.push(compress.into());
    blob.extend(body);
    let (checksum, rest) = blob.split_at_mut(CHECKSUM_BYTES);
    checksum.copy_from_slice(&xxh3_64(rest).to_le_bytes());
    blob.into()
}

/// `name` says which record this is, for the error.
pub(crate) fn unpack<T: DeserializeOwned>(blob: &[u8], name: impl Display) -> Result<T> {
    read(blob).map_err(|cause| Error::Damaged(format!("{name} is damaged: {cause}")))
}

const CHECKSUM_BYTES: usize = 8;
const MIN_COMPRESSED_BYTES: usize = 256;
/// lz4 can do no better, so a larger claim is refused before its memory is taken.
const MAX_COMPRESSION_RATIO: usize = 255;

fn read<T: DeserializeOwned>(blob: &[u8]) -> Result<T, String> {
    let (checksum, rest) = blob.split_first_chunk().ok_or("it is cut short")?;
    if u64::from_le_bytes(*checksum) != xxh3_64(rest) {
        return Err("its checksum is wrong".into());
    }
    let value = match rest {
        [0, plain @ ..] => decode(plain),
        [1, compressed @ ..] => decode(&decompress(compressed)?),
        _ => return Err("its encoding is unknown".into()),
    };
    value.map_err(|error| error.to_string())
}

fn decompress(compressed: &[u8]) -> Result<Vec<u8>, String> {
    let (size, block) = compressed.split_first_chunk().ok_or("it is cut short")?;
    let size = u32::from_le_bytes(*size) as usize;
    if size / MAX_COMPRESSION_RATIO > block.len() {
        return Err("it claims an impossible size".into());
    }
    lz4_flex::decompress(block, size).map_err(|error| error.to_string())
}
