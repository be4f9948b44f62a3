//! The shared memory that a command's processes write their log to.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;

use super::format;
use crate::program::code_map::Structure;
use crate::{Error, os};

/// One command's log. It is never on disk, since the harness's output in it may show a secret.
pub struct Recording(File);

/// A new order for the standard harness's table of tests.
pub struct Order {
    pub table: u64,
    /// For each slot, its former position.
    pub slots: Vec<usize>,
}

impl Recording {
    /// Creates a log that the command inherits. With `copies_output`, the runtime also logs what the harness prints.
    pub fn attach(command: &mut Command, copies_output: bool) -> Result<Self, Error> {
        let mut header = vec![0; format::RECORDS];
        header[..8].copy_from_slice(&format::MAGIC.to_le_bytes());
        header[format::COPIES_OUTPUT] = copies_output.into();
        let create = |command| {
            let mut file = os::inherit_memory(command, format::DESCRIPTOR)?;
            file.set_len(format::SIZE)?;
            file.write_all(&header).map(|()| Self(file))
        };
        create(command).map_err(Error::file("create", Path::new("the log in shared memory")))
    }

    /// Tells the runtime which program the order and the admission check apply to, and gives it the order.
    pub fn instruct(&mut self, program: &Structure, order: Option<&Order>) -> Result<(), Error> {
        self.put(format::OWN_PROBES as u64, [program.probes.len() as u64])?;
        let Some(Order { table, slots }) = order else { return Ok(()) };
        self.put(format::TABLE as u64, [*table])?;
        self.put(format::SLOTS as u64, [slots.len() as u64])?;
        self.put(format::SIZE - 8 * slots.len() as u64, slots.iter().map(|&slot| slot as u64))
    }

    /// Makes that program ask before it starts each test. Returns our end of the socket.
    pub fn add_admission_check(&mut self, command: &mut Command) -> Result<File, Error> {
        self.put(format::CHECKS_ADMISSION as u64, [1])?;
        os::inherit_socket(command, format::SOCKET).map_err(Error::file("create", Path::new("a socket for the tests")))
    }

    fn put(&mut self, offset: u64, words: impl IntoIterator<Item = u64>) -> Result<(), Error> {
        let bytes: Vec<u8> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        let written = self.0.seek(SeekFrom::Start(offset)).and_then(|_| self.0.write_all(&bytes));
        written.map_err(Error::file("write", Path::new("the log in shared memory")))
    }

    /// The log's entries. Call it once the command has ended.
    pub fn bytes(mut self) -> Result<Vec<u8>, Error> {
        let mut read = || {
            let (mut cursor, mut bytes) = ([0; 8], Vec::new());
            self.0.seek(SeekFrom::Start(format::CURSOR as u64))?;
            self.0.read_exact(&mut cursor)?;
            let length = u64::from_le_bytes(cursor);
            if length > format::SIZE - format::RECORDS as u64 {
                return Err(io::Error::other("it is full, at 4 GiB"));
            }
            self.0.seek(SeekFrom::Start(format::RECORDS as u64))?;
            (&self.0).take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        read().map_err(Error::file("read", Path::new("the log in shared memory")))
    }
}
