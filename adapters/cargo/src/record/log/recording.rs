//! The shared memory that a command's processes write their log to.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;

use ekstazi_witness::Witness;

use super::{Log, format};
use crate::program::code_map::Structure;
use crate::{Error, os};

/// One command's log. It is never on disk, since the harness's output in it may show a secret.
pub struct Recording {
    file: File,
    witness: Option<Witness>,
}

/// The programs that load the witness. It follows their children by itself.
#[derive(Clone, Copy)]
pub enum Hosts<'a> {
    /// The first process that runs this test program.
    Program(&'a Path),
    /// Every program that rustdoc makes of doctests.
    Doctests,
}

/// The start of the name of the temporary folder in which rustdoc builds the doctests.
pub const DOCTEST_FOLDER: &str = "rustdoctest";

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
            file.write_all(&header).map(|()| Self { file, witness: None })
        };
        create(command).map_err(Error::file("create", Path::new("the log in shared memory")))
    }

    /// Has the witness watch these programs, where it can.
    pub fn add_witness(&mut self, hosts: Hosts) -> Result<(), Error> {
        let witness = Witness::new(true);
        let (name, count) = match hosts {
            Hosts::Program(path) => (path.file_name().unwrap_or_default().as_encoded_bytes(), 1),
            Hosts::Doctests => (DOCTEST_FOLDER.as_bytes(), i64::MAX as u64),
        };
        self.put(format::WITNESS_HOSTS as u64, [count])?;
        self.put_bytes(format::WITNESS_PATH as u64, witness.path().unwrap_or_default().as_bytes())?;
        self.put_bytes(format::WITNESS_PROGRAM as u64, name)?;
        self.witness = Some(witness);
        Ok(())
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
        self.put_bytes(offset, &Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes)))
    }

    fn put_bytes(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        let written = self.file.seek(SeekFrom::Start(offset)).and_then(|_| self.file.write_all(bytes));
        written.map_err(Error::file("write", Path::new("the log in shared memory")))
    }

    /// The parsed log. Call it once the command has ended.
    pub fn log(self) -> Result<Log, Error> {
        self.finish().map(|(bytes, witness)| Log { witness, ..Log::parse(&bytes) })
    }

    /// The log of a witness whose command has ended.
    pub fn finish_witness(witness: Witness) -> ekstazi_witness::Log {
        witness.finish_with(only_probes)
    }

    /// The log's entries, and the witness's log.
    pub fn finish(mut self) -> Result<(Vec<u8>, ekstazi_witness::Log), Error> {
        let witness = self.witness.take().map(Self::finish_witness).unwrap_or_default();
        let mut read = || {
            let (mut cursor, mut bytes) = ([0; 8], Vec::new());
            self.file.seek(SeekFrom::Start(format::CURSOR as u64))?;
            self.file.read_exact(&mut cursor)?;
            let length = u64::from_le_bytes(cursor);
            if length > format::SIZE - format::RECORDS as u64 {
                return Err(io::Error::other("it is full, at 4 GiB"));
            }
            self.file.seek(SeekFrom::Start(format::RECORDS as u64))?;
            (&self.file).take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        Ok((read().map_err(Error::file("read", Path::new("the log in shared memory")))?, witness))
    }
}

/// Whether a command looks at a file's attributes only to see if it is there. To describe a workspace, as for insta,
/// cargo does that with every source at which a target may start.
fn only_probes(program: &Path, arguments: &[String]) -> bool {
    program.ends_with("cargo") && arguments.get(1).is_some_and(|verb| ["metadata", "locate-project"].contains(&&**verb))
}
