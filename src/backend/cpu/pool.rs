//! Working storage for each thread, made when it is first needed.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::error::Result;

/// The bytes that all threads' storage should fit in. Past it, threads take turns.
const BUDGET: usize = 4 << 30;

pub(super) struct Pool<T> {
    slots: Vec<Mutex<Option<T>>>,
}

impl<T: Send> Pool<T> {
    pub fn new(bytes_each: usize) -> Self {
        let count = (BUDGET / bytes_each.max(1)).clamp(1, rayon::current_num_threads());
        Self { slots: (0..count).map(|_| Mutex::new(None)).collect() }
    }

    /// Does jobs on all cores. Gives their results in order, or the error of the first that has one.
    pub fn map<Job: Send, Done: Send>(
        &self,
        jobs: impl IndexedParallelIterator<Item = Job>,
        make: impl Fn() -> Result<T> + Sync,
        work: impl Fn(&mut T, Job) -> Result<Done> + Sync,
    ) -> Result<Vec<Done>> {
        let run = |job| {
            let slot = &self.slots[rayon::current_thread_index().unwrap_or(0) % self.slots.len()];
            let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
            match &mut *slot {
                Some(storage) => work(storage, job),
                None => work(slot.insert(make()?), job),
            }
        };
        jobs.map(run).collect::<Vec<_>>().into_iter().collect()
    }
}
