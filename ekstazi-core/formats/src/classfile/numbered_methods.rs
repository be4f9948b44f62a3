//! Stable names for lambda bodies and accessors, which do not change when the class gains another.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{PRIVATE, STATIC, SYNTHETIC};
use super::attribute::{self, Kind};
use super::code::{Code, Operand};
use super::descriptor;
use super::malformed::Result;
use super::numbered_classes::{NAME_LIMIT, is_numbered};
use super::opcode::{GETSTATIC, INVOKEDYNAMIC, INVOKEINTERFACE};
use super::pool::Constant;
use super::stable_names::StableNames;
use super::structure::{ClassFile, Member};

/// The stable name of each numbered method that can have one, by its real name.
pub(super) fn rename(class: &ClassFile, names: &StableNames) -> Result<FxHashMap<String, String>> {
    let name_of = |method| class.name_and_descriptor(method).0;
    // References are renamed by name alone, so an overloaded name is left as it is.
    let mut numbered: FxHashMap<&str, Option<&Member>> = FxHashMap::default();
    for method in class.methods.iter().filter(|method| name_of(method).contains('$')) {
        numbered.entry(name_of(method)).and_modify(|only| *only = None).or_insert(Some(method));
    }
    let (mut lambdas, mut proposals) = (FxHashMap::default(), Vec::new());
    for (name, method) in numbered.into_iter().filter_map(|(name, only)| Some((name, only?))) {
        if is_lambda(name, method.access) {
            lambdas.insert(name, method);
        } else if let Some(stable) = accessor_name(class, method, names)? {
            proposals.push((name, stable));
        }
    }
    if !lambdas.is_empty() {
        name_lambdas(class, lambdas, names, &mut proposals)?;
    }
    let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
    for (_, stable) in &proposals {
        *counts.entry(stable).or_default() += 1;
    }
    let unique = proposals.iter().filter(|(_, stable)| counts[stable.as_str()] == 1);
    Ok(unique.map(|(name, stable)| ((*name).to_owned(), stable.clone())).collect())
}

/// javac writes `lambda$on$3`. kotlinc writes `on$lambda$3$0` or `on$lambda-3`, not always as synthetic.
fn is_lambda(name: &str, access: u16) -> bool {
    let from_javac = access & SYNTHETIC != 0 && name.starts_with("lambda$") && is_numbered(name);
    let ends_with_digit = name.ends_with(|letter: char| letter.is_ascii_digit());
    let from_kotlinc =
        access & STATIC != 0 && ends_with_digit && (name.contains("$lambda$") || name.contains("$lambda-"));
    access & PRIVATE != 0 && name.len() <= NAME_LIMIT && (from_javac || from_kotlinc)
}

/// Names each lambda for the method that creates it, and for its place among that method's lambdas.
fn name_lambdas<'c>(
    class: &'c ClassFile,
    mut unnamed: FxHashMap<&'c str, &'c Member>,
    names: &StableNames,
    proposals: &mut Vec<(&'c str, String)>,
) -> Result<()> {
    let mut creators = Vec::new();
    for method in &class.methods {
        let (name, descriptor) = class.name_and_descriptor(method);
        if !unnamed.contains_key(name) && name != "$deserializeLambda$" {
            creators.push((descriptor::label(name, descriptor, |class| names.class(class)), method));
        }
    }
    // Several methods may share a lambda, as constructors do. Their order in the file must not decide.
    creators.sort_by(|left, right| left.0.cmp(&right.0));
    let mut creators = VecDeque::from(creators);
    let mut seen_bootstraps = FxHashSet::default();
    while let Some((creator, method)) = creators.pop_front().filter(|_| !unnamed.is_empty()) {
        let mut ordinal = 0;
        visit_constants(class, method, |opcode, index| {
            let (INVOKEDYNAMIC, &Constant::Dynamic { bootstrap, .. }) = (opcode, class.pool.get(index)) else {
                return Ok(());
            };
            if creator.len() > NAME_LIMIT || !seen_bootstraps.insert(bootstrap) {
                return Ok(());
            }
            for &argument in &class.bootstrap(bootstrap)?.arguments {
                let &Constant::Handle { member, .. } = class.pool.get(argument) else { continue };
                let target = class.pool.reference(member)?;
                if target.name.len() <= NAME_LIMIT
                    && target.owner == class.name()
                    && let Some(lambda) = unnamed.remove(target.name)
                {
                    ordinal += 1;
                    let stable = format!("{creator}$lambda${ordinal}");
                    proposals.push((target.name, stable.clone()));
                    creators.push_back((stable, lambda));
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Names javac's `access$102` for the member that it reaches. Its last two digits tell the operation.
fn accessor_name(class: &ClassFile, method: &Member, names: &StableNames) -> Result<Option<String>> {
    let (name, descriptor) = class.name_and_descriptor(method);
    let number = name.strip_prefix("access$").filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()));
    let operation = number.and_then(|number| number.get(number.len().checked_sub(2)?..));
    let (Some(operation), true) = (operation, method.access & (STATIC | SYNTHETIC) == STATIC | SYNTHETIC) else {
        return Ok(None);
    };
    let mut reached = None;
    visit_constants(class, method, |opcode, index| {
        if matches!(opcode, GETSTATIC..=INVOKEINTERFACE) {
            let member = class.pool.reference(index)?;
            // `text += more` goes through a StringBuilder before it comes to the field.
            if reached.is_none() && member.owner != "java/lang/StringBuilder" && member.name.len() <= NAME_LIMIT {
                reached = Some(member.name);
            }
        }
        Ok(())
    })?;
    let label =
        |member| descriptor::label(&format!("access${member}${operation}"), descriptor, |name| names.class(name));
    Ok(reached.map(label))
}

/// Visits the opcode and the index of each instruction that names a constant.
fn visit_constants(class: &ClassFile, method: &Member, mut visit: impl FnMut(u8, u16) -> Result<()>) -> Result<()> {
    let Some(code) = attribute::find(&method.attributes, Kind::Code) else { return Ok(()) };
    Code::read(code, &class.pool)?.walk(|instruction| match instruction.operand {
        Operand::Constant(index) => visit(instruction.opcode, index),
        _ => Ok(()),
    })
}
