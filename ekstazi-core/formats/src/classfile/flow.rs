//! Where the values of a method's calls and fields go: into a condition, or into the method's result.

use rustc_hash::FxHashMap;

use super::attribute::{self, Kind};
use super::code::{Code, Instruction, Operand};
use super::field_use::effect;
use super::opcode::{
    ALOAD, ANEWARRAY, ARETURN, ASTORE, ATHROW, GETFIELD, GETSTATIC, GOTO, IF_ACMPNE, IFEQ, IFNONNULL, IFNULL, ILOAD,
    INVOKEDYNAMIC, INVOKEINTERFACE, INVOKESTATIC, INVOKEVIRTUAL, IRETURN, ISTORE, LOOKUPSWITCH, PUTFIELD, PUTSTATIC,
    TABLESWITCH, transfers_control,
};
use super::pool::Constant;
use super::structure::{ClassFile, Member};

const IASTORE: u8 = 79;
const SASTORE: u8 = 86;
const POP: u8 = 87;
const POP2: u8 = 88;
const NEW: u8 = 187;
const NEWARRAY: u8 = 188;

/// The verbs with which the names begin of the methods that change their object, or what stands behind it.
const CHANGING: [&str; 30] = [
    "add",
    "batch",
    "bind",
    "cache",
    "compareAndSet",
    "compute",
    "create",
    "define",
    "execute",
    "getAnd",
    "getOrCreate",
    "import",
    "index",
    "init",
    "initialize",
    "insert",
    "install",
    "load",
    "merge",
    "migrate",
    "offer",
    "persist",
    "push",
    "put",
    "register",
    "save",
    "set",
    "store",
    "update",
    "upsert",
];

/// The steps that a value comes from, a bit for each. Steps share a bit if there are more than that.
type Sources = u128;
/// The bit of a value that comes from a parameter, or is a new object.
const PARAMETER: Sources = 1 << STEP_BITS;
const STEP_BITS: usize = 127;

/// One use of a member, in the order of the code.
#[derive(Debug, PartialEq, Eq)]
pub struct Step<'c> {
    /// The internal name of the class in which the search for the member starts.
    pub owner: &'c str,
    /// The member's name.
    pub name: &'c str,
    /// Its descriptor.
    pub descriptor: &'c str,
    /// What is done with it.
    pub kind: StepKind,
    /// The first step that may run or not, depending on this one's result or on whether it throws.
    pub guards_from: Option<usize>,
    /// Whether the method goes on if this step throws.
    pub is_tried: bool,
    /// The last step that adds to this one's result or sets a part of it, as far as that step's name tells.
    pub filled_at: Option<usize>,
    /// Whether the method's result comes from this step's.
    pub is_returned: bool,
    /// Whether its result, or a part of that, is an argument of a call or is given a value that is no constant.
    pub is_mixed: bool,
    /// The calls that are made on its result, or on a part of that.
    pub received_at: Vec<usize>,
    /// Whether it has no result, or one that is dropped at once.
    pub is_dropped: bool,
    /// Whether all its arguments are constants.
    pub takes_constants: bool,
    /// For a lambda, the step that gets it as an argument.
    pub passed_to: Option<usize>,
    /// For a lambda, the interface that it implements.
    pub implements: Option<&'c str>,
}

impl Step<'_> {
    /// Whether it calls a method whose name says that it changes something.
    pub fn names_a_change(&self) -> bool {
        let is_word = |verb: &&str| self.name.strip_prefix(verb).is_some_and(|it| !it.starts_with(char::is_lowercase));
        matches!(self.kind, StepKind::Call | StepKind::StaticCall) && CHANGING.iter().any(is_word)
    }
}

/// What a step does with its member.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepKind {
    /// Loads a field.
    Load,
    /// Assigns a field.
    Store,
    /// Calls a static method.
    StaticCall,
    /// Calls any other method.
    Call,
    /// Makes a lambda or a method reference of it.
    Lambda,
}

impl ClassFile<'_> {
    /// The steps of each method, in the order of the file.
    pub fn flows(&self) -> Vec<Vec<Step<'_>>> {
        self.methods.iter().map(|method| self.flow_of(method).unwrap_or_default()).collect()
    }

    /// The JVM rejects a malformed method, so its steps do not matter.
    fn flow_of(&self, method: &Member) -> Option<Vec<Step<'_>>> {
        let code = Code::read(attribute::find(&method.attributes, Kind::Code)?, &self.pool).ok()?;
        let mut instructions = Vec::new();
        let add = |instruction| {
            instructions.push(instruction);
            Ok(())
        };
        code.walk(add).ok()?;
        let throws = |start: usize| {
            let block = &instructions[instructions.partition_point(|it| it.offset < start)..];
            block.iter().find(|it| transfers_control(it.opcode)).is_none_or(|it| it.opcode == ATHROW)
        };
        // The compiler's own handlers, for `finally` and for resources, catch everything.
        let is_written = |catches: u16| self.pool.class(catches).is_ok_and(|name| name != "java/lang/Throwable");
        let handlers = code.handlers.iter().filter(|it| is_written(it.catches) && !throws(it.offsets[2].into()));
        let tried: Vec<_> = handlers.map(|it| usize::from(it.offsets[0])..it.offsets[1].into()).collect();

        let mut flow = Flow::default();
        for (at, instruction) in instructions.iter().enumerate() {
            let (count, operands) = (flow.steps.len(), flow.take_operands(instruction, self));
            let mut result = operands.iter().fold(0, |all, it| all | it);
            flow.note_mixing(instruction.opcode, &operands);
            if let Some((member, _)) = self.member_of(instruction) {
                let kind = kind_of(instruction.opcode);
                let next = instructions.get(at + 1).map(|next| next.opcode);
                let is_tried = tried.iter().any(|it| it.contains(&instruction.offset));
                flow.steps.push(Step {
                    owner: member.owner,
                    name: member.name,
                    descriptor: member.descriptor,
                    kind,
                    guards_from: is_tried.then_some(count + 1),
                    is_tried,
                    filled_at: None,
                    is_returned: false,
                    is_mixed: false,
                    received_at: Vec::new(),
                    is_dropped: (member.descriptor.ends_with(")V") && member.name != "<init>")
                        || matches!(next, Some(POP | POP2)),
                    takes_constants: result == 0,
                    passed_to: None,
                    implements: self.interface_of(instruction),
                });
                result = flow.add_call(&operands);
            }
            // No work is skipped where one of the two ways only throws.
            if let Operand::Jump(distance) = instruction.operand
                && (throws(instruction.offset + 1)
                    || throws(instruction.offset.saturating_add_signed(distance as isize)))
            {
                result = 0;
            }
            flow.execute(instruction, result, effect(instruction, &self.pool).unwrap_or_default().1);
        }
        // A condition compiles to jumps between constants.
        if self.name_and_descriptor(method).1.ends_with(")Z") {
            flow.steps.iter_mut().for_each(|step| step.is_returned |= step.guards_from.is_some());
        }
        Some(flow.steps)
    }

    fn interface_of(&self, instruction: &Instruction) -> Option<&str> {
        let Operand::Constant(index) = instruction.operand else { return None };
        let Constant::Dynamic { name_and_type, .. } = self.pool.get(index) else { return None };
        self.pool.name_and_type(*name_and_type).ok()?.1.rsplit_once(")L")?.1.strip_suffix(';')
    }
}

fn kind_of(opcode: u8) -> StepKind {
    match opcode {
        GETSTATIC | GETFIELD => StepKind::Load,
        PUTSTATIC | PUTFIELD => StepKind::Store,
        INVOKESTATIC => StepKind::StaticCall,
        INVOKEDYNAMIC => StepKind::Lambda,
        _ => StepKind::Call,
    }
}

/// One pass over the code, from top to bottom. A local holds whatever was put into it so far.
#[derive(Default)]
struct Flow<'c> {
    steps: Vec<Step<'c>>,
    stack: Vec<Sources>,
    locals: FxHashMap<u16, Sources>,
    /// The stack at each target of a jump that lies ahead.
    ahead: FxHashMap<usize, Vec<Sources>>,
}

impl<'c> Flow<'c> {
    fn take_operands(&mut self, instruction: &Instruction, class: &ClassFile) -> Vec<Sources> {
        if let Some(joining) = self.ahead.remove(&instruction.offset) {
            self.stack.resize(joining.len(), 0);
            self.stack.iter_mut().zip(joining).for_each(|(own, other)| *own |= other);
        }
        let pops = effect(instruction, &class.pool).unwrap_or_default().0;
        self.stack.split_off(self.stack.len().saturating_sub(pops))
    }

    fn note_mixing(&mut self, opcode: u8, operands: &[Sources]) {
        let Some((&first, others)) = operands.split_first() else { return };
        let others = others.iter().fold(0, |all, it| all | it);
        let target = if others == 0 { 0 } else { first };
        let mixed = match opcode {
            INVOKESTATIC | INVOKEDYNAMIC => first | others,
            INVOKEVIRTUAL..=INVOKEINTERFACE | IASTORE..=SASTORE => target | others,
            PUTFIELD => target,
            _ => 0,
        };
        self.among(mixed).for_each(|(_, step)| step.is_mixed = true);
    }

    /// Gives the sources of the last step's result. It comes from its object, and a predicate or a function of the
    /// language passes on its arguments too.
    fn add_call(&mut self, operands: &[Sources]) -> Sources {
        let (last, all) = (self.steps.len() - 1, operands.iter().fold(0, |all, it| all | it));
        let Step { owner, name, descriptor, kind, .. } = self.steps[last];
        let object = operands.first().copied().filter(|_| matches!(kind, StepKind::Call | StepKind::Load)).unwrap_or(0);
        self.among(object).for_each(|(_, step)| step.received_at.extend((kind == StepKind::Call).then_some(last)));
        let mut first_lambda = None;
        for (at, step) in self.among(all & !object).filter(|(_, it)| it.kind == StepKind::Lambda) {
            if at < last && step.passed_to.is_none() {
                step.passed_to = Some(last);
                first_lambda = first_lambda.or(Some(at));
            }
        }
        let is_optional = owner.starts_with("java/util/Optional") && name != "orElseThrow";
        match first_lambda {
            Some(lambda) if is_optional || name.starts_with("compute") => self.check(object, lambda),
            None if name.starts_with("computeIf") => self.check(object, last),
            _ => {}
        }
        if kind == StepKind::Call && self.steps[last].names_a_change() {
            self.among(object).for_each(|(_, step)| step.filled_at = Some(last));
        }
        let is_function = owner.starts_with("java/") || owner.starts_with("kotlin/") || descriptor.ends_with(")Z");
        let passes_on = name == "equals" || (kind == StepKind::StaticCall && is_function);
        1 << (last % STEP_BITS) | if passes_on { all } else { object }
    }

    fn execute(&mut self, instruction: &Instruction, mut value: Sources, pushes: usize) {
        match (instruction.opcode, instruction.operand) {
            (ILOAD..=ALOAD, Operand::Number(slot)) => value = self.locals.get(&slot).copied().unwrap_or(PARAMETER),
            (NEW | NEWARRAY | ANEWARRAY, _) => value = PARAMETER,
            (ISTORE..=ASTORE, Operand::Number(slot)) => *self.locals.entry(slot).or_default() |= value,
            (IFEQ..=IF_ACMPNE | IFNULL | IFNONNULL | TABLESWITCH | LOOKUPSWITCH, _) => {
                self.check(value, self.steps.len())
            }
            (IRETURN..=ARETURN, _) => self.among(value).for_each(|(_, step)| step.is_returned = true),
            _ => {}
        }
        self.stack.extend(std::iter::repeat_n(value, pushes));
        if let Operand::Jump(distance @ 1..) = instruction.operand {
            let known = self.ahead.entry(instruction.offset + distance as usize).or_default();
            known.resize(self.stack.len(), 0);
            known.iter_mut().zip(&self.stack).for_each(|(known, own)| *known |= own);
        }
        if matches!(instruction.opcode, GOTO | ATHROW | IRETURN..=ARETURN) {
            self.stack.clear();
        }
    }

    fn check(&mut self, value: Sources, first_guarded: usize) {
        self.among(value).for_each(|(_, step)| _ = step.guards_from.get_or_insert(first_guarded));
    }

    fn among(&mut self, value: Sources) -> impl Iterator<Item = (usize, &mut Step<'c>)> {
        let count = if value & !PARAMETER == 0 { 0 } else { self.steps.len() };
        self.steps[..count].iter_mut().enumerate().filter(move |(at, _)| value >> (at % STEP_BITS) & 1 != 0)
    }
}
