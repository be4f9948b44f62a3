//! The metadata tables and their columns, from ECMA-335 II.22 and II.24.2.6.

use Column::{Blob, Coded, Guid, Index, Text, U16, U32};

/// The number of a table.
pub(super) type Table = u8;

/// A table's number in the highest byte, and below it the number of a row, counted from 1.
pub(super) type Token = u32;

pub(super) fn token(table: Table, row: u32) -> Token {
    u32::from(table) << 24 | row
}

pub(super) fn table_of(token: Token) -> Table {
    (token >> 24) as Table
}

pub(super) fn row_of(token: Token) -> u32 {
    token & 0x00ff_ffff
}

/// The place of a row in a list of all its table's rows. A null token has a place past every list.
pub(super) fn index_of(token: Token) -> usize {
    (row_of(token) as usize).wrapping_sub(1)
}

pub(super) const MODULE: Table = 0x00;
pub(super) const TYPE_REF: Table = 0x01;
pub(super) const TYPE_DEF: Table = 0x02;
pub(super) const FIELD: Table = 0x04;
pub(super) const METHOD_DEF: Table = 0x06;
pub(super) const PARAM: Table = 0x08;
pub(super) const INTERFACE_IMPL: Table = 0x09;
pub(super) const MEMBER_REF: Table = 0x0a;
pub(super) const CONSTANT: Table = 0x0b;
pub(super) const CUSTOM_ATTRIBUTE: Table = 0x0c;
pub(super) const FIELD_MARSHAL: Table = 0x0d;
pub(super) const DECL_SECURITY: Table = 0x0e;
pub(super) const CLASS_LAYOUT: Table = 0x0f;
pub(super) const FIELD_LAYOUT: Table = 0x10;
pub(super) const STAND_ALONE_SIG: Table = 0x11;
pub(super) const EVENT_MAP: Table = 0x12;
pub(super) const EVENT: Table = 0x14;
pub(super) const PROPERTY_MAP: Table = 0x15;
pub(super) const PROPERTY: Table = 0x17;
pub(super) const METHOD_SEMANTICS: Table = 0x18;
pub(super) const METHOD_IMPL: Table = 0x19;
pub(super) const MODULE_REF: Table = 0x1a;
pub(super) const TYPE_SPEC: Table = 0x1b;
pub(super) const IMPL_MAP: Table = 0x1c;
pub(super) const FIELD_RVA: Table = 0x1d;
pub(super) const ASSEMBLY: Table = 0x20;
pub(super) const ASSEMBLY_REF: Table = 0x23;
pub(super) const FILE: Table = 0x26;
pub(super) const EXPORTED_TYPE: Table = 0x27;
pub(super) const MANIFEST_RESOURCE: Table = 0x28;
pub(super) const NESTED_CLASS: Table = 0x29;
pub(super) const GENERIC_PARAM: Table = 0x2a;
pub(super) const METHOD_SPEC: Table = 0x2b;
pub(super) const GENERIC_PARAM_CONSTRAINT: Table = 0x2c;
pub(super) const TABLE_COUNT: usize = 0x2d;
/// Not a table: the tokens of string literals lead into a heap.
pub(super) const USER_STRING: Table = 0x70;
/// Stands for a tag that leads to no table.
pub(super) const NO_TABLE: Table = 0xff;

/// What a column holds.
#[derive(Clone, Copy)]
pub(super) enum Column {
    U16,
    U32,
    Text,
    Guid,
    Blob,
    /// A row of one table.
    Index(Table),
    /// A row of one of these tables, which the lowest bits choose.
    Coded(&'static [Table]),
}

const TYPE: Column = Coded(&[TYPE_DEF, TYPE_REF, TYPE_SPEC]);
const METHOD: Column = Coded(&[METHOD_DEF, MEMBER_REF]);
const IMPLEMENTATION: Column = Coded(&[FILE, ASSEMBLY_REF, EXPORTED_TYPE]);
#[rustfmt::skip]
const ATTRIBUTED: Column = Coded(&[
    METHOD_DEF, FIELD, TYPE_REF, TYPE_DEF, PARAM, INTERFACE_IMPL, MEMBER_REF, MODULE, DECL_SECURITY, PROPERTY, EVENT,
    STAND_ALONE_SIG, MODULE_REF, TYPE_SPEC, ASSEMBLY, ASSEMBLY_REF, FILE, EXPORTED_TYPE, MANIFEST_RESOURCE,
    GENERIC_PARAM, GENERIC_PARAM_CONSTRAINT, METHOD_SPEC,
]);

/// The columns of a table. Those for edit-and-continue, which no compiler writes to a file, have none.
pub(super) fn columns(table: Table) -> &'static [Column] {
    match table {
        MODULE => &[U16, Text, Guid, Guid, Guid],
        TYPE_REF => &[Coded(&[MODULE, MODULE_REF, ASSEMBLY_REF, TYPE_REF]), Text, Text],
        TYPE_DEF => &[U32, Text, Text, TYPE, Index(FIELD), Index(METHOD_DEF)],
        FIELD | PROPERTY => &[U16, Text, Blob],
        METHOD_DEF => &[U32, U16, U16, Text, Blob, Index(PARAM)],
        PARAM => &[U16, U16, Text],
        INTERFACE_IMPL => &[Index(TYPE_DEF), TYPE],
        MEMBER_REF => &[Coded(&[TYPE_DEF, TYPE_REF, MODULE_REF, METHOD_DEF, TYPE_SPEC]), Text, Blob],
        CONSTANT => &[U16, Coded(&[FIELD, PARAM, PROPERTY]), Blob],
        CUSTOM_ATTRIBUTE => &[ATTRIBUTED, Coded(&[NO_TABLE, NO_TABLE, METHOD_DEF, MEMBER_REF, NO_TABLE]), Blob],
        FIELD_MARSHAL => &[Coded(&[FIELD, PARAM]), Blob],
        DECL_SECURITY => &[U16, Coded(&[TYPE_DEF, METHOD_DEF, ASSEMBLY]), Blob],
        CLASS_LAYOUT => &[U16, U32, Index(TYPE_DEF)],
        FIELD_LAYOUT | FIELD_RVA => &[U32, Index(FIELD)],
        STAND_ALONE_SIG | TYPE_SPEC => &[Blob],
        EVENT_MAP => &[Index(TYPE_DEF), Index(EVENT)],
        EVENT => &[U16, Text, TYPE],
        PROPERTY_MAP => &[Index(TYPE_DEF), Index(PROPERTY)],
        METHOD_SEMANTICS => &[U16, Index(METHOD_DEF), Coded(&[EVENT, PROPERTY])],
        METHOD_IMPL => &[Index(TYPE_DEF), METHOD, METHOD],
        MODULE_REF => &[Text],
        IMPL_MAP => &[U16, Coded(&[FIELD, METHOD_DEF]), Text, Index(MODULE_REF)],
        // The four numbers of a version are read as two.
        ASSEMBLY => &[U32, U32, U32, U32, Blob, Text, Text],
        ASSEMBLY_REF => &[U32, U32, U32, Blob, Text, Text, Blob],
        FILE => &[U32, Text, Blob],
        EXPORTED_TYPE => &[U32, U32, Text, Text, IMPLEMENTATION],
        MANIFEST_RESOURCE => &[U32, U32, Text, IMPLEMENTATION],
        NESTED_CLASS => &[Index(TYPE_DEF), Index(TYPE_DEF)],
        GENERIC_PARAM => &[U16, U16, Coded(&[TYPE_DEF, METHOD_DEF]), Text],
        METHOD_SPEC => &[METHOD, Blob],
        GENERIC_PARAM_CONSTRAINT => &[Index(GENERIC_PARAM), TYPE],
        _ => &[],
    }
}

/// The column that names the row to which a row of this table belongs.
pub(super) fn parent_column(table: Table) -> Option<usize> {
    match table {
        INTERFACE_IMPL | CUSTOM_ATTRIBUTE | FIELD_MARSHAL | EVENT_MAP | PROPERTY_MAP | METHOD_IMPL => Some(0),
        GENERIC_PARAM_CONSTRAINT => Some(0),
        CONSTANT | DECL_SECURITY | FIELD_LAYOUT | IMPL_MAP | FIELD_RVA | NESTED_CLASS => Some(1),
        CLASS_LAYOUT | METHOD_SEMANTICS | GENERIC_PARAM => Some(2),
        _ => None,
    }
}
