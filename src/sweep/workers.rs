//! Running many fits at once: several futures on a thread, and a thread on each core.

use std::cell::RefCell;
use std::future::poll_fn;
use std::task::Poll;

use super::pass::Event;
use crate::api::Result;

/// Whether a sweep may start threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Threads {
    Own,
    Callers,
}

/// Keeps up to `most` of the futures that `next` gives in progress, until it gives no more and all have ended.
pub async fn at_once<Job: Future<Output = ()>>(most: usize, mut next: impl FnMut() -> Option<Job>) {
    let mut jobs = Vec::with_capacity(most);
    poll_fn(|context| {
        jobs.retain_mut(|job: &mut std::pin::Pin<Box<Job>>| job.as_mut().poll(context).is_pending());
        while jobs.len() < most
            && let Some(mut job) = next().map(Box::pin)
        {
            if job.as_mut().poll(context).is_pending() {
                jobs.push(job);
            }
        }
        if jobs.is_empty() { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
}

async fn alone(work: impl AsyncFn(&dyn Fn(Event)), handle: &mut dyn FnMut(Event)) -> Result<()> {
    let handle = RefCell::new(handle);
    work(&|event| handle.borrow_mut()(event)).await;
    Ok(())
}

/// A browser has one thread.
#[cfg(target_family = "wasm")]
pub async fn run(_: usize, work: impl AsyncFn(&dyn Fn(Event)), handle: &mut dyn FnMut(Event)) -> Result<()> {
    alone(work, handle).await
}

/// Has each of some workers do the work, and handles their events on the calling thread.
///
/// Each has its own share of the cores. In one pool, a thread that waited for a part of its fit could take up a whole
/// other fit meanwhile, and a hard one would then hold the first up.
#[cfg(not(target_family = "wasm"))]
pub async fn run(
    workers: usize,
    work: impl AsyncFn(&dyn Fn(Event)) + Sync,
    handle: &mut dyn FnMut(Event),
) -> Result<()> {
    /// No less than the main thread's, since compiling for the CPU recurses through a program's nesting.
    const STACK_BYTES: usize = 16 << 20;

    if workers == 1 {
        return alone(work, handle).await;
    }
    let threads = rayon::current_num_threads().div_ceil(workers);
    let pool = |_| rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    let pools = (0..workers).map(pool).collect::<Result<Vec<_>, _>>();
    let pools = pools.map_err(|cause| crate::error::Error::device(format!("cannot start threads: {cause}")))?;
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::scope(|scope| {
        for (pool, sender) in pools.iter().zip(vec![sender; workers]) {
            let emit = move |event| {
                if !matches!(event, Event::Iteration) {
                    // Only a panic of the calling thread closes the channel.
                    sender.send(event).ok();
                }
            };
            let work = &work;
            scope.spawn(move || pool.install(|| pollster::block_on(work(&emit))));
        }
        receiver.into_iter().for_each(handle);
    });
    Ok(())
}
