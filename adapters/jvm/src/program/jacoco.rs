//! The project's classes as JaCoCo knows them: by an id of their bytes, with one range of probes for each method.

use std::ops::Range;

use crc::{Algorithm, CRC_64_GO_ISO, Crc};
use ekstazi_base::Hasher;
use ekstazi_core::model::{Hits, MethodDigest};
use ekstazi_formats::classfile::{ClassFile, CoverageProbes};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{ClassId, Program};

static CRC: Crc<u64> = Crc::<u64>::new(&Algorithm { init: 0, xorout: 0, ..CRC_64_GO_ISO });

/// What JaCoCo's data holds of one class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ClassHits {
    pub class: ClassId,
    pub id: u64,
    pub count: usize,
    /// Bit 0 of the first byte is the first probe.
    pub bits: Vec<u8>,
}

/// Translates between JaCoCo's data and hits by method.
pub(crate) struct ProbeMap {
    classes: Vec<ClassProbes>,
    /// The class for each digest, and the method's index unless the digest is that of the whole class.
    by_digest: FxHashMap<MethodDigest, (ClassId, Option<usize>)>,
}

struct ClassProbes {
    /// Stands for all its methods where their ranges are not known, and is valid while its bytes stay as they are.
    whole: MethodDigest,
    id: u64,
    methods: Vec<(MethodDigest, Range<usize>)>,
}

impl ProbeMap {
    pub fn of(program: &Program) -> Self {
        let classes: Vec<_> =
            (0..program.classes().len()).into_par_iter().map(|it| ClassProbes::of(program, it)).collect();
        let mut by_digest = FxHashMap::default();
        for (class, probes) in classes.iter().enumerate() {
            by_digest.insert(probes.whole, (class, None));
            by_digest
                .extend(probes.methods.iter().zip(0..).map(|((digest, _), index)| (*digest, (class, Some(index)))));
        }
        Self { classes, by_digest }
    }

    pub fn has(&self, digest: MethodDigest) -> bool {
        self.by_digest.contains_key(&digest)
    }

    pub fn digest_of(&self, class: ClassId, method_index: usize) -> Option<MethodDigest> {
        Some(self.classes[class].methods.get(method_index)?.0)
    }

    /// The hits by method, each with its index in the class. If JaCoCo saw other bytes or probes than expected, there is one
    /// entry for the whole class, which starts with the id and the count.
    pub fn split(&self, hits: &ClassHits) -> Vec<(Option<usize>, MethodDigest, Vec<u8>)> {
        let class = &self.classes[hits.class];
        if (class.id, class.count()) != (hits.id, hits.count) {
            let entry = [&hits.id.to_le_bytes()[..], &(hits.count as u32).to_le_bytes(), &hits.bits].concat();
            return vec![(None, class.whole, entry)];
        }
        let of_method = |(index, (digest, range)): (usize, &(MethodDigest, Range<usize>))| {
            let mut own = Hits::default();
            let hit = range.clone().filter(|at| hits.bits.get(at / 8).is_some_and(|byte| byte >> (at % 8) & 1 == 1));
            hit.for_each(|at| own.set(*digest, at - range.start));
            (!own.is_empty()).then(|| (Some(index), *digest, own.of(*digest).to_vec()))
        };
        class.methods.iter().enumerate().filter_map(of_method).collect()
    }

    /// The hits under today's class ids.
    pub fn join(&self, hits: &Hits) -> Vec<ClassHits> {
        let (mut by_class, mut whole) = (std::collections::BTreeMap::new(), Vec::new());
        for (digest, probes) in hits.iter() {
            match self.by_digest.get(&digest) {
                Some(&(class, Some(index))) => {
                    let (own, count) = (&self.classes[class], self.classes[class].count());
                    let new = || ClassHits { class, id: own.id, count, bits: vec![0; count.div_ceil(8)] };
                    let (entry, range) = (by_class.entry(class).or_insert_with(new), &own.methods[index].1);
                    for at in hits.positions(digest).map(|at| range.start + at).filter(|at| range.contains(at)) {
                        entry.bits[at / 8] |= 1 << (at % 8);
                    }
                }
                Some(&(class, None)) => whole.extend(whole_class(class, probes)),
                None => {}
            }
        }
        by_class.into_values().chain(whole).collect()
    }
}

fn whole_class(class: ClassId, entry: &[u8]) -> Option<ClassHits> {
    let (id, rest) = entry.split_first_chunk()?;
    let (count, bits) = rest.split_first_chunk()?;
    let (id, count) = (u64::from_le_bytes(*id), u32::from_le_bytes(*count) as usize);
    (bits.len() == count.div_ceil(8)).then(|| ClassHits { class, id, count, bits: bits.to_vec() })
}

impl ClassProbes {
    fn of(program: &Program, class: ClassId) -> Self {
        let own = &program.classes()[class];
        let bytes = own.facts.as_ref().map_or(&[][..], |facts| facts.bytes());
        let probes = ClassFile::parse(bytes).and_then(|file| file.coverage_probes()).unwrap_or_default();
        let mut next = 0;
        let of_method = |(index, CoverageProbes { count, places }): (usize, CoverageProbes)| {
            let mut hasher = Hasher::new("covered method");
            let name = program.method_name(class, index);
            program.method(class, &name).iter().fold(&mut hasher, |hasher, code| hasher.checksum(*code));
            next += count;
            (hasher.part(&own.stable_name).part(name).checksum(places).finish().short(), next - count..next)
        };
        let mut methods: Vec<_> = probes.into_iter().enumerate().map(of_method).collect();
        let mut digests = Vec::from_iter(methods.iter().map(|(digest, _)| *digest));
        digests.sort_unstable();
        if digests.windows(2).any(|pair| pair[0] == pair[1]) {
            methods.clear();
        }
        let whole = Hasher::new("covered class").part(&own.name).checksum(program.bytes(class)).finish().short();
        Self { whole, id: class_id(bytes), methods }
    }

    fn count(&self) -> usize {
        self.methods.last().map_or(0, |(_, range)| range.end)
    }
}

/// JaCoCo takes a class of Java 9 for one of Java 8.
fn class_id(bytes: &[u8]) -> u64 {
    match bytes.get(6..8) {
        Some([0, 53]) => CRC.checksum(&[&bytes[..7], &[52], &bytes[8..]].concat()),
        _ => CRC.checksum(bytes),
    }
}
