//! Which edits of a properties or YAML file change its meaning.

use ekstazi_core::inputs::configuration_checksum;

fn check(name: &str, are_equal: bool, pairs: &[(&str, &str)]) {
    for (before, after) in pairs {
        let [old, new] = [before, after].map(|text| configuration_checksum(name, text.as_bytes()));
        assert_eq!(old == new, are_equal, "{before:?} and {after:?}");
    }
}

#[test]
fn comments_and_layout_of_properties_do_not_count() {
    let pairs = [
        ("a=1\nb=2", "# é\r\n\r\n  a = 1\r\n! c\r\n#------\r\nb:\t2\r\n"),
        ("a=1\n#---\nb=2\nc=3\n", "# one\na=1\n#---\nb=2\n# three\nc=3\n"),
    ];
    check("a.properties", true, &pairs);
}

#[test]
fn whatever_a_parser_of_properties_can_see_counts() {
    let pairs = [
        ("a=1\n", "a=1 \n"),
        ("a=1\n", "a=1 # one\n"),
        ("a=1\na=2\n", "a=2\na=1\n"),
        ("a=1\\\n#2\n", "a=1\\\n#3\n"),
        ("a=1\\\nb=2\n", "a=1\\\n\nb=2\n"),
        ("a=1\\\nb=2\n", "a=1\\\nb = 2\n"),
        ("a b=1\n", "a b = 1\n"),
        ("a\\ =1\n", "a\\=1\n"),
        ("a=1\nb=2\n", "a=1\n#---\nb=2\n"),
        ("a=1\n#---\nb=2\n", "a=1\n# two\n#---\nb=2\n"),
        ("a=1\n#---\nb=2\n", "a=1\n#---\n# two\nb=2\n"),
        ("# one\na=1\n", "# one\rb=2\na=1\n"),
    ];
    check("a.properties", false, &pairs);
    let [old, new] =
        [&b"a=\xc3\xa9\n"[..], b"# \xe9\na=\xc3\xa9\n"].map(|it| configuration_checksum("a.properties", it));
    assert_ne!(old, new);
}

#[test]
fn comments_and_layout_of_yaml_do_not_count() {
    let pairs = [
        ("a:\n  b: 1\n  c: [x, 'y']", "# é\r\na:   # it's\r\n\r\n    b:  1\r\n    c: [x, 'y'] # z\r\n"),
        ("a: |\n  x\nb: &n 1\n---\nc: 1\n", "a: | # text\n  x\n# next\nb: &n 1\n---\n# two\nc: 1\n"),
    ];
    check("a.yml", true, &pairs);
}

#[test]
fn whatever_a_parser_of_yaml_can_see_counts() {
    let pairs = [
        ("a:\n  b: 1\n  c: 2\n", "a:\n  b: 1\nc: 2\n"),
        ("a: 1\nb: 2\n", "b: 2\na: 1\n"),
        ("a: 1\n", "a: 1\na: 1\n"),
        ("a: no\n", "a: 'no'\n"),
        ("a: 1\n", "a: !!str 1\n"),
        ("a: &x 1\nb: &y 2\nc: *x\n", "a: &x 1\nb: &y 2\nc: *y\n"),
        ("a: |\n  x\n", "a: |\n  x\n  # y\n"),
        ("a: |\n  x\n", "a: |\n  x"),
        ("a: |+\n  x\n", "a: |+\n  x\n\n"),
        ("a: x\n  y\n", "a: x\n\n  y\n"),
        ("a: x#1\n", "a: x#2\n"),
        ("a: 'x #1'\n", "a: 'x #2'\n"),
        ("a: ['x #', 1]\n", "a: ['x #', '1']\n"),
        ("a: 1\n", "a: 1\n\t# one\n"),
        ("a: 1\n", "a: 1\n# one\u{2028}b: 2\n"),
        ("a: 1\nb: 2\n", "a: 1\n---\nb: 2\n"),
        ("a: [\n", "# one\na: [\n"),
    ];
    check("a.yaml", false, &pairs);
}
