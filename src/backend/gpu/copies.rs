//! Brings words of a buffer back to the host, with proof that they are this submission's.
//!
//! Metal reports a command buffer that it killed as finished. The kernels count their own work, but a copy cannot. So
//! each is followed by a *receipt*, a number that the host sends with the submission and must get back.

use std::future::poll_fn;
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Poll, Waker};

use super::device::{Device, Readback};
use crate::error::Result;

/// An iteration reads a few sizes over and over, and in a browser a new buffer costs a round trip.
const MOST_SPARES: usize = 8;

/// A buffer that the host can map, for some words and then a receipt.
#[derive(Debug)]
pub struct HostCopy {
    buffer: wgpu::Buffer,
    words: usize,
    receipt_source: wgpu::Buffer,
    receipt: u32,
}

/// The copies that are not in use, the latest last.
#[derive(Debug, Default)]
pub struct Spares(Mutex<Vec<HostCopy>>);

impl Spares {
    pub async fn take(&self, device: &Device, words: usize) -> Result<HostCopy> {
        if let Some(spare) = lock(&self.0).extract_if(.., |spare| spare.words == words).next() {
            return Ok(spare);
        }
        let buffer = device.buffer(words + 1, wgpu::BufferUsages::MAP_READ).await?;
        Ok(HostCopy { buffer, words, receipt_source: device.storage(1).await?, receipt: 0 })
    }

    pub fn put(&self, copies: Vec<HostCopy>) {
        let mut spares = lock(&self.0);
        spares.extend(copies);
        let excess = spares.len().saturating_sub(MOST_SPARES);
        spares.drain(..excess);
    }
}

impl HostCopy {
    /// Adds the copy to a submission.
    pub fn order(&mut self, device: &Device, encoder: &mut wgpu::CommandEncoder, wanted: &Readback<'_>) {
        let bytes = 4 * self.words as u64;
        self.receipt = self.receipt.wrapping_add(1);
        device.write(&self.receipt_source, 0, &[self.receipt]);
        encoder.copy_buffer_to_buffer(wanted.buffer, 4 * wanted.words.start as u64, &self.buffer, 0, bytes);
        encoder.copy_buffer_to_buffer(&self.receipt_source, 0, &self.buffer, bytes, 4);
    }

    /// Asks for the words now, and gives them once the submission has ended.
    pub fn read(&self, device: &Device) -> impl Future<Output = Result<Vec<u32>>> {
        let mapping = map(&self.buffer);
        async move {
            mapping.await.map_err(|error| device.error(error))?;
            let bytes = self.buffer.get_mapped_range(..).map_err(|error| device.error(error))?;
            let mut words: Vec<u32> = bytemuck::cast_slice(&bytes).to_vec();
            drop(bytes);
            self.buffer.unmap();
            if words.pop() == Some(self.receipt) { Ok(words) } else { Err(device.undone()) }
        }
    }
}

/// Starts to map a buffer for reading.
fn map(buffer: &wgpu::Buffer) -> impl Future<Output = Result<(), wgpu::BufferAsyncError>> + use<> {
    let slot = Arc::new(Mutex::new((None, Waker::noop().clone())));
    let sender = slot.clone();
    buffer.map_async(wgpu::MapMode::Read, .., move |result| {
        let (outcome, waker) = &mut *lock(&sender);
        *outcome = Some(result);
        waker.wake_by_ref();
    });
    poll_fn(move |context| {
        let (outcome, waker) = &mut *lock(&slot);
        waker.clone_from(context.waker());
        outcome.take().map_or(Poll::Pending, Poll::Ready)
    })
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics with the lock held")
}
