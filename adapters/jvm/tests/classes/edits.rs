//! Applies the edits in `testdata/formats/classfile`. Each case is a package, so one compilation serves all.

use std::collections::BTreeSet;
use std::fs;

use ekstazi_jvm::program::{ClassId, Program};
use ekstazi_toolchains::{default_jdk, jdk, kotlinc, trial};
use libtest_mimic::{Failed, Trial};

use crate::workshop::Workshop;

const JAVA: &str = include_str!("../../../../testdata/formats/classfile/java.edits");
const KOTLIN: &str = include_str!("../../../../testdata/formats/classfile/kotlin.edits");

pub fn trials() -> Vec<Trial> {
    let java = [8, 17, 25].map(|version| {
        trial(format!("edits::java_{version}"), jdk(version), move |jdk| {
            let mut cases = Case::all(JAVA);
            cases.retain(|case| case.field("java ").all(|list| list.split(' ').any(|it| it.parse() == Ok(version))));
            // The two sides also differ in their debug information, so every case tests that.
            play(&Workshop::new(jdk), &cases, "java", |workshop, side, arguments| {
                let debug = if side == 0 { "-g" } else { "-g:none" };
                workshop.tool("javac", &[&[debug, "-encoding", "UTF-8"], arguments].concat());
            })
        })
    });
    let kotlin = trial("edits::kotlin", default_jdk().and_then(|jdk| Ok((jdk, kotlinc()?))), |(jdk, kotlinc)| {
        play(&Workshop::new(jdk), &Case::all(KOTLIN), "kt", |workshop, _, arguments| workshop.run(&kotlinc, arguments))
    });
    java.into_iter().chain([kotlin]).collect()
}

struct Case {
    head: String,
    source: String,
}

impl Case {
    fn all(text: &str) -> Vec<Self> {
        let text = text.replace("\r\n", "\n");
        let cases = text.split("\n== ").skip(1).map(|case| case.split_once("\n--\n").unwrap());
        cases.map(|(head, source)| Self { head: head.to_owned(), source: source.to_owned() }).collect()
    }

    fn field(&self, prefix: &'static str) -> impl Iterator<Item = &str> {
        self.head.lines().skip(1).filter_map(move |line| line.strip_prefix(prefix))
    }

    /// The source before the edit, which is side 0, or after it.
    fn side(&self, side: usize) -> String {
        let pieces = self.source.split(['«', '»']).enumerate();
        pieces.map(|(index, piece)| if index % 2 == 0 { piece } else { piece.split('|').nth(side).unwrap() }).collect()
    }
}

fn play(
    workshop: &Workshop,
    cases: &[Case],
    extension: &str,
    compile: impl Fn(&Workshop, usize, &[&str]),
) -> Result<(), Failed> {
    let [before, after] = [0, 1].map(|side| {
        let output = format!("classes{side}");
        fs::create_dir(workshop.path(&output)).unwrap();
        let mut arguments = vec!["-d".to_owned(), output.clone()];
        for (index, case) in cases.iter().enumerate() {
            let file = format!("p{index}/Source.{extension}");
            workshop.write(&file, format!("package p{index};\n{}", case.side(side)));
            arguments.push(file);
        }
        compile(workshop, side, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
        workshop.project(&[&output])
    });
    let differences = differences(&before, &after);
    let mut failures = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let package = format!("p{index}.");
        let found: BTreeSet<_> =
            differences.iter().filter(|it| it.contains(&package)).map(|it| it.replace(&package, "")).collect();
        let expected = case.field("expect ").flat_map(|line| line.split(", ")).map(str::to_owned).collect();
        if found != expected {
            failures.push(format!("{}\nfound {found:?}", case.head));
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n\n").into()) }
}

fn differences(before: &Program, after: &Program) -> Vec<String> {
    let mut found = Vec::new();
    let names = before.classes().iter().chain(after.classes()).map(|class| &class.stable_name);
    for name in names.collect::<BTreeSet<_>>() {
        let (old, new) = match (before.find_stable(name), after.find_stable(name)) {
            (Some(old), Some(new)) => (old, new),
            (old, _) => {
                found.push(format!("{} {name}", if old.is_some() { "removed" } else { "added" }));
                continue;
            }
        };
        let earlier = found.len();
        if before.shape(old) != after.shape(new) {
            assert_ne!(before.members(old), after.members(new), "{name}");
            found.push(format!("shape {name}"));
        } else if before.members(old) != after.members(new) {
            found.push(format!("members {name}"));
        }
        for method in methods(before, old).chain(methods(after, new)).collect::<BTreeSet<_>>() {
            match (before.method(old, &method), after.method(new, &method)) {
                (None, _) => found.push(format!("added {name}.{method}")),
                (_, None) => found.push(format!("removed {name}.{method}")),
                (old, new) if old != new => found.push(format!("changed {name}.{method}")),
                _ => {}
            }
        }
        assert_eq!(before.whole(old) == after.whole(new), found.len() == earlier, "{name}");
    }
    found
}

fn methods(program: &Program, class: ClassId) -> impl Iterator<Item = String> {
    let count = program.classes()[class].facts.as_ref().unwrap().methods.len();
    (0..count).map(move |index| program.method_name(class, index))
}
