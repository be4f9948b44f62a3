//! The flows of the usual ways to fill a cache.

use ekstazi_formats::assembly::{Action, Assembly, Flow, Origin};

use crate::compiler::{Sdk, find_method, find_type};

const SOURCE: &str = "using System.Collections.Generic;
class C {
    static object one; static object[] many; static Dictionary<int, object> table; object own, next;
    static object Make() => null;
    static object Lazy() => one ??= Make();
    static void Item(int key, string value) { var items = many; items[key] = (object)value; }
    object Table(int key) { if (!table.ContainsKey(key)) table.Add(key, own); return table[key]; }
    void Either(bool which, object given) { one = which ? given : this; }
    static void Walk(C node) { while (node != null) { one = node; node = (C)node.next; } }
    static void Guarded(object given) {
        try { Make(); } catch (System.Exception error) { one = error; } finally { one = given; }
    }
    static void Address() { ref var slot = ref one; slot = new C(); }
    static int Constrained<T>(T value) => value.GetHashCode() + 1;
}";

const EXPECTED: [(&str, &str); 8] = [
    ("Lazy()", "load one(); call Make(); store one() = 1; returns 0|1; tests 0"),
    ("Item(int,string)", "load many(); into 0 = arg1; returns ; tests "),
    (
        "Table(int)",
        "load table(); call ContainsKey(0, arg0); load table(); load own(this); call Add(2, arg0, 3); \
         load table(); call get_Item(5, arg0); returns 6; tests 1",
    ),
    ("Either(bool,object)", "store one() = this|arg1; returns ; tests arg0"),
    ("Walk(C)", "store one() = arg0|1; load next(arg0|1); returns ; tests arg0|1"),
    ("Guarded(object)", "call Make(); store one() = ; store one() = arg0; returns ; tests "),
    ("Address()", "address one(); new .ctor(); into 0 = 1; returns ; tests "),
    ("Constrained<1>(!!0)", "call GetHashCode(arg0); returns ; tests "),
];

pub fn values_are_followed_through_stack_and_variables(sdk: &Sdk) {
    let built = sdk.csharp(SOURCE, &["-optimize+"]);
    let (assembly, flows) = (built.read(), Assembly::flows(&built.bytes()).unwrap());
    let flow = |name| &flows[1][assembly.types[1].methods.iter().position(|it| &*it.name == name).unwrap()];
    for (name, expected) in EXPECTED {
        assert_eq!(show(flow(name)), expected, "in {name}");
    }
    let prefixed = &flow("Constrained<1>(!!0)").steps[0];
    assert_eq!((prefixed.offset, prefixed.next), (2, 13));
}

pub fn a_call_has_the_signature_of_its_definition_in_another_assembly(sdk: &Sdk) {
    let library = "public class Box<T> { public class Lid { }
        public virtual ref readonly T[] Put<U>(in U item, Lid lid, System.Uri[,] all) => throw null; }";
    let library = sdk.library("Boxes", library, &[]);
    let user = sdk.csharp("class C { void M(Box<int> box) => box.Put(1L, null, null); }", &[&library.reference()]);
    let flows = Assembly::flows(&user.bytes()).unwrap();
    let Action::Call { method, is_virtual: true, .. } = &flows[1][0].steps[0].action else { panic!("{flows:?}") };
    assert_eq!((&*method.owner, &*method.instance), ("Box`1", "Box`1<System.Int32>"));
    let library = library.read();
    let definition = find_method(find_type(&library, "Box`1"), "Put<1>(!!0&,Box`1+Lid<!0>,Uri[rank 2])");
    assert_eq!((&method.name, &method.signature), (&definition.raw_name, &definition.signature));
}

fn show(flow: &Flow) -> String {
    let steps = flow.steps.iter().map(|step| match &step.action {
        Action::Load { field, object, by_address } => {
            format!("{} {}({})", if *by_address { "address" } else { "load" }, field.name, set(object))
        }
        Action::Store { field, object, value } => format!("store {}({}) = {}", field.name, set(object), set(value)),
        Action::StoreInto { target, value } => format!("into {} = {}", set(target), set(value)),
        Action::Call { method, arguments, is_new, .. } => {
            let arguments: Vec<_> = arguments.iter().map(|origins| set(origins)).collect();
            format!("{} {}({})", if *is_new { "new" } else { "call" }, method.name, arguments.join(", "))
        }
    });
    let ends = [format!("returns {}", set(&flow.returned)), format!("tests {}", set(&flow.tested))];
    steps.chain(ends).collect::<Vec<_>>().join("; ")
}

fn set(origins: &[Origin]) -> String {
    let show = |origin: &Origin| match origin {
        Origin::Literal(_) => panic!("no literal was asked for"),
        Origin::This => "this".to_owned(),
        Origin::Argument(number) => format!("arg{number}"),
        Origin::Step(index) => index.to_string(),
    };
    origins.iter().map(show).collect::<Vec<_>>().join("|")
}
