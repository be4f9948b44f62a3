//! Picks doctests. rustdoc splits its filters at spaces, so no filter can be a whole name.

use std::collections::BTreeSet;

use super::listing::Doctest;

/// The harness's arguments, and the units that they pick. Those include the wanted ones.
pub fn picking(all: &[Doctest], is_wanted: impl Fn(&str) -> bool) -> (Vec<String>, BTreeSet<String>) {
    let word = |doctest: &Doctest| {
        let text = if doctest.item.is_empty() { &doctest.file } else { &doctest.item };
        text.split_whitespace()
            .filter(|it| !it.starts_with(['-', '@']))
            .max_by_key(|it| it.len())
            .unwrap_or("(line")
            .to_owned()
    };
    // The line may have moved, so a word that could be a part of its number matches too.
    let matches = |doctest: &Doctest, word: &String| {
        format!("{} (line", doctest.without_line()).contains(word)
            || word.chars().all(|it| it.is_ascii_digit() || it == ')')
    };
    let (wanted, others): (Vec<_>, Vec<_>) = all.iter().partition(|doctest| is_wanted(&doctest.unit()));
    let filters = BTreeSet::from_iter(wanted.iter().map(|doctest| word(doctest)));
    let mut extra = Vec::from_iter(others.iter().filter(|it| filters.iter().any(|word| matches(it, word))));
    let skips = extra.iter().map(|it| word(it)).filter(|word| !wanted.iter().any(|it| matches(it, word)));
    let skips = BTreeSet::from_iter(skips);
    extra.retain(|it| !skips.iter().any(|word| matches(it, word)));
    let picked = wanted.iter().chain(extra).map(|doctest| doctest.unit()).collect();
    let words = filters.into_iter().chain(skips.into_iter().map(|word| format!("--skip={word}")));
    (words.filter(|_| !others.is_empty()).collect(), picked)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_longer_name_is_skipped_and_a_shorter_one_runs_too() {
        let all = ["a.rs - (line 1)", "a.rs - sum (line 2)", "a.rs - sum_up (line 3)", "b.rs - sum (line 4)"];
        let all = all.map(|name| Doctest::named(name).unwrap());
        let pick = |wanted: &str| {
            let (words, picked) = picking(&all, |unit| unit.ends_with(wanted));
            (words.join(" "), picked.len())
        };
        assert_eq!(pick("a.rs - sum"), ("sum --skip=sum_up".into(), 2));
        assert_eq!(pick("sum_up"), ("sum_up".into(), 1));
        assert_eq!(pick("a.rs"), ("a.rs --skip=sum --skip=sum_up".into(), 1));
        assert_eq!(pick(""), (String::new(), 4));
    }
}
