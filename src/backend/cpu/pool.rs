//! Working storage for each job that is running, made when it is first needed.

use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::error::Result;

/// The bytes that all the storage should fit in. Past it, jobs take turns.
const BUDGET: u64 = 4 << 30;

pub(super) struct Pool<T> {
    idle: Mutex<Vec<T>>,
    most: usize,
}

impl<T: Send> Pool<T> {
    pub fn new(bytes_each: usize) -> Self {
        Self { idle: Mutex::default(), most: (BUDGET / bytes_each.max(1) as u64).clamp(1, 1 << 20) as usize }
    }

    /// Does jobs on all cores. Gives their results in order, or the error of the first that has one.
    pub fn map<Job: Send, Done: Send>(
        &self,
        jobs: impl IndexedParallelIterator<Item = Job>,
        make: impl Fn() -> Result<T> + Sync,
        work: impl Fn(&mut T, Job) -> Result<Done> + Sync,
    ) -> Result<Vec<Done>> {
        // No lock is held while a job runs, since its thread may take up another job while it waits for helpers.
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let run = |job| {
            let found = idle().pop();
            let mut storage = found.map_or_else(&make, Ok)?;
            let done = work(&mut storage, job);
            idle().push(storage);
            done
        };
        let in_turn = jobs.len().div_ceil(self.most);
        jobs.with_min_len(in_turn).map(run).collect::<Vec<_>>().into_iter().collect()
    }
}
