//! 32-bit numbers in one to five bytes, as protobuf writes `uint32` and `sint32`.

use super::Malformed;

#[inline]
pub fn write(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub fn write_signed(out: &mut Vec<u8>, value: i32) {
    write(out, ((value << 1) ^ (value >> 31)) as u32);
}

#[inline]
pub fn read(rest: &mut &[u8]) -> Result<u32, Malformed> {
    let mut value = 0;
    let mut shift = 0;
    loop {
        let byte = *rest.split_off_first().ok_or(Malformed("a number is cut short"))?;
        if shift == 28 && byte > 0x0f {
            return Err(Malformed("a number has more than 32 bits"));
        }
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
        shift += 7;
    }
}

#[inline]
pub fn read_signed(rest: &mut &[u8]) -> Result<i32, Malformed> {
    read(rest).map(|zigzag| (zigzag >> 1) as i32 ^ -((zigzag & 1) as i32))
}
