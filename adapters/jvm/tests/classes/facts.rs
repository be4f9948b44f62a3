//! The facts of `testdata/formats/classfile/Facts.java`.

use std::collections::BTreeSet;

use ekstazi_formats::classfile::{CallKind, Class, Name, Use};
use libtest_mimic::Trial;

use crate::workshop::{FACTS_SOURCE, Workshop, trials};

pub fn trials() -> Vec<Trial> {
    trials![a_loaded_field_is_followed_to_its_consumer, types_and_calls_are_gathered_by_where_they_stand]
}

fn facts(workshop: &Workshop) -> Class {
    workshop.compile("classes", &[], FACTS_SOURCE);
    let program = workshop.project(&["classes"]);
    program.classes()[program.find("app/Facts").unwrap()].facts.as_deref().unwrap().clone()
}

fn simple_names(types: &[Name]) -> String {
    let names: BTreeSet<_> = types.iter().map(|name| name.rsplit('/').next().unwrap()).collect();
    assert_eq!(names.len(), types.len(), "{types:?}");
    Vec::from_iter(names).join(" ")
}

fn a_loaded_field_is_followed_to_its_consumer(workshop: &Workshop) {
    let class = facts(workshop);
    for (name, how) in [
        ("write", Use::Write),
        ("length", Use::Inspected),
        ("primitive", Use::Inspected),
        ("isNull", Use::Inspected),
        ("compared", Use::Inspected),
        ("element", Use::Element),
        ("branch", Use::Branch),
        ("receiver", Use::Receiver("get".into())),
        ("cast", Use::Receiver("length".into())),
        ("argument", Use::Argument("java/util/List".into(), "add".into())),
        ("staticArgument", Use::Argument("java/util/Objects".into(), "toString".into())),
        ("returned", Use::Returned),
        ("branchBetween", Use::Other),
        ("arrayStore", Use::Other),
    ] {
        let method = class.methods.iter().find(|method| &*method.name == name).unwrap();
        let found: Vec<_> = method.field_uses.iter().map(|it| (&it.how, it.is_static)).collect();
        assert_eq!(found, [(&how, name != "returned")], "{name}");
        assert_eq!(method.tests_null, name == "isNull", "{name}");
    }
    for (name, uses) in [
        ("stored", vec![Use::Returned, Use::Inspected]),
        ("looped", vec![Use::Inspected]),
        ("writtenThroughLocal", vec![Use::Other, Use::Inspected]),
        ("<clinit>", vec![Use::ResultOf("java/util/Collections".into(), "emptyList".into()), Use::Write]),
    ] {
        let method = class.methods.iter().find(|method| &*method.name == name).unwrap();
        assert_eq!(method.field_uses.iter().map(|it| it.how.clone()).collect::<Vec<_>>(), uses, "{name}");
    }
}

fn types_and_calls_are_gathered_by_where_they_stand(workshop: &Workshop) {
    let class = facts(workshop);
    assert_eq!(simple_names(&class.header_types), "Cloneable Facts$Mark Facts$Nested Number Object Thread");
    assert_eq!(simple_names(&class.member_classes), "Facts$Mark Facts$Nested");
    assert_eq!(&*class.annotations[0].type_name, "app/Facts$Mark");
    let values: Vec<_> =
        class.annotations[0].values.iter().map(|(name, all)| format!("{name}={}", all.concat())).collect();
    assert_eq!(values, ["value=ab", "type=", "nested=c"]);
    assert_eq!(simple_names(&class.fields[0].types), "List Long Map String");

    let method = class.methods.iter().find(|method| &*method.name == "mentions").unwrap();
    assert_eq!(simple_names(&method.signature_types), "IOException List Object Runnable");
    let in_body: Vec<_> = method.body_types.iter().filter(|name| !name.contains("/invoke/")).cloned().collect();
    assert_eq!(simple_names(&in_body), "Byte Facts IllegalStateException List Object Short String Supplier System");
    let calls: Vec<_> = method.calls.iter().map(|call| (&*call.name, call.kind)).collect();
    let expected = [
        ("metafactory", CallKind::Handle),
        ("lineSeparator", CallKind::Handle),
        ("valueOf", CallKind::Static),
        ("hashCode", CallKind::Special),
        ("mentions", CallKind::Virtual),
    ];
    assert_eq!(calls, expected);
    assert_eq!(method.strings, ["text".into()]);
    assert!(method.has_dynamic_call);
}
