//! The analyses behind `ekstazi analyze`: what couples tests to code and to each other, test smells, and the order in
//! which to integrate classes. None of it affects which tests run.

pub mod design;
pub mod integration;
