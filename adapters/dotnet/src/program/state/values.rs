//! Traces each value in a method back to the fields and arguments that it comes from.

use ekstazi_formats::assembly::{Action, FieldRef, Flow, MethodRef, Name, Origin};
use rustc_hash::FxHashMap;

use super::FieldId;
use crate::program::{MethodId, Program};

/// Where a value comes from, directly or through fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Static(FieldId),
    /// A field of the method's own object.
    Own(FieldId),
    This,
    Argument(u16),
}

/// Resolves references in IL to the project's own fields and methods.
pub struct Members<'a> {
    fields: FxHashMap<(&'a str, &'a str), FieldId>,
    methods: FxHashMap<(&'a str, &'a str, &'a str), MethodId>,
    program: &'a Program,
}

impl<'a> Members<'a> {
    /// `fields` gives the declaring type's name and the name of each field, in the order of their ids.
    pub fn new(program: &'a Program, fields: impl Iterator<Item = (&'a Name, &'a Name)>) -> Self {
        let fields = fields.enumerate().map(|(id, (owner, name))| ((&**owner, &**name), id)).collect();
        let methods = program.types.iter().flat_map(|type_| type_.methods.iter().map(move |method| (type_, method)));
        let methods =
            methods.enumerate().map(|(id, (type_, it))| ((&*type_.name, &*it.raw_name, &*it.signature), id)).collect();
        Self { fields, methods, program }
    }

    pub fn field(&self, field: &FieldRef) -> Option<FieldId> {
        self.fields.get(&(&*field.owner, &*field.name)).copied()
    }

    pub fn method(&self, method: &MethodRef) -> Option<MethodId> {
        self.methods.get(&(&*method.owner, &*method.name, &*method.signature)).copied()
    }

    pub fn is_library(&self, method: &MethodRef) -> bool {
        self.program.named(&method.owner).is_empty()
    }
}

/// The roots of the result of each step of one method.
pub struct Values(Vec<Vec<Root>>);

impl Values {
    /// `returned` gives the static fields on which the result of a project's method depends.
    pub fn of<'r>(flow: &Flow, members: &Members<'_>, returned: impl Fn(MethodId) -> &'r [FieldId]) -> Self {
        let mut values = Self(vec![Vec::new(); flow.steps.len()]);
        // The second pass picks up values that a later instruction stores in a local, as in a loop.
        for (index, step) in [&flow.steps, &flow.steps].into_iter().flat_map(|steps| steps.iter().enumerate()) {
            values.0[index] = match &step.action {
                Action::Load { field, .. } if field.is_static => {
                    members.field(field).map(Root::Static).into_iter().collect()
                }
                Action::Load { field, .. } if field.name.starts_with("<>4__this") => vec![Root::This],
                Action::Load { field, object, .. } => values.through(field, object, members),
                Action::Call { method, arguments, is_new: false, .. } => {
                    let statics = members.method(method).map_or(&[][..], &returned).iter().copied().map(Root::Static);
                    let is_part = method.has_this && (members.is_library(method) || method.name.starts_with("get_"));
                    let whole = arguments.first().filter(|_| is_part).map(|receiver| values.roots(receiver));
                    statics.chain(whole.unwrap_or_default()).collect()
                }
                _ => Vec::new(),
            };
        }
        values
    }

    pub fn roots(&self, origins: &[Origin]) -> Vec<Root> {
        let mut roots = Vec::new();
        for origin in origins {
            match *origin {
                Origin::Literal(_) => {}
                Origin::This => roots.push(Root::This),
                Origin::Argument(index) => roots.push(Root::Argument(index)),
                Origin::Step(step) => roots.extend(&self.0[step as usize]),
            }
        }
        roots.sort_unstable();
        roots.dedup();
        roots
    }

    /// The roots of an instance's field.
    pub fn through(&self, field: &FieldRef, object: &[Origin], members: &Members<'_>) -> Vec<Root> {
        let step = |root| if root == Root::This { members.field(field).map(Root::Own) } else { Some(root) };
        self.roots(object).into_iter().filter_map(step).collect()
    }
}
