//! Puts the hooks of `hooks.txt` into the runtime's and the frameworks' assemblies.

use crate::bindings::{Metadata, Token};
use crate::body::Edits;
use crate::il::{self, Il};
use crate::modules::Patcher;
use crate::shared::SHARED;
use crate::signature::{self, Arguments, INT, NATIVE_INT, OBJECT};

const TABLE: &str = include_str!("hooks.txt");

/// One line of the table.
pub struct Hook {
    type_name: &'static str,
    method: &'static str,
    /// How many parameters the method declares. None means any overload.
    declared: Option<usize>,
    is_optional: bool,
    event: &'static str,
    arguments: Vec<&'static str>,
}

pub fn of_assembly(name: &str) -> Vec<Hook> {
    let section =
        TABLE.lines().skip_while(|line| line.strip_prefix('[').and_then(|it| it.strip_suffix(']')) != Some(name));
    let lines = section.skip(1).take_while(|line| !line.starts_with('[')).filter(|line| !line.starts_with('#'));
    let hook = |line: &'static str| {
        let mut words = line.split_whitespace();
        let (event, (type_name, method)) = (words.next()?, words.next()?.split_once("::")?);
        let (method, declared) =
            method.split_once('/').map_or((method, None), |(name, count)| (name, count.parse().ok()));
        let is_optional = event.ends_with('?');
        Some(Hook {
            type_name,
            method,
            declared,
            is_optional,
            event: event.trim_end_matches('?'),
            arguments: words.collect(),
        })
    };
    lines.filter_map(hook).collect()
}

/// Gives the methods that it changed. `managed` is the path of the managed half.
pub fn place(patcher: &mut Patcher, hooks: &[Hook], managed: &str) -> Result<Vec<Token>, String> {
    let (metadata, mut hooked) = (patcher.metadata, Vec::new());
    let mut missing = Vec::new();
    for hook in hooks {
        let count = hooked.len();
        let owner = metadata.find_type(hook.type_name);
        for method in owner.map(|owner| metadata.methods(owner, Some(hook.method))).unwrap_or_default() {
            let entry = match hook.event {
                "boot" => boot(metadata, managed),
                _ => hook.call(metadata, method),
            };
            if let (Some(entry), Some(body)) = (entry, patcher.body(method)) {
                patcher.replace(method, &body, &Edits { entry, ..Edits::default() })?;
                hooked.push(method);
            }
        }
        if hooked.len() == count && !hook.is_optional {
            missing.push(format!("{}.{}", hook.type_name, hook.method));
        }
    }
    if !missing.is_empty() {
        crate::log::doubt(&format!("this version of the runtime or the test framework has no {}", missing.join(", ")));
    }
    Ok(hooked)
}

impl Hook {
    /// The call of the managed half, or none if the method's signature does not fit.
    fn call(&self, metadata: Metadata, method: Token) -> Option<Il> {
        let (owner, signature) = metadata.method(method);
        let Arguments { types, declared, result } = Arguments::of(signature)?;
        if self.declared.is_some_and(|wanted| wanted != declared) {
            return None;
        }
        let object = |index: usize| match self.arguments.get(index).map(|word| word.trim_start_matches(['=', '^'])) {
            None | Some("-") => Some(Il::default().op(&[il::LDNULL])),
            Some(word) => match word.strip_prefix('.') {
                Some(field) => Some(Il::default().op(&[il::LDARG_S, 0]).with(il::LDFLD, metadata.field(owner, field)?)),
                None => {
                    let index: u8 = word.parse().ok()?;
                    let (type_, load) = (*types.get(usize::from(index))?, Il::default().op(&[il::LDARG_S, index]));
                    match signature::is_type_parameter(type_) {
                        true => Some(load.with(il::BOX, metadata.add_type(type_)?)),
                        false => signature::is_object(type_).then_some(load),
                    }
                }
            },
        };
        let number = match self.arguments.get(2) {
            Some(word) => Il::default().op(&[il::LDARG_S, word.parse().ok()?]),
            None => Il::default().with(il::LDC_I4, 0),
        };
        let entry_point =
            metadata.add_signature(&signature::function(OBJECT, &[INT, OBJECT, OBJECT, NATIVE_INT])).ok()?;
        let event = Il::default().with(il::LDC_I4, self.event.parse().ok()?);
        let call =
            event.then(&object(0)?).then(&object(1)?).then(&number).op(&[il::CONV_U]).call(&SHARED.event, entry_point);
        let token_of = |type_: &[u8]| signature::class_token(type_).or_else(|| metadata.add_type(type_));
        let call = match self.arguments.first().and_then(|word| word.split_at_checked(1)) {
            Some(("^", _)) => {
                // if (answer is T result) return result
                let token = token_of(result)?;
                let leave = Il::default().with(il::UNBOX_ANY, token).op(&[il::RET]);
                call.with(il::ISINST, token).op(&[il::DUP]).skip(il::BRFALSE_S, &leave).op(&[il::POP])
            }
            Some(("=", word)) => {
                // argument = answer as T ?? argument
                let index: u8 = word.parse().ok()?;
                let token = token_of(types[usize::from(index)])?;
                let keep = Il::default().op(&[il::POP, il::LDARG_S, index]);
                call.with(il::ISINST, token).op(&[il::DUP]).skip(il::BRTRUE_S, &keep).op(&[il::STARG_S, index])
            }
            _ => call.op(&[il::POP]),
        };
        Some(Il::default().load(&SHARED.event, il::LDIND_I).skip(il::BRFALSE_S, &call))
    }
}

/// `Activator.CreateInstanceFrom(managed, "Ekstazi.Recorder")`
fn boot(metadata: Metadata, managed: &str) -> Option<Il> {
    let overloads = metadata.methods(metadata.find_type("System.Activator")?, Some("CreateInstanceFrom"));
    let takes_two = |method: &Token| Arguments::of(metadata.method(*method).1).is_some_and(|it| it.declared == 2);
    let texts = Il::default().with(il::LDSTR, metadata.add_text(managed)?);
    let texts = texts.with(il::LDSTR, metadata.add_text("Ekstazi.Recorder")?);
    Some(texts.with(il::CALL, overloads.into_iter().find(takes_two)?).op(&[il::POP]))
}
