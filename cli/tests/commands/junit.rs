//! `--junit`.

use std::fs;

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::project::Project;

/// Each element with the values of its attributes, as a parser reads them.
fn elements(text: &str) -> Vec<String> {
    let (mut reader, mut elements) = (Reader::from_str(text), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) if tag.name().as_ref() != b"system-out" => {
                let attributes = tag.attributes().map(Result::unwrap).filter(|it| it.key.as_ref() != b"timestamp");
                let value =
                    |raw: &[u8]| quick_xml::escape::unescape(str::from_utf8(raw).unwrap()).unwrap().into_owned();
                let values: Vec<String> = attributes.map(|attribute| value(&attribute.value)).collect();
                let element = format!("{} {}", String::from_utf8_lossy(tag.name().as_ref()), values.join("|"));
                elements.push(element.split(" at 2").next().unwrap().to_owned());
            }
            Event::Eof => return elements,
            _ => {}
        }
    }
}

#[test]
fn one_report_has_every_test_with_its_reason() {
    let project = Project::recorded();
    project.write("tests/A<&\"\u{1b}>#m", "true");
    project.write("tests/B", "false");
    project.write("data/rate.txt", "21");
    project.run("--fail-fast --junit out/tests.xml").exits(1);
    assert_eq!(
        elements(&fs::read_to_string(project.root.join("out/tests.xml")).unwrap()),
        [
            "testsuites ekstazi|5|1|0|3|2.000",
            "testsuite app (test)|5|1|0|3|2.000",
            "testcase A<&\"\\u{1b}>|m|2.000",
            "testcase app|B|0.000",
            "failure the test failed; see the build's output for details",
            "testcase app|Tax|0.000",
            "skipped deferred after the failure, and will be selected again: file data/rate.txt changed",
            "testcase app|Idle|0.000",
            "skipped ekstazi skipped it: nothing that it uses has changed since it passed",
            "testcase app|Mode|0.000",
            "skipped ekstazi skipped it: nothing that it uses has changed since it passed",
        ]
    );
    project.run("--junit data").exits(2).ran("").says("give --junit the name of a file");
}
