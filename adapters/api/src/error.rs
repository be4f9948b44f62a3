//! The error type of the adapters' traits.

/// An adapter's own error. Its text says what happened and what to do.
pub type AdapterError = Box<dyn std::error::Error + Send + Sync>;
