//! The static graph against the JDK's own analyser, on the classes of a real program.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use ekstazi_adapter::Inspector;
use ekstazi_toolchains::{default_jdk, maven39, trial};
use libtest_mimic::{Failed, Trial};

pub fn trials() -> Vec<Trial> {
    let tools = default_jdk().and_then(|jdk| Ok((jdk, maven39()?)));
    vec![trial("jdeps_finds_no_edge_in_maven_that_the_graph_lacks", tools, |(jdk, maven)| {
        let libraries = std::fs::read_dir(maven.canonicalize()?.with_file_name("../lib"))?;
        let mut jars = libraries.flatten().filter(|jar| jar.file_name().to_string_lossy().starts_with("maven-core-"));
        compare(&jdk, &jars.next().ok_or("Maven has no core")?.path())
    })]
}

fn compare(jdk: &Path, jar: &Path) -> Result<(), Failed> {
    let output = Command::new(jdk.join("bin/jdeps")).args(["-v", "-filter:none"]).arg(jar).output()?;
    let graph = ekstazi_jvm::Maven.code_reader().ok_or("Maven has no code reader")?.graph(&[jar.to_owned()])?;
    let ours: BTreeSet<(&str, &str)> =
        graph.nodes.iter().flat_map(|node| node.uses.iter().map(|used| (node.name.as_str(), used.as_str()))).collect();
    let text = String::from_utf8(output.stdout)?;
    let edges = text.lines().filter(|line| line.starts_with(' ')).filter_map(|line| line.split_once("->"));
    let theirs: BTreeSet<(&str, &str)> =
        edges.filter_map(|(from, to)| Some((from.trim(), to.split_whitespace().next()?))).collect();
    assert!(theirs.len() > 1000, "jdeps found only {} edges", theirs.len());
    assert_eq!(Vec::from_iter(theirs.difference(&ours)), Vec::<&(&str, &str)>::new());
    Ok(())
}
