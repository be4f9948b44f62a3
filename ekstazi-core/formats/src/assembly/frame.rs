//! The origins of the values on the evaluation stack and in the variables of a method.

use rustc_hash::FxHashMap;

use super::flow::Origin;
use super::malformed::Result;
use super::metadata::Metadata;

/// Sorted, and each once.
pub(super) type Origins = Vec<Origin>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Variable {
    /// As IL numbers them, with `this` first.
    Argument(u16),
    Local(u16),
}

/// The origins of each value. They only grow from one pass over the code to the next.
#[derive(Default)]
struct Slot<T> {
    value: T,
    /// The last pass that read it.
    read_in: usize,
}

pub(super) struct Frame<'a> {
    metadata: &'a Metadata<'a>,
    has_this: bool,
    stack: Vec<Origins>,
    variables: FxHashMap<Variable, Slot<Origins>>,
    /// The stack at each offset that a jump leads to.
    joins: FxHashMap<u32, Slot<Vec<Origins>>>,
    pass: usize,
    /// Whether something grew after this pass had read it.
    is_stale: bool,
}

impl<'a> Frame<'a> {
    pub fn new(metadata: &'a Metadata<'a>, has_this: bool, targets: impl Iterator<Item = u32>) -> Self {
        let joins = targets.map(|target| (target, Slot::default())).collect();
        Self { metadata, has_this, stack: Vec::new(), variables: FxHashMap::default(), joins, pass: 0, is_stale: true }
    }

    /// Starts another pass over the code, unless the last one reached the fixed point.
    pub fn next_pass(&mut self) -> bool {
        self.pass += 1;
        self.stack.clear();
        std::mem::take(&mut self.is_stale)
    }

    pub fn push(&mut self, origins: Origins) -> Result<()> {
        self.metadata.spend(size_of_val(origins.as_slice()))?;
        self.stack.push(origins);
        Ok(())
    }

    /// Popping an empty stack gives a value with no origin. That is how a handler gets its exception.
    pub fn pop(&mut self) -> Origins {
        self.stack.pop().unwrap_or_default()
    }

    /// The topmost values, the lowest first.
    pub fn pop_many(&mut self, count: usize) -> Result<Vec<Origins>> {
        self.metadata.spend(count * size_of::<Origins>())?;
        let mut values: Vec<_> = (0..count).map(|_| self.pop()).collect();
        values.reverse();
        Ok(values)
    }

    pub fn clear(&mut self) {
        self.stack.clear();
    }

    pub fn load(&mut self, variable: Variable) -> Result<()> {
        let pass = self.pass;
        let slot = self.slot(variable);
        slot.read_in = pass;
        let origins = slot.value.clone();
        self.push(origins)
    }

    pub fn store(&mut self, variable: Variable) -> Result<()> {
        let (origins, pass, metadata) = (self.pop(), self.pass, self.metadata);
        let slot = self.slot(variable);
        let is_stale = unite(metadata, &mut slot.value, &origins)? && slot.read_in == pass;
        self.is_stale |= is_stale;
        Ok(())
    }

    /// Hands the stack to the instruction at an offset.
    pub fn jump(&mut self, target: u32) -> Result<()> {
        let join = self.joins.entry(target).or_default();
        self.is_stale |= unite_stacks(self.metadata, &mut join.value, &self.stack)? && join.read_in == self.pass;
        Ok(())
    }

    /// Merges in the stacks of the jumps that lead to this offset.
    pub fn arrive(&mut self, offset: u32) -> Result<()> {
        if let Some(join) = self.joins.get_mut(&offset) {
            join.read_in = self.pass;
            unite_stacks(self.metadata, &mut self.stack, &join.value)?;
        }
        Ok(())
    }

    fn slot(&mut self, variable: Variable) -> &mut Slot<Origins> {
        self.variables.entry(variable).or_insert_with(|| {
            let value = match variable {
                Variable::Argument(number) => {
                    vec![number.checked_sub(self.has_this.into()).map_or(Origin::This, Origin::Argument)]
                }
                Variable::Local(_) => Vec::new(),
            };
            Slot { value, read_in: 0 }
        })
    }
}

/// Tells whether the set grew.
fn unite(metadata: &Metadata, set: &mut Origins, more: &[Origin]) -> Result<bool> {
    metadata.spend(size_of_val(more))?;
    if more.iter().all(|origin| set.binary_search(origin).is_ok()) {
        return Ok(false);
    }
    metadata.spend(set.len())?;
    set.extend(more);
    set.sort();
    set.dedup();
    Ok(true)
}

/// Lines the stacks up at their tops, and tells whether the first grew.
fn unite_stacks(metadata: &Metadata, stack: &mut Vec<Origins>, other: &[Origins]) -> Result<bool> {
    metadata.spend(size_of_val(other))?;
    let missing = other.len().saturating_sub(stack.len());
    stack.splice(..0, vec![Origins::new(); missing]);
    let mut pairs = stack.iter_mut().rev().zip(other.iter().rev());
    pairs.try_fold(missing > 0, |grew, (set, more)| Ok(unite(metadata, set, more)? | grew))
}
