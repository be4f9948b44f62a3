//! The names and the lists that an assembly gives.

use ekstazi_base::Checksum;
use ekstazi_formats::assembly::{Assembly, Name, Reading};

use crate::builds::SAMPLE;
use crate::compiler::{Sdk, find_method, find_type};
use crate::edits::sides;

fn has(names: &[Name], wanted: &[&str]) -> bool {
    wanted.iter().all(|wanted| names.iter().any(|name| &**name == *wanted))
}

pub fn types_and_methods_tell_what_they_name(sdk: &Sdk) {
    let assembly = sdk.csharp(&sides(SAMPLE)[0], &[]).read();
    let tax = find_type(&assembly, "Shop.Tax");
    assert_eq!(tax.base.as_deref(), Some("System.Collections.Generic.List`1"));
    assert!(has(&tax.interfaces, &["Shop.IRate`1"]) && has(&tax.attributes, &["Shop.MarkAttribute"]));
    let in_attribute = ["System.Collections.Generic.Dictionary`2", "System.Uri", "System.Version", "System.DayOfWeek"];
    assert!(has(&tax.shape_types, &in_attribute) && has(&tax.shape_types, &["System.Guid"]), "{:?}", tax.shape_types);
    assert!(!has(&tax.shape_types, &["System.TimeSpan"]) && has(&tax.member_types, &["System.TimeSpan"]));
    assert_eq!(&*tax.fields[1].type_name, "System.Func`1[]");

    let on = find_method(tax, "On(int)");
    assert_eq!(&*on.signature, "(System.Int32)System.Int32");
    assert!(has(&on.mentions, &["System.FormatException", "System.Int32"]));
    let state = "Shop.Tax+Where()$state$1";
    assert!(has(&find_method(tax, "Where()").mentions, &[state]) && !has(&tax.member_types, &[state]));
    assert!(find_type(&assembly, state).is_generated && !find_type(&assembly, "Shop.<App>F__Hidden").is_generated);
    find_method(find_type(&assembly, "Shop.Tax+Line`1"), "op_Explicit static (Shop.Tax+Line`1<!0>)System.Int64");
}

pub fn skipping_bodies_keeps_the_declarations(sdk: &Sdk) {
    let built = sdk.csharp(&sides(SAMPLE)[0], &[]);
    let (full, brief) =
        (built.read(), Assembly::read(&built.bytes(), Reading { root: None, skip_bodies: true }).unwrap());
    assert_eq!((&brief.name, brief.mvid, &brief.references), (&full.name, full.mvid, &full.references));
    assert_eq!(brief.whole, Checksum::ABSENT);
    let [full, brief] = [&full, &brief].map(|assembly| find_type(assembly, "Shop.Tax"));
    assert_eq!((&brief.base, &brief.attributes, &brief.fields), (&full.base, &full.attributes, &full.fields));
    assert!(brief.methods.iter().map(|it| &it.signature).eq(full.methods.iter().map(|it| &it.signature)));
}
