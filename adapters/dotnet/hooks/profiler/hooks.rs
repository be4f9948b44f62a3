//! Puts the hooks of `hooks.txt` into the base library and the test frameworks.

use crate::body::{Body, Edits};
use crate::clr::{Metadata, Token};
use crate::il::{self, Il};
use crate::log;
use crate::modules::Patcher;
use crate::shared::SHARED;
use crate::signature::{self, Arguments, INT, NATIVE_INT, OBJECT};

const TABLE: &str = include_str!("hooks.txt");

/// The hooks of one assembly.
pub struct Section {
    /// Whether some releases keep these types in another assembly.
    may_lack_types: bool,
    /// Each hook with its alternatives. The first alternative that matches a method is used.
    hooks: Vec<Vec<Hook>>,
}

/// One line of the table.
struct Hook {
    line: u32,
    type_name: &'static str,
    method: &'static str,
    /// How many parameters the method declares. None means any overload.
    declared: Option<usize>,
    is_optional: bool,
    event: &'static str,
    arguments: Vec<&'static str>,
}

impl Section {
    pub fn of(assembly: &str) -> Option<Self> {
        let mut lines = TABLE.lines().zip(1..).filter(|(line, _)| !line.starts_with('#'));
        let name = lines.find_map(|(line, _)| {
            let mut names = line.strip_prefix('[')?.trim_end_matches(']').split(' ');
            names.find(|name| name.trim_end_matches('?') == assembly)
        })?;
        let mut hooks: Vec<Vec<Hook>> = Vec::new();
        for hook in
            lines.take_while(|(line, _)| !line.starts_with('[')).filter_map(|(text, line)| Hook::parse(text, line))
        {
            match hooks.last_mut() {
                Some(group) if hook.event == "or" => group.push(Hook { event: group[0].event, ..hook }),
                _ => hooks.push(vec![hook]),
            }
        }
        Some(Self { may_lack_types: name.ends_with('?'), hooks })
    }

    /// Inserts the hooks, and gives the methods that it changed. `managed` is the path of the managed recorder.
    pub fn place(&self, patcher: &mut Patcher, managed: &str) -> Result<Vec<Token>, String> {
        let (mut entries, mut missing) = (Vec::new(), Vec::new());
        for group in &self.hooks {
            match group.iter().map(|hook| hook.entries(patcher, managed)).find(|found| !found.is_empty()) {
                Some(found) => entries.extend(found),
                None if group[0].is_optional => {}
                None => missing.push(format!("{}.{}", group[0].type_name, group[0].method)),
            }
        }
        let mut required = self.hooks.iter().map(|group| &group[0]).filter(|hook| !hook.is_optional);
        let is_elsewhere =
            self.may_lack_types && required.all(|hook| patcher.metadata.find_type(hook.type_name).is_none());
        // With only some of its hooks, a framework might skip tests that the recorder cannot follow. So place none.
        if !missing.is_empty() && !is_elsewhere {
            let missing = missing.join(", ");
            log::unrecordable(&format!(
                "this version of .NET or of the test framework is not supported: it has no {missing}"
            ));
            return Ok(Vec::new());
        }
        let mut hooked = Vec::new();
        for (method, body, entry) in entries {
            patcher.replace(method, &body, &Edits { entry, ..Edits::default() })?;
            hooked.push(method);
        }
        Ok(hooked)
    }
}

impl Hook {
    fn parse(text: &'static str, line: u32) -> Option<Self> {
        let mut words = text.split_whitespace();
        let (event, (type_name, method)) = (words.next()?, words.next()?.split_once("::")?);
        let (method, declared) =
            method.split_once('/').map_or((method, None), |(name, count)| (name, count.parse().ok()));
        let (is_optional, event) = (event.ends_with('?'), event.trim_end_matches('?'));
        Some(Self { line, type_name, method, declared, is_optional, event, arguments: words.collect() })
    }

    /// The methods that the hook matches, each with its body and the code to insert at its start.
    fn entries(&self, patcher: &Patcher, managed: &str) -> Vec<(Token, Body<'static>, Il)> {
        let metadata = patcher.metadata;
        let methods = metadata.find_type(self.type_name).map(|owner| metadata.methods(owner, Some(self.method)));
        let entry = |method| if self.event == "boot" { boot(metadata, managed) } else { self.call(metadata, method) };
        methods.into_iter().flatten().filter_map(|it| Some((it, patcher.body(it)?, entry(it)?))).collect()
    }

    /// The call of the managed recorder, or none if the method's signature does not match.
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
        // The self-test tells the hooks of one event apart by their lines.
        let event = Il::default().with(il::LDC_I4, self.line << 8 | self.event.parse::<u32>().ok()?);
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
