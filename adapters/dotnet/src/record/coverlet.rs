//! Translates between coverlet's points and hits by method. `docs/design/coverage.md` has the rules.
//!
//! Coverlet's collector instruments the assemblies after the tests are chosen. So a method's digest cannot hold the number
//! of its points, and its hits start with a stamp of that number instead.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ekstazi_base::Hasher;
use ekstazi_core::model::{Hits, MethodDigest};
use ekstazi_formats::assembly::CoverletPoints;
use rustc_hash::FxHashMap;

use crate::program::output::Output;
use crate::program::{MethodId, Module, Program};

/// A point's number among those of all the project's assemblies.
pub type PointId = usize;

/// The bits of a stamp.
const STAMP: usize = 16;

/// The digest of each method, and then one for each assembly, whose stamp tells whether it was instrumented.
pub fn digests(program: &Program) -> Vec<MethodDigest> {
    let of_method = |module: &Module, method: MethodId| {
        let mut hasher = Hasher::new("covered method");
        hasher.part(&*module.assembly.name).part(program.key_of(method).name).checksum(program.method(method).checksum);
        hasher.finish().short()
    };
    let methods = program.modules.iter().flat_map(|module| {
        module.types.clone().flat_map(|it| program.methods_of(it)).map(move |method| of_method(module, method))
    });
    let of_module = |module: &Module| Hasher::new("covered assembly").part(&*module.assembly.name).finish().short();
    methods.chain(program.modules.iter().map(of_module)).collect()
}

/// Where coverlet has put its points.
pub struct Points {
    digests: Vec<MethodDigest>,
    /// The points of each method. There are none for a method of an assembly that is not instrumented.
    methods: Vec<Option<Range<PointId>>>,
    /// The method of each point.
    owners: Vec<MethodId>,
    /// The points and the hits file of each assembly that is instrumented.
    modules: Vec<Option<(Range<PointId>, PathBuf)>>,
}

impl Points {
    /// Reads the assemblies as they are now. The error is a phrase for the user.
    pub fn read(program: &Program, output: &Output) -> Result<Self, String> {
        let read = |path: &Path| {
            let bytes = fs::read(path).map_err(|error| error.to_string());
            let points = bytes.and_then(|bytes| CoverletPoints::read(&bytes).map_err(|error| error.to_string()));
            points.map_err(|error| format!("coverlet's points in {} cannot be read ({error})", path.display()))
        };
        // Coverlet also instruments a library that has symbols, and whose sources are on this machine.
        let namespace = CoverletPoints::TRACKER.trim_end_matches('.').as_bytes();
        let has_tracker =
            |path: &&PathBuf| fs::read(path).is_ok_and(|it| memchr::memmem::find(&it, namespace).is_some());
        if let Some(path) = output.libraries.iter().filter(has_tracker).find(|it| matches!(read(it), Ok(Some(_)))) {
            let name = path.file_name().unwrap_or_default().display();
            return Err(format!("coverlet also measures {name}, which no project builds (exclude it there)"));
        }
        let methods = vec![None; program.method_count()];
        let mut this = Self { digests: digests(program), methods, owners: Vec::new(), modules: Vec::new() };
        for module in &program.modules {
            let added = read(&module.path)?.map(|points| this.add(program, module, points)).transpose()?;
            this.modules.push(added);
        }
        Ok(this)
    }

    pub fn count(&self) -> usize {
        self.owners.len()
    }

    /// The first point of each instrumented assembly.
    pub fn starts<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = (&'a Module, PointId)> {
        program.modules.iter().zip(&self.modules).filter_map(|(module, it)| Some((module, it.as_ref()?.0.start)))
    }

    /// Whether this is a file that a tracker writes, which is no input of a test.
    pub fn is_hits_file(&self, path: &Path) -> bool {
        self.modules.iter().flatten().any(|(_, file)| file == path)
    }

    pub fn owner(&self, point: PointId) -> MethodId {
        self.owners[point]
    }

    pub fn digest_of(&self, method: MethodId) -> MethodDigest {
        self.digests[method]
    }

    /// The hits of these points.
    pub fn hits(&self, points: impl Iterator<Item = PointId>) -> Hits {
        let mut by_method: FxHashMap<MethodId, Vec<u8>> = FxHashMap::default();
        for point in points {
            let (method, range) = (self.owners[point], self.methods[self.owners[point]].clone().unwrap_or_default());
            let new = || [&stamp(range.len())[..], &vec![0; range.len().div_ceil(8)]].concat();
            let at = STAMP + point - range.start;
            by_method.entry(method).or_insert_with(new)[at / 8] |= 1 << (at % 8);
        }
        by_method.iter().map(|(&method, bits)| (self.digests[method], &bits[..])).collect()
    }

    /// Notes which assemblies and which of these methods have no points, so that it shows when they get some.
    pub fn add_stamps(&self, hits: &mut Hits, methods: impl Iterator<Item = MethodId>) {
        for method in methods.filter(|&it| self.methods[it].as_ref().is_some_and(Range::is_empty)) {
            hits.add(self.digests[method], &stamp(0));
        }
        for (digest, module) in self.digests[self.methods.len()..].iter().zip(&self.modules) {
            hits.add(*digest, &stamp(module.iter().count()));
        }
    }

    /// Writes the hits files, to which the trackers then add this run's counts. Each carried point counts once.
    pub fn write(&self, carried: &Hits) -> Result<(), String> {
        let sizes = self.methods.iter().map(|it| it.as_ref().map_or(0, Range::len));
        let mut all = self.digests.iter().zip(sizes.chain(self.modules.iter().map(|it| it.iter().count())));
        if all.any(|(digest, size)| carried.of(*digest).get(..STAMP / 8).is_some_and(|it| it != stamp(size))) {
            return Err("coverlet measures other code than when the skipped tests ran".to_owned());
        }
        let mut counts = vec![0_u32; self.count()];
        for (digest, range) in
            self.digests.iter().zip(&self.methods).filter_map(|(it, range)| Some((it, range.clone()?)))
        {
            let points = carried.positions(*digest).filter_map(|at| range.clone().nth(at.checked_sub(STAMP)?));
            points.for_each(|point| counts[point] = 1);
        }
        let files =
            BTreeMap::from_iter(self.modules.iter().flatten().map(|(range, path)| (path, &counts[range.clone()])));
        files.into_iter().filter(|(_, counts)| counts.contains(&1)).try_for_each(|(path, counts)| {
            add_counts(path, counts).map_err(|error| format!("{} cannot be written ({error})", path.display()))
        })
    }

    fn add(
        &mut self,
        program: &Program,
        module: &Module,
        points: CoverletPoints,
    ) -> Result<(Range<PointId>, PathBuf), String> {
        let (start, types) = (self.count(), FxHashMap::from_iter(points.types));
        self.owners.resize(start + points.count, MethodId::MAX);
        // Coverlet renumbers the tokens, but keeps the order of a type's methods.
        for type_ in module.types.clone() {
            let ranges = types.get(&program.types[type_].raw_name).into_iter().flatten();
            for (method, range) in program.methods_of(type_).zip(ranges) {
                let range = start + range.start..start + range.end;
                self.owners.get_mut(range.clone()).unwrap_or_default().fill(method);
                self.methods[method] = Some(range);
            }
        }
        if self.owners[start..].contains(&MethodId::MAX) {
            return Err(format!(
                "coverlet has points in {} that are in no method that was built",
                module.assembly.name
            ));
        }
        Ok((start..self.count(), points.hits_file.into()))
    }
}

/// Hits are joined bit by bit. With its complement beside it, a number that is joined with another equals neither.
fn stamp(points: usize) -> [u8; STAMP / 8] {
    let low = if points == 0 { 0 } else { (points % 255) as u8 + 1 };
    [low, !low]
}

/// The file holds the number of counters and each count, as 32-bit numbers. An earlier process may have written it.
fn add_counts(path: &Path, counts: &[u32]) -> std::io::Result<()> {
    let earlier = if path.exists() { fs::read(path)? } else { Vec::new() };
    let earlier = earlier.as_chunks().0.iter().skip(1).map(|it| u32::from_le_bytes(*it)).chain(std::iter::repeat(0));
    let sums = counts.iter().zip(earlier).map(|(count, earlier)| earlier.max(*count));
    fs::write(path, Vec::from_iter([counts.len() as u32].into_iter().chain(sums).flat_map(u32::to_le_bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One assembly, with a method of `first` points and one of two.
    fn points(first: usize, file: &Path) -> Points {
        let (methods, modules) =
            (vec![Some(0..first), Some(first..first + 2)], vec![Some((0..first + 2, file.into()))]);
        Points { digests: vec![10, 11, 12], methods, owners: [vec![0; first], vec![1; 2]].concat(), modules }
    }

    #[test]
    fn hits_move_with_their_method_and_are_refused_once_it_has_other_points() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("hits");
        let (before, after) = (points(0, &file), points(1, &file));
        let mut hits = before.hits([1].into_iter());
        after.write(&hits).unwrap();
        assert_eq!(fs::read(&file).unwrap(), [3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]);
        before.add_stamps(&mut hits, [0].into_iter());
        assert!(before.write(&hits).is_ok() && after.write(&hits).is_err());
    }
}
