//! Reads a module's metadata, and adds to it.

use std::ptr;

use super::{MAX_NAME, Object, Token, bytes, call, checked, narrow, wide};

/// `IMetaDataImport` and `IMetaDataEmit` of one module.
#[derive(Clone, Copy)]
pub struct Metadata {
    pub(super) import: Object,
    pub(super) emit: Object,
}

impl Metadata {
    pub const GLOBAL_TYPE: Token = 0x0200_0001;

    const CLOSE_ENUM: usize = 3;
    const FIND_TYPE_DEF_BY_NAME: usize = 9;
    const GET_SCOPE_PROPS: usize = 10;
    const GET_TYPE_DEF_PROPS: usize = 12;
    const GET_TYPE_REF_PROPS: usize = 14;
    const ENUM_METHODS_WITH_NAME: usize = 19;
    const ENUM_FIELDS_WITH_NAME: usize = 21;
    const GET_METHOD_PROPS: usize = 30;
    const GET_MEMBER_REF_PROPS: usize = 31;
    const GET_SIG_FROM_TOKEN: usize = 41;
    const IS_VALID_TOKEN: usize = 61;
    const GET_NESTED_CLASS_PROPS: usize = 62;

    const GET_TOKEN_FROM_SIG: usize = 23;
    const GET_TOKEN_FROM_TYPE_SPEC: usize = 26;
    const DEFINE_USER_STRING: usize = 28;

    /// The MVID's bytes in hexadecimal.
    pub fn id(self) -> String {
        let mut id = [0_u32; 4];
        call!(self.import, Self::GET_SCOPE_PROPS, 0, 0, 0, id.as_mut_ptr());
        id.map(|word| format!("{:08x}", word.swap_bytes())).concat()
    }

    pub fn types(self) -> impl Iterator<Item = Token> {
        self.rows(Self::GLOBAL_TYPE + 1)
    }

    pub fn all_methods(self) -> impl Iterator<Item = Token> {
        self.rows(0x0600_0001)
    }

    pub fn member_references(self) -> impl Iterator<Item = Token> {
        self.rows(0x0A00_0001)
    }

    /// The type and the name of a member that the module refers to. A long name is cut.
    pub fn member_reference(self, reference: Token) -> (Token, String) {
        let (mut owner, mut name, mut start, mut size) = (0, [0; 64], 0_usize, 0_u32);
        let slot = Self::GET_MEMBER_REF_PROPS;
        call!(self.import, slot, reference, &raw mut owner, name.as_mut_ptr(), 63, 0, &raw mut start, &raw mut size);
        (owner, narrow(&name))
    }

    /// None unless the token is a plain reference to a type.
    pub fn referenced_type(self, token: Token) -> Option<String> {
        let (mut scope, mut name) = (0_u32, [0; MAX_NAME]);
        let slot = Self::GET_TYPE_REF_PROPS;
        (token >> 24 == 1 && call!(self.import, slot, token, &raw mut scope, name.as_mut_ptr(), MAX_NAME - 1, 0) >= 0)
            .then(|| narrow(&name))
    }

    pub fn outer_type(self, type_: Token) -> Option<Token> {
        let mut outer = 0;
        (call!(self.import, Self::GET_NESTED_CLASS_PROPS, type_, &raw mut outer) == 0).then_some(outer)
    }

    /// As in `Space.Outer+Inner`.
    pub fn type_name(self, type_: Token) -> String {
        const NESTED_VISIBILITIES: u32 = 6;
        let (mut name, mut flags) = ([0; MAX_NAME], 0_u32);
        call!(self.import, Self::GET_TYPE_DEF_PROPS, type_, name.as_mut_ptr(), MAX_NAME - 1, 0, &raw mut flags, 0);
        let outer = (flags & NESTED_VISIBILITIES != 0).then(|| self.outer_type(type_)).flatten();
        outer.map_or_else(String::new, |outer| self.type_name(outer) + "+") + &narrow(&name)
    }

    pub fn find_type(self, name: &str) -> Option<Token> {
        name.split('+').try_fold(0, |outer: Token, part| {
            let (part, mut token) = (wide(part), 0);
            (call!(self.import, Self::FIND_TYPE_DEF_BY_NAME, part.as_ptr(), outer, &raw mut token) == 0)
                .then_some(token)
        })
    }

    /// A type's methods in their order, or only those of one name.
    pub fn methods(self, type_: Token, name: Option<&str>) -> Vec<Token> {
        self.members(Self::ENUM_METHODS_WITH_NAME, type_, name)
    }

    pub fn field(self, type_: Token, name: &str) -> Option<Token> {
        self.members(Self::ENUM_FIELDS_WITH_NAME, type_, Some(name)).pop()
    }

    /// A method's type and signature.
    pub fn method(self, method: Token) -> (Token, &'static [u8]) {
        let (mut owner, mut start, mut size) = (0, 0, 0_u32);
        call!(
            self.import,
            Self::GET_METHOD_PROPS,
            method,
            &raw mut owner,
            0,
            0,
            0,
            0,
            &raw mut start,
            &raw mut size,
            0,
            0
        );
        (owner, bytes(start, size))
    }

    /// Empty for a nil token.
    pub fn signature(self, token: Token) -> &'static [u8] {
        let (mut start, mut size) = (0, 0_u32);
        if token & 0x00FF_FFFF != 0 {
            call!(self.import, Self::GET_SIG_FROM_TOKEN, token, &raw mut start, &raw mut size);
        }
        bytes(start, size)
    }

    pub fn add_signature(self, signature: &[u8]) -> Result<Token, String> {
        let mut token = 0;
        let status = call!(self.emit, Self::GET_TOKEN_FROM_SIG, signature.as_ptr(), signature.len(), &raw mut token);
        checked(status, "add a signature").map(|()| token)
    }

    pub fn add_type(self, type_: &[u8]) -> Option<Token> {
        let mut token = 0;
        (call!(self.emit, Self::GET_TOKEN_FROM_TYPE_SPEC, type_.as_ptr(), type_.len(), &raw mut token) >= 0)
            .then_some(token)
    }

    pub fn add_text(self, text: &str) -> Option<Token> {
        let (text, mut token) = (wide(text), 0);
        (call!(self.emit, Self::DEFINE_USER_STRING, text.as_ptr(), text.len() - 1, &raw mut token) >= 0)
            .then_some(token)
    }

    fn rows(self, first: Token) -> impl Iterator<Item = Token> {
        (first..).take_while(move |&token| call!(self.import, Self::IS_VALID_TOKEN, token) != 0)
    }

    fn members(self, slot: usize, type_: Token, name: Option<&str>) -> Vec<Token> {
        let name = name.map(wide);
        let name = name.as_ref().map_or(ptr::null(), Vec::as_ptr);
        let (mut cursor, mut batch, mut count, mut all) = (0_usize, [0; 64], 0_u32, Vec::new());
        while call!(self.import, slot, &raw mut cursor, type_, name, batch.as_mut_ptr(), batch.len(), &raw mut count)
            == 0
        {
            all.extend(&batch[..count as usize]);
        }
        call!(self.import, Self::CLOSE_ENUM, cursor);
        all
    }
}
