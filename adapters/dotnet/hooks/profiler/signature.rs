//! Reads and writes the signatures of ECMA-335 II.23.2, as far as probes and hooks need.

pub const VOID: u8 = 0x01;
pub const BOOL: u8 = 0x02;
pub const INT: u8 = 0x08;
pub const LONG: u8 = 0x0A;
pub const NATIVE_INT: u8 = 0x18;
pub const OBJECT: u8 = 0x1C;

const STRING: u8 = 0x0E;
const CLASS: u8 = 0x12;
const TYPE_PARAMETER: u8 = 0x13;
const GENERIC: u8 = 0x15;
const ARRAY: u8 = 0x1D;
const LOCALS: u8 = 0x07;

/// The signature of a static function.
pub fn function(result: u8, parameters: &[u8]) -> Vec<u8> {
    [&[0, parameters.len() as u8, result], parameters].concat()
}

/// Appends locals to the signature of a body's locals. Also gives the index of the first new local.
pub fn with_locals(old: &[u8], added: &[u8]) -> Option<(Vec<u8>, u16)> {
    let mut rest = old.get(1..).unwrap_or(&[0]);
    let first = number(&mut rest)?;
    let count = u16::try_from(first + added.len() as u32).ok()?;
    let count = match count {
        0..0x80 => vec![count as u8],
        0x80..0x4000 => (count | 0x8000).to_be_bytes().to_vec(),
        _ => (u32::from(count) | 0xC000_0000).to_be_bytes().to_vec(),
    };
    Some(([&[LOCALS], &*count, rest, added].concat(), first as u16))
}

/// The types of a method's arguments, as `ldarg` counts them.
pub struct Arguments<'a> {
    pub types: Vec<&'a [u8]>,
    /// The number of declared parameters, without `this`.
    pub declared: usize,
    pub result: &'a [u8],
}

impl<'a> Arguments<'a> {
    /// Gives none for a signature with an unusual type. Such a method gets no hook.
    pub fn of(mut signature: &'a [u8]) -> Option<Self> {
        const HAS_THIS: u32 = 0x20;
        const IS_GENERIC: u32 = 0x10;
        let convention = number(&mut signature)?;
        if convention & IS_GENERIC != 0 {
            number(&mut signature)?;
        }
        let declared = number(&mut signature)? as usize;
        let result = take_type(&mut signature)?;
        let this = (convention & HAS_THIS != 0).then_some(Some(&[OBJECT][..]));
        let types = this.into_iter().chain((0..declared).map(|_| take_type(&mut signature))).collect::<Option<_>>()?;
        Some(Self { types, declared, result })
    }
}

pub fn is_object(type_: &[u8]) -> bool {
    matches!(type_, [STRING | CLASS | OBJECT | ARRAY, ..] | [GENERIC, CLASS, ..])
}

pub fn is_type_parameter(type_: &[u8]) -> bool {
    type_.first() == Some(&TYPE_PARAMETER)
}

/// The token of a class that is not generic.
pub fn class_token(type_: &[u8]) -> Option<u32> {
    let coded = number(&mut type_.strip_prefix(&[CLASS])?)?;
    Some([0x02, 0x01, 0x1B].get(coded as usize & 3)? << 24 | coded >> 2)
}

/// Takes a compressed integer off the front.
fn number(bytes: &mut &[u8]) -> Option<u32> {
    let (length, mask) = match *bytes.first()? {
        0..=0x7F => (1, 0x7F),
        0x80..=0xBF => (2, 0x3F),
        _ => (4, 0x1F),
    };
    let head = bytes.split_off(..length)?;
    Some(head[1..].iter().fold(u32::from(head[0] & mask), |number, &byte| number << 8 | u32::from(byte)))
}

fn take_type<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let start = *bytes;
    match number(bytes)? as u8 {
        VOID..=STRING | NATIVE_INT | 0x19 | OBJECT => {}
        // A value type, a class or a generic parameter.
        0x11..=0x13 | 0x1E => _ = number(bytes)?,
        // A pointer, a reference or an array.
        0x0F | 0x10 | ARRAY => _ = take_type(bytes)?,
        GENERIC => {
            take_type(bytes)?;
            for _ in 0..number(bytes)? {
                take_type(bytes)?;
            }
        }
        _ => return None,
    }
    Some(&start[..start.len() - bytes.len()])
}
