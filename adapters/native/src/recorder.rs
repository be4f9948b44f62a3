//! What the shared hooks need from a recorder.

/// Takes the events of the shared hooks. Any thread may call it at any time, even before `main`.
pub trait Recorder {
    /// Runs `work` with the hooks switched off for this thread, and restores `errno` afterwards.
    ///
    /// It does not run `work` if the process is not being recorded, or if the hooks are already switched off.
    fn quietly(work: impl FnOnce());

    /// Reports that the calling thread used an input. It is only called inside [`Recorder::quietly`].
    ///
    /// [`crate::format`] says what `details` and `text` hold for each `kind`.
    fn report(kind: u32, details: [u64; 2], text: &[u8]);

    /// Sets which of this thread's system calls the witness leaves to the hooks, and gives the earlier setting. Both are
    /// [`explained`](crate::witness::explained) bits.
    fn explain(sorts: u8) -> u8;
}
