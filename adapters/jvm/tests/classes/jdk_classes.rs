//! The JDK's own classes, as a corpus of all that javac writes.

use ekstazi_formats::archive::Archive;
use ekstazi_toolchains::{jdk, trial};
use libtest_mimic::Trial;

use crate::workshop::Workshop;

pub fn trials() -> Vec<Trial> {
    let of_version = |version| {
        trial(format!("jdk_classes::java_lang_of_{version}_needs_no_fallback"), jdk(version), move |jdk| {
            let workshop = Workshop::new(jdk);
            let root = extract(&workshop, version);
            let program = workshop.project(&[root]);
            assert!(program.classes().len() > 400);
            assert_eq!(program.classes().iter().find_map(|class| Some((&class.name, class.problem.as_ref()?))), None);
            assert!(program.java_version().trim_start_matches("1.").starts_with(&version.to_string()));
            Ok(())
        })
    };
    [8, 17, 25].map(of_version).into()
}

fn extract(workshop: &Workshop, version: u32) -> &'static str {
    if version == 8 {
        let mut jar = Archive::open(&workshop.jdk.join("jre/lib/rt.jar")).unwrap();
        let names: Vec<_> = jar.names().filter(|name| name.starts_with("java/lang/")).map(String::from).collect();
        for name in names.iter().filter(|name| name.ends_with(".class")) {
            workshop.write(&format!("java.base/{name}"), jar.read(name).unwrap().unwrap());
        }
    } else {
        let image = workshop.jdk.join("lib/modules");
        workshop.tool("jimage", &["extract", "--include", "regex:/java.base/java/lang/.*", image.to_str().unwrap()]);
    }
    "java.base"
}
