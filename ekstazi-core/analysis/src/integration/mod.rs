//! An order in which to integrate classes, so that the stubs for those not yet integrated cost least.
//!
//! The merging and the heuristics are those of Zhang, Keung, Xiao and Kabir, "Evaluating the effects of similar-class
//! combination on class integration test order generation" (Information and Software Technology, 2021).

mod breaking;
mod cycles;
mod exact;
mod network;
mod search;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde::Serialize;

use network::{Edge, Network};

/// Costs are whole numbers of this fraction, so that sums are exact.
const UNIT: f64 = 1e-8;

/// Classes and their dependences.
#[derive(Debug)]
pub struct Problem {
    names: Vec<String>,
    edges: Vec<(usize, usize, Coupling)>,
}

/// How one class depends on another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Coupling {
    /// The other's fields that it uses, and its uses of the other as the type of a field or a parameter.
    pub attributes: u32,
    /// The other's methods and constructors that it calls.
    pub methods: u32,
    /// Whether it extends the other, which is then never stubbed.
    pub is_superclass: bool,
}

/// How cycles are broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Exactly in a small component, and by local search from the best heuristic in a large one.
    Best,
    /// At the edge on most cycles, or at a cheaper set of edges that breaks as many.
    Ans,
    /// At the edge on most cycles.
    Nc,
    /// At the cheapest edge on a cycle.
    Scplx,
    /// At the edge with most cycles for its cost.
    Cwr,
}

/// Which classes are merged into one node before ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Merging {
    /// No classes.
    None,
    /// Those with identical dependence and equal couplings, which loses nothing.
    Symmetric,
    /// Those that depend on the same classes, and on which the same classes depend.
    Identical,
}

/// An integration order, and the stubs that it needs.
#[derive(Debug, Serialize)]
pub struct Solution {
    /// The classes, the first to be integrated first.
    pub order: Vec<String>,
    /// Each use of a class that comes later.
    pub stubs: Vec<Stub>,
    /// The sum of their costs.
    pub cost: f64,
    /// How many classes were left after merging.
    pub merged_classes: usize,
    /// How many components had too many cycles to list, so that a greedy search replaced the heuristic.
    pub unlisted_components: usize,
}

/// A stub of `to`, which `from` needs.
#[derive(Debug, Serialize)]
pub struct Stub {
    /// The class that needs it.
    pub from: String,
    /// The class that it stands for.
    pub to: String,
    /// From 0 to 1.
    pub cost: f64,
}

impl Problem {
    /// A class needs no mention in `names` if an edge has it. Edges between the same two classes add up.
    pub fn new<'n>(
        names: impl IntoIterator<Item = &'n str>,
        edges: impl IntoIterator<Item = (&'n str, &'n str, Coupling)>,
    ) -> Self {
        let (mut names, mut joined): (BTreeSet<&str>, BTreeMap<_, Coupling>) =
            (names.into_iter().collect(), BTreeMap::new());
        for (from, to, coupling) in edges {
            names.extend([from, to]);
            let sum = joined.entry((from, to)).or_default();
            sum.attributes = sum.attributes.saturating_add(coupling.attributes);
            sum.methods = sum.methods.saturating_add(coupling.methods);
            sum.is_superclass |= coupling.is_superclass;
        }
        let ids: BTreeMap<&str, usize> = names.iter().copied().zip(0..).collect();
        let edges = joined.into_iter().filter(|((from, to), _)| from != to);
        let edges = edges.map(|((from, to), coupling)| (ids[from], ids[to], coupling)).collect();
        Self { names: names.into_iter().map(Into::into).collect(), edges }
    }

    /// Orders the classes. The same problem always gets the same order.
    pub fn solve(&self, method: Method, merging: Merging) -> Solution {
        let costs = self.costs();
        let (groups, group_of) = self.groups(merging);
        let edges = self.edges.iter().zip(&costs).map(|(&(from, to, coupling), cost)| Edge {
            from: group_of[from],
            to: group_of[to],
            // Of two orders that cost the same, the one with fewer stubs is better.
            cost: (cost / UNIT).round() as u64 + 1,
            is_fixed: coupling.is_superclass,
        });
        let network = Network::new(groups.len(), edges);
        let solve = |(members, component): (Vec<usize>, Network)| {
            let (order, is_listed) = order(&component, method, network.edges.len());
            (Vec::from_iter(order.into_iter().flat_map(|node| &groups[members[node]]).copied()), is_listed)
        };
        let parts: Vec<(Vec<usize>, bool)> = network.components().into_par_iter().map(solve).collect();
        let order: Vec<usize> = parts.iter().flat_map(|(order, _)| order).copied().collect();
        let places = network::places(&order);
        let stubbed = self.edges.iter().zip(costs).filter(|((from, to, _), _)| places[*from] < places[*to]);
        let mut stubbed: Vec<_> = stubbed.map(|((from, to, _), cost)| (*from, *to, cost)).collect();
        stubbed.sort_by_key(|(from, to, _)| (places[*from], places[*to]));
        let name = |class: usize| self.names[class].clone();
        Solution {
            order: order.into_iter().map(name).collect(),
            cost: stubbed.iter().fold(0.0, |sum, stub| sum + stub.2),
            stubs: stubbed.into_iter().map(|(from, to, cost)| Stub { from: name(from), to: name(to), cost }).collect(),
            merged_classes: groups.len(),
            unlisted_components: parts.iter().filter(|(_, is_listed)| !is_listed).count(),
        }
    }

    /// Each coupling is scaled by the largest of its kind.
    fn costs(&self) -> Vec<f64> {
        let scaled = |of: fn(&Coupling) -> u32| {
            let most = self.edges.iter().map(|edge| of(&edge.2)).max().unwrap_or(0).max(1);
            self.edges.iter().map(move |edge| f64::from(of(&edge.2)) / f64::from(most))
        };
        scaled(|it| it.attributes)
            .zip(scaled(|it| it.methods))
            .map(|(a, m)| (0.5 * a * a + 0.5 * m * m).sqrt())
            .collect()
    }

    /// The classes of each group, and the group of each class.
    fn groups(&self, merging: Merging) -> (Vec<Vec<usize>>, Vec<usize>) {
        let mut neighbours = vec![Vec::new(); self.names.len()];
        for &(from, to, coupling) in &self.edges {
            let bare = Coupling { is_superclass: coupling.is_superclass, ..Coupling::default() };
            let coupling = if merging == Merging::Symmetric { coupling } else { bare };
            neighbours[from].push((true, to, coupling));
            neighbours[to].push((false, from, coupling));
        }
        let (mut groups, mut known) = (Vec::<Vec<usize>>::new(), BTreeMap::new());
        let group_of = neighbours.into_iter().enumerate().map(|(class, mut neighbours)| {
            neighbours.sort_unstable();
            let group = *known.entry((neighbours, (merging == Merging::None).then_some(class))).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(class);
            group
        });
        let group_of = group_of.collect();
        (groups, group_of)
    }
}

/// Orders one strongly connected component, and tells whether that went without the fallback.
fn order(component: &Network, method: Method, all_edges: usize) -> (Vec<usize>, bool) {
    if component.size == 1 || (method == Method::Best && component.size <= exact::LARGEST) {
        return (exact::order(component), true);
    }
    let cycles = cycles::list(component);
    let heuristics =
        if method == Method::Best { &[Method::Ans, Method::Cwr, Method::Scplx, Method::Nc][..] } else { &[method] };
    let broken = cycles.iter().flat_map(|cycles| heuristics.iter().map(|it| breaking::order(component, cycles, *it)));
    let greedy = (cycles.is_none() || method == Method::Best).then(|| search::greedy(component));
    let start = broken.chain(greedy).min_by_key(|order| component.cost(order)).unwrap_or_default();
    let order = if method == Method::Best { search::improve(component, start, all_edges) } else { start };
    (order, cycles.is_some())
}
