//! Holds the repository to the rules in `docs/design/architecture.md`.
//!
//! Each rule is a function from files to complaints. It is tested on a small sample that breaks it, and then on the
//! repository.

mod constructs;
mod imports;
mod layers;
mod links;
mod repository;
