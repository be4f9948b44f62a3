//! How fast classes are hashed, and how long it takes to load a classpath of 1,000 classes and get their checksums.
//!
//! The classes are those of the JDK's compiler, which are as large as an application's.

use std::path::PathBuf;
use std::process::Command;

use divan::Bencher;
use divan::counter::BytesCount;
use ekstazi_base::FileCache;
use ekstazi_formats::artifact::{self, Entry};
use ekstazi_formats::classfile::{ClassFile, Digest, StableNames};
use ekstazi_jvm::program::Program;
use ekstazi_jvm::{ClasspathEntry, Role};
use tempfile::TempDir;

const CLASSES: usize = 1000;

fn main() {
    divan::main();
}

/// On one thread.
#[divan::bench(sample_count = 20)]
fn smart_checksums(bencher: Bencher) {
    let entries = Corpus::extract().entries();
    let files: Vec<_> = entries.iter().filter_map(Entry::class_bytes).collect();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    bencher.counter(BytesCount::new(files.iter().map(|bytes| bytes.len()).sum::<usize>())).bench_local(|| {
        pool.install(|| {
            let classes: Vec<_> = files.iter().map(|bytes| ClassFile::parse(bytes).unwrap()).collect();
            let names = StableNames::of(&classes);
            classes.iter().map(|class| Digest::of(class, &names).unwrap().whole).collect::<Vec<_>>()
        })
    });
}

#[divan::bench(sample_count = 20, args = ["cold", "cached"])]
fn load_and_answer(bencher: Bencher, state: &str) {
    let corpus = Corpus::extract();
    let classpath = [ClasspathEntry { path: corpus.root(), name: "compiler".into(), role: Role::Project }];
    let cache = (state == "cached").then(|| corpus.folder.path());
    let load = || Program::load(&classpath, &corpus.jdk, true, &FileCache::default(), cache).unwrap();
    load();
    bencher.bench_local(|| {
        let program = load();
        let answers: Vec<_> = (0..program.classes().len()).map(|class| program.whole(class)).collect();
        (program, answers)
    });
}

struct Corpus {
    jdk: PathBuf,
    folder: TempDir,
}

impl Corpus {
    fn extract() -> Self {
        let corpus = Self { jdk: ekstazi_toolchains::default_jdk().unwrap(), folder: tempfile::tempdir().unwrap() };
        let mut jimage = Command::new(corpus.jdk.join("bin/jimage"));
        jimage.args(["extract", "--include", r"regex:/jdk.compiler/.*\.class"]).arg(corpus.jdk.join("lib/modules"));
        assert!(jimage.current_dir(&corpus.folder).status().unwrap().success());
        for surplus in corpus.entries().iter().filter(|entry| entry.class_bytes().is_some()).skip(CLASSES) {
            std::fs::remove_file(corpus.root().join(&surplus.name)).unwrap();
        }
        corpus
    }

    fn root(&self) -> PathBuf {
        self.folder.path().join("jdk.compiler")
    }

    fn entries(&self) -> Vec<Entry> {
        artifact::entries(&self.root(), &FileCache::default()).unwrap()
    }
}
