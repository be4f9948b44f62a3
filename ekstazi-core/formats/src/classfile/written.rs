//! Tells the methods that someone wrote from those that a compiler added.

use super::access::{BRIDGE, ENUM, FINAL, SYNTHETIC};
use super::attribute::{self, Kind};
use super::code::Code;
use super::malformed::Result;
use super::structure::ClassFile;

/// The size of a constructor that only calls its superclass's.
const EMPTY_CONSTRUCTOR: usize = 5;

impl ClassFile<'_> {
    /// The positions of the methods whose bodies are written in the source, without lambdas.
    pub fn written_methods(&self) -> Result<Vec<usize>> {
        let is_record = self.pool.class(self.superclass).is_ok_and(|name| name == "java/lang/Record");
        let mut written = Vec::new();
        for (index, method) in self.methods.iter().enumerate() {
            let Some(code) = attribute::find(&method.attributes, Kind::Code) else { continue };
            let is_implied = match self.name_and_descriptor(method) {
                ("<init>", "()V") => Code::read(code, &self.pool)?.bytes.len() <= EMPTY_CONSTRUCTOR,
                ("values" | "valueOf", _) => self.access & ENUM != 0,
                ("toString" | "hashCode" | "equals", _) => is_record && method.access & FINAL != 0,
                _ => false,
            };
            if !is_implied && self.access & SYNTHETIC == 0 && method.access & (SYNTHETIC | BRIDGE) == 0 {
                written.push(index);
            }
        }
        Ok(written)
    }
}
