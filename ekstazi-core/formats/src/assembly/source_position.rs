//! The file and the line that the compiler passes to the attributes of xUnit 3 and MSTest 4.

use super::attribute::Piece;
use super::malformed::{Result, deeper};
use super::module::Module;
use super::schema::*;
use super::signature::{Element, INT32, STRING, Signature};

const TEST_ATTRIBUTES: [&str; 4] = ["FactAttribute", "TheoryAttribute", "TestMethodAttribute", "TestClassAttribute"];
const FRAMEWORKS: [&str; 2] = ["Xunit.", "Microsoft.VisualStudio.TestTools.UnitTesting."];
const SOURCES: [&str; 3] = [".cs", ".fs", ".vb"];
const CALLER_ATTRIBUTES: [&str; 2] = [
    "System.Runtime.CompilerServices.CallerFilePathAttribute",
    "System.Runtime.CompilerServices.CallerLineNumberAttribute",
];

/// Whether the last two arguments of an attribute only say where a test is declared.
pub(super) fn ends(module: &Module, constructor: Token, signature: &Signature, arguments: &[Piece]) -> Result<bool> {
    let ([.., Element::Primitive(STRING), Element::Primitive(INT32)], [.., Piece::Text(path), Piece::Bytes(_)]) =
        (signature.parameters.as_slice(), arguments)
    else {
        return Ok(false);
    };
    if !SOURCES.iter().any(|extension| path.ends_with(extension.as_bytes())) {
        return Ok(false);
    }
    let owner = module.metadata.parent(constructor)?;
    if table_of(constructor) == METHOD_DEF {
        return Ok(takes_position(module, constructor)? && marks_tests(module, owner, 0)?);
    }
    // The parameters of another assembly's constructor cannot be seen, but nobody writes a whole path by hand.
    let name = module.type_name_of(owner)?;
    let is_whole_path = matches!(path, [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]);
    Ok(is_test_attribute(&name) && (is_whole_path || FRAMEWORKS.iter().any(|it| name.starts_with(it))))
}

fn takes_position(module: &Module, constructor: Token) -> Result<bool> {
    let parameters = module.metadata.list(PARAM, constructor)?;
    let mut found = 0;
    for (parameter, attribute) in parameters.rev().zip(CALLER_ATTRIBUTES.into_iter().rev()) {
        found += usize::from(module.attribute_value(parameter, attribute)?.is_some());
    }
    Ok(found == CALLER_ATTRIBUTES.len())
}

/// Whether a type derives from another assembly's attribute for tests.
fn marks_tests(module: &Module, token: Token, depth: usize) -> Result<bool> {
    match Element::of(module.metadata, token)?.definition().filter(|&token| row_of(token) != 0) {
        Some(own) if table_of(own) == TYPE_DEF => marks_tests(module, module.metadata.row(own)?[3], deeper(depth)?),
        Some(other) => Ok(is_test_attribute(&module.types.get(other)?.stable)),
        None => Ok(false),
    }
}

fn is_test_attribute(name: &str) -> bool {
    TEST_ATTRIBUTES.iter().any(|suffix| name.ends_with(suffix))
}
