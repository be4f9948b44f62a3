//! The project's fields, every use of each, and which uses may change an object that is reachable from the field.

use ekstazi_formats::classfile::{Field, Method, Use, access};
use rustc_hash::FxHashMap;

use super::known_types as known;
use crate::program::ClassId;
use crate::program::numbering::{Numbering, ProbeId};

/// A position in [`Fields::all`].
pub(super) type FieldId = usize;

type Positions<'a> = FxHashMap<(ClassId, &'a str, &'a str), FieldId>;

/// A field of the project.
pub(super) struct UsedField<'a> {
    pub class: ClassId,
    pub field: &'a Field,
    /// Its uses outside its own class's initialisers.
    pub uses: Vec<(ProbeId, &'a Method, &'a Use)>,
    /// Whether it is an `Object` that its class makes itself, as locks and markers are.
    is_plain_object: bool,
    /// Whether its class may write it through a `VarHandle`, a field updater or `Unsafe`, with no field instruction.
    has_handle: bool,
    /// The assignments to it in its own class's initialisers.
    assignments: Vec<&'a Use>,
}

impl UsedField<'_> {
    pub fn is_static(&self) -> bool {
        self.field.access & access::STATIC != 0
    }

    pub fn type_name(&self) -> &str {
        class_in(&self.field.descriptor).unwrap_or_default()
    }
}

/// All fields, and which of the project's types have instances that can change.
pub(super) struct Fields<'a> {
    numbering: &'a Numbering<'a>,
    pub all: Vec<UsedField<'a>>,
    positions: Positions<'a>,
    mutable: Vec<bool>,
}

impl<'a> Fields<'a> {
    pub fn new(numbering: &'a Numbering<'a>, ancestor_lists: &[Vec<ClassId>]) -> Self {
        let (all, positions) = collect(numbering, ancestor_lists);
        let mut fields = Self { numbering, all, positions, mutable: vec![false; numbering.classes()] };
        // Which classes declare mutable state. A class counts as immutable until some use shows otherwise.
        let mut stateful: Vec<bool> =
            (0..numbering.classes()).map(|class| has_unseen_state(numbering, class)).collect();
        for (_, _, method) in numbering.all_methods().filter(|(_, _, method)| method.has_dynamic_call) {
            // A lambda can capture anything, and implements one of the interfaces that the enclosing method names.
            let named = method.body_types.iter().filter_map(|name| numbering.program.find(name));
            for class in named.filter(|&class| is_functional(numbering, class, ancestor_lists)) {
                stateful[class] = true;
            }
        }
        loop {
            for ancestors in ancestor_lists.iter().filter(|ancestors| ancestors.iter().any(|&class| stateful[class])) {
                for &class in ancestors.iter() {
                    fields.mutable[class] = true;
                }
            }
            let changing = fields.all.iter().filter(|used| !used.is_static() && !stateful[used.class]);
            let more: Vec<ClassId> = changing
                .filter(|used| used.uses.iter().any(|(_, _, how)| fields.may_change(used, how)))
                .map(|used| used.class)
                .collect();
            if more.is_empty() {
                return fields;
            }
            for class in more {
                stateful[class] = true;
            }
        }
    }

    /// The field that a search finds among these ancestors of a class.
    pub fn find(&self, ancestors: &[ClassId], name: &str, descriptor: &str) -> Option<FieldId> {
        ancestors.iter().find_map(|&owner| self.positions.get(&(owner, name, descriptor)).copied())
    }

    /// Whether this use may change the field, or anything that can be reached from it.
    pub fn may_change(&self, used: &UsedField, how: &Use) -> bool {
        let descriptor = &*used.field.descriptor;
        if is_assignment(how) || used.has_handle {
            return true;
        }
        if used.is_plain_object || self.is_immutable(descriptor) {
            return false;
        }
        let element = descriptor.strip_prefix('[');
        let has_fixed_elements = || match (element, &used.field.signature) {
            (Some(element), _) => self.is_immutable(element),
            (None, Some(signature)) => self.has_immutable_arguments(signature),
            (None, None) => false,
        };
        let is_container = element.is_some() || known::is_collection(used.type_name());
        let only_reads = match how {
            Use::Inspected | Use::Branch => true,
            Use::Element => has_fixed_elements(),
            Use::Receiver(method) => {
                is_container && (known::only_asks(method) || (known::only_reads(method) && has_fixed_elements()))
            }
            Use::Argument(owner, method) => is_container && known::only_copies(owner, method) && has_fixed_elements(),
            Use::Write | Use::ResultOf(..) | Use::Returned | Use::Other => false,
        };
        let is_frozen = used.field.access & access::FINAL != 0
            && matches!(used.assignments[..], [Use::ResultOf(owner, method)] if owner.is_empty() || (known::freezes(owner, method) && has_fixed_elements()));
        !only_reads && !is_frozen
    }

    /// Whether the class of this name is the project's.
    pub fn is_own(&self, name: &str) -> bool {
        self.numbering.program.find(name).is_some()
    }

    /// How many of the project's methods this one calls.
    pub fn project_calls(&self, method: &Method) -> usize {
        method.calls.iter().filter(|call| self.numbering.program.find(&call.owner).is_some()).count()
    }

    /// Whether values of the type with this descriptor never change.
    pub fn is_immutable(&self, descriptor: &str) -> bool {
        match class_in(descriptor) {
            Some(name) => self
                .numbering
                .program
                .find(name)
                .map_or_else(|| known::is_immutable(name), |class| !self.mutable[class]),
            None => !descriptor.starts_with('['),
        }
    }

    /// Whether a signature such as `Ljava/util/Map<Ljava/lang/String;Lapp/Tag;>;` has only plain, immutable arguments.
    fn has_immutable_arguments(&self, signature: &str) -> bool {
        let arguments = signature.split_once('<').and_then(|(_, rest)| rest.strip_suffix(">;"));
        let is_fixed =
            |argument: &str| argument.starts_with('L') && !argument.contains('<') && self.is_immutable(argument);
        arguments.is_some_and(|arguments| arguments.split_inclusive(';').all(is_fixed))
    }
}

fn collect<'a>(numbering: &Numbering<'a>, ancestor_lists: &[Vec<ClassId>]) -> (Vec<UsedField<'a>>, Positions<'a>) {
    let mut all = Vec::new();
    let mut positions = Positions::default();
    for (class, facts) in (0..numbering.classes()).filter_map(|class| Some((class, numbering.facts(class)?))) {
        let initialiser = facts.methods.iter().find(|method| &*method.name == "<clinit>");
        let makes_object = initialiser.is_some_and(|method| {
            method.calls.iter().any(|call| &*call.owner == "java/lang/Object" && &*call.name == "<init>")
        });
        let makes_handles: Vec<&Method> = facts
            .methods
            .iter()
            .filter(|method| method.body_types.iter().any(|name| known::reaches_fields(name)))
            .collect();
        // The synthetic static fields of compilers and coverage tools carry no state between tests.
        let is_generated = |field: &Field| {
            field.access & (access::STATIC | access::SYNTHETIC) == access::STATIC | access::SYNTHETIC
                && field.name.starts_with(['$', '_'])
        };
        for field in facts.fields.iter().filter(|field| !is_generated(field)) {
            positions.insert((class, &field.name, &field.descriptor), all.len());
            let is_plain_object =
                makes_object && field.access & access::STATIC != 0 && &*field.descriptor == "Ljava/lang/Object;";
            let has_handle = makes_handles.iter().any(|method| method.strings.contains(&field.name));
            all.push(UsedField {
                class,
                field,
                uses: Vec::new(),
                is_plain_object,
                has_handle,
                assignments: Vec::new(),
            });
        }
    }
    for (class, probe, method) in numbering.all_methods() {
        for used in &method.field_uses {
            let ancestors = numbering.program.find(&used.owner).map_or(&[][..], |owner| &ancestor_lists[owner]);
            let declared = ancestors.iter().find_map(|&owner| positions.get(&(owner, &*used.name, &*used.descriptor)));
            let Some(field) = declared.map(|&position| &mut all[position]) else { continue };
            if field.class != class || &*method.name != if used.is_static { "<clinit>" } else { "<init>" } {
                field.uses.push((probe, method, &used.how));
            } else if is_assignment(&used.how) {
                field.assignments.push(&used.how);
            }
        }
    }
    (all, positions)
}

fn is_assignment(how: &Use) -> bool {
    matches!(how, Use::Write | Use::ResultOf(..))
}

fn has_unseen_state(numbering: &Numbering, class: ClassId) -> bool {
    let is_foreign = |base: &str| numbering.program.find(base).is_none() && !known::is_stateless_base(base);
    numbering.facts(class).is_none_or(|facts| facts.superclass.as_deref().is_some_and(is_foreign))
}

fn is_functional(numbering: &Numbering, class: ClassId, ancestor_lists: &[Vec<ClassId>]) -> bool {
    let is_interface = numbering.facts(class).is_some_and(|facts| facts.access & access::INTERFACE != 0);
    let own_abstract = || numbering.methods(class).filter(|(_, method)| method.access & access::ABSTRACT != 0).count();
    // An interface that extends another may redeclare inherited methods, so its count says nothing.
    is_interface && (own_abstract() <= 1 || ancestor_lists[class].len() > 1)
}

/// The class that a descriptor names, unless it is a primitive or an array.
fn class_in(descriptor: &str) -> Option<&str> {
    descriptor.strip_prefix('L')?.strip_suffix(';')
}
