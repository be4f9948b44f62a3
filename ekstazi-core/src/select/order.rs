//! The order in which a failure is likely to show soonest.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

/// How many changes the greedy search may look at. It spends them on the front of the order, which is what matters.
const EFFORT: usize = 20_000_000;

/// The groups of the order, from first to last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// It failed last time.
    Failed,
    /// It is new, or its own code was edited.
    Edited,
    /// It used something that has changed.
    Covering,
    /// What it uses is not known, so it may cover a change.
    Unknown,
    /// It runs whatever has changed.
    Routine,
    /// Nothing affects it.
    Unaffected,
}

/// What the order needs to know of a unit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// Its group.
    pub urgency: Urgency,
    /// How long it is expected to take, or 0.
    pub ms: u64,
    /// How many things it depends on.
    pub dependencies: usize,
    /// The changed things among them, each once, by small numbers that all candidates share.
    pub changes: Vec<u32>,
}

/// The positions of the candidates, in the order in which they should run. Equals keep their order.
pub fn order(candidates: &[Candidate]) -> Vec<usize> {
    let mut sorted: Vec<usize> = (0..candidates.len()).collect();
    sorted.sort_by_key(|&index| match &candidates[index] {
        Candidate { urgency: Urgency::Unaffected, .. } => (Urgency::Unaffected, 0, 0),
        unit => (unit.urgency, unit.ms.max(1), unit.dependencies),
    });
    let start = sorted.partition_point(|&index| candidates[index].urgency < Urgency::Covering);
    let end = sorted.partition_point(|&index| candidates[index].urgency <= Urgency::Covering);
    let greedy = Search::new(candidates, &sorted[start..end]).run(&sorted[..start]);
    sorted[start..end].copy_from_slice(&greedy);
    sorted
}

/// A unit with the changes that it would newly cover. The greatest runs next.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bid {
    gain: usize,
    ms: u64,
    dependencies: usize,
    unit: usize,
    queue: usize,
}

impl Ord for Bid {
    fn cmp(&self, other: &Self) -> Ordering {
        let worth = |bid: &Self, against: &Self| bid.gain as u128 * u128::from(against.ms);
        let tie = || (other.dependencies, other.unit).cmp(&(self.dependencies, self.unit));
        worth(self, other).cmp(&worth(other, self)).then_with(tie)
    }
}

impl PartialOrd for Bid {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A lazy greedy search. Within a round a unit's gain only falls, so a bid that is still true when it reaches the top
/// is the best.
struct Search<'a> {
    candidates: &'a [Candidate],
    /// Units with the same changes, the best one last. Only that one needs a bid.
    queues: Vec<Vec<usize>>,
    /// For each change, how many waiting units cover it.
    waiting: Vec<u32>,
    /// For each change, the last round that covered it.
    covered_in: Vec<u32>,
    round: u32,
    /// How many changes a waiting unit covers, and how many of those this round has not.
    open: usize,
    uncovered: usize,
}

impl<'a> Search<'a> {
    /// `units` come sorted by time and then by dependencies.
    fn new(candidates: &'a [Candidate], units: &[usize]) -> Self {
        let changes = candidates.iter().flat_map(|unit| &unit.changes).max().map_or(0, |last| *last as usize + 1);
        let mut waiting = vec![0; changes];
        let mut queues: FxHashMap<&[u32], Vec<usize>> = FxHashMap::default();
        for &unit in units.iter().rev() {
            queues.entry(&candidates[unit].changes).or_default().push(unit);
            candidates[unit].changes.iter().for_each(|&change| waiting[change as usize] += 1);
        }
        let open = waiting.iter().filter(|count| **count > 0).count();
        let (queues, covered_in) = (queues.into_values().collect(), vec![0; changes]);
        Self { candidates, queues, waiting, covered_in, round: 1, open, uncovered: open }
    }

    /// What the units in `earlier` cover counts for the first round.
    fn run(mut self, earlier: &[usize]) -> Vec<usize> {
        earlier.iter().for_each(|&unit| self.cover(unit));
        let mut bids: BinaryHeap<Bid> = (0..self.queues.len()).filter_map(|queue| self.full_bid(queue)).collect();
        let (mut lowered, mut spent, mut order, mut effort) = (BinaryHeap::new(), Vec::new(), Vec::new(), 0);
        while effort < EFFORT {
            if self.uncovered == 0 {
                (self.round, self.uncovered) = (self.round + 1, self.open);
                let queues = lowered.drain().map(|bid: Bid| bid.queue).chain(spent.drain(..));
                bids.extend(queues.filter_map(|queue| self.full_bid(queue)));
            }
            let Some(bid) = (if lowered.peek() > bids.peek() { lowered.pop() } else { bids.pop() }) else { break };
            let changes = &self.candidates[bid.unit].changes;
            let gain = changes.iter().filter(|&&change| self.covered_in[change as usize] != self.round).count();
            // A step through the heaps costs about as much as this many looks.
            effort += changes.len() + 40;
            if gain == bid.gain {
                order.extend(self.queues[bid.queue].pop());
                self.cover(bid.unit);
                self.retire(bid.unit);
            }
            if gain == bid.gain || gain == 0 { spent.push(bid.queue) } else { lowered.push(Bid { gain, ..bid }) }
        }
        let mut rest: Vec<Bid> = self.queues.iter().flatten().map(|&unit| self.bid(unit, 0)).collect();
        rest.sort_unstable_by(|left, right| right.cmp(left));
        order.extend(rest.iter().map(|bid| bid.unit));
        order
    }

    fn cover(&mut self, unit: usize) {
        for &change in &self.candidates[unit].changes {
            let is_new = std::mem::replace(&mut self.covered_in[change as usize], self.round) != self.round;
            self.uncovered -= usize::from(is_new && self.waiting[change as usize] > 0);
        }
    }

    fn retire(&mut self, unit: usize) {
        for &change in &self.candidates[unit].changes {
            self.waiting[change as usize] -= 1;
            self.open -= usize::from(self.waiting[change as usize] == 0);
        }
    }

    /// The bid of a queue's best unit when nothing is covered.
    fn full_bid(&self, queue: usize) -> Option<Bid> {
        self.queues[queue].last().map(|&unit| self.bid(unit, queue))
    }

    fn bid(&self, unit: usize, queue: usize) -> Bid {
        let Candidate { ms, dependencies, changes, .. } = &self.candidates[unit];
        Bid { gain: changes.len(), ms: (*ms).max(1), dependencies: *dependencies, unit, queue }
    }
}
