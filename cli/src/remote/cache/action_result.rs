//! Wraps our values in one field of Bazel's `ActionResult` message.
//!
//! bazel-remote accepts only such messages below `/ac/`. It adds a field with a higher number and writes fields in
//! order, so our field stays first.

/// The Protocol Buffers tag of field 5, `stdout_raw`. The length follows as a varint.
const STDOUT_RAW: u8 = 5 << 3 | 2;

pub fn wrap(value: &[u8]) -> Vec<u8> {
    let (mut encoded, mut length) = (vec![STDOUT_RAW], value.len());
    while length >= 0x80 {
        encoded.push(length as u8 | 0x80);
        length >>= 7;
    }
    encoded.push(length as u8);
    encoded.extend(value);
    encoded
}

pub fn unwrap(encoded: &[u8]) -> Option<&[u8]> {
    let rest = encoded.strip_prefix(&[STDOUT_RAW])?;
    let (digits, rest) = rest.split_at(rest.iter().take(5).position(|byte| *byte < 0x80)? + 1);
    let length = digits.iter().rev().fold(0, |length, digit| length << 7 | u64::from(digit & 0x7f));
    rest.get(..usize::try_from(length).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_comes_back_from_a_message_with_a_further_field() {
        assert_eq!(wrap(&[7; 300])[..4], [0x2a, 0xac, 0x02, 7]);
        for length in [1, 127, 128, 20_000] {
            let encoded = wrap(&vec![7; length]);
            assert_eq!(unwrap(&[&encoded[..], b"\x4a\x03\x0a\x01w"].concat()), Some(&vec![7; length][..]));
            assert_eq!(unwrap(&encoded[..encoded.len() - 1]), None);
        }
    }
}
