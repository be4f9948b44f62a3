//! Orders the units so that a failure is likely to show as early as possible.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

/// The limit on the greedy search's work, in changes examined. The search fills the order from the front, which matters
/// most.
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
    /// It runs regardless of changes, as under `always-run`.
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
    /// Its changed dependencies, without duplicates. The ids are small numbers that all candidates share.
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

/// A unit's score: the changes that it would newly cover, per millisecond. The unit with the highest score runs next.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Score {
    gain: usize,
    ms: u64,
    dependencies: usize,
    unit: usize,
    queue: usize,
}

impl Ord for Score {
    fn cmp(&self, other: &Self) -> Ordering {
        let worth = |score: &Self, against: &Self| score.gain as u128 * u128::from(against.ms);
        let tie = || (other.dependencies, other.unit).cmp(&(self.dependencies, self.unit));
        worth(self, other).cmp(&worth(other, self)).then_with(tie)
    }
}

impl PartialOrd for Score {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A lazy greedy search for the units that cover the most changes soonest. Once all changes are covered, a new round
/// starts. Within a round a unit's gain can only fall, so a score that is still correct at the top of the heap is the
/// best.
struct Search<'a> {
    candidates: &'a [Candidate],
    /// Each queue has units with the same changes, the best unit last. Only that unit needs a score.
    queues: Vec<Vec<usize>>,
    /// For each change, how many waiting units cover it.
    waiting: Vec<u32>,
    /// For each change, the last round that covered it.
    covered_in: Vec<u32>,
    round: u32,
    /// `open` counts the changes that some waiting unit covers, and `uncovered` those of them that this round has not
    /// covered yet.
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
            for &change in &candidates[unit].changes {
                waiting[change as usize] += 1;
            }
        }
        let open = waiting.iter().filter(|count| **count > 0).count();
        let (queues, covered_in) = (queues.into_values().collect(), vec![0; changes]);
        Self { candidates, queues, waiting, covered_in, round: 1, open, uncovered: open }
    }

    /// Returns the order. The changes that the units in `earlier` cover count as covered in the first round.
    fn run(mut self, earlier: &[usize]) -> Vec<usize> {
        for &unit in earlier {
            self.cover(unit);
        }
        let mut scores: BinaryHeap<Score> = (0..self.queues.len()).filter_map(|queue| self.full_score(queue)).collect();
        let (mut lowered, mut spent, mut order, mut effort) = (BinaryHeap::new(), Vec::new(), Vec::new(), 0);
        while effort < EFFORT {
            if self.uncovered == 0 {
                (self.round, self.uncovered) = (self.round + 1, self.open);
                let queues = lowered.drain().map(|score: Score| score.queue).chain(spent.drain(..));
                scores.extend(queues.filter_map(|queue| self.full_score(queue)));
            }
            let Some(score) = (if lowered.peek() > scores.peek() { lowered.pop() } else { scores.pop() }) else {
                break;
            };
            let changes = &self.candidates[score.unit].changes;
            let gain = changes.iter().filter(|&&change| self.covered_in[change as usize] != self.round).count();
            // The heap operations cost about as much as examining 40 changes.
            effort += changes.len() + 40;
            if gain == score.gain {
                order.extend(self.queues[score.queue].pop());
                self.cover(score.unit);
                self.retire(score.unit);
            }
            if gain == score.gain || gain == 0 {
                spent.push(score.queue)
            } else {
                lowered.push(Score { gain, ..score })
            }
        }
        let mut rest: Vec<Score> = self.queues.iter().flatten().map(|&unit| self.score(unit, 0)).collect();
        rest.sort_unstable_by(|left, right| right.cmp(left));
        order.extend(rest.iter().map(|score| score.unit));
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

    /// The score of a queue's best unit when nothing is covered.
    fn full_score(&self, queue: usize) -> Option<Score> {
        self.queues[queue].last().map(|&unit| self.score(unit, queue))
    }

    fn score(&self, unit: usize, queue: usize) -> Score {
        let Candidate { ms, dependencies, changes, .. } = &self.candidates[unit];
        Score { gain: changes.len(), ms: (*ms).max(1), dependencies: *dependencies, unit, queue }
    }
}
