//! Keeps the drivers loaded and the devices open from one fit to the next, in a process that asks for that.

use std::sync::{Mutex, PoisonError};

use super::{Adapter, Device, Options};

static KEPT: Mutex<Option<Kept>> = Mutex::new(None);

#[derive(Default)]
struct Kept {
    process: u32,
    adapters: Option<Vec<Adapter>>,
    /// The last that was opened on each adapter.
    devices: Vec<Device>,
}

/// From now on, a GPU that a fit opens stays open, so that later fits skip the driver's start-up and the self-test.
pub fn keep_gpus_open() {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default();
}

fn with_kept<T>(act: impl FnOnce(&mut Kept) -> Option<T>) -> Option<T> {
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = kept.as_mut()?;
    if kept.process != std::process::id() {
        // A forked process can neither use nor close its parent's devices.
        std::mem::forget(std::mem::replace(kept, Kept { process: std::process::id(), ..Kept::default() }));
    }
    act(kept)
}

pub(super) fn adapters() -> Option<Vec<Adapter>> {
    with_kept(|kept| kept.adapters.clone())
}

pub(super) fn keep_adapters(adapters: &[Adapter]) {
    with_kept(|kept| kept.adapters.replace(adapters.to_vec()));
}

/// One that was opened in the same way, and that no fit is using.
pub(super) fn device(adapter: &Adapter, options: &Options) -> Option<Device> {
    let suits = |device: &&Device| device.adapter().handle == adapter.handle && device.can_serve(options);
    with_kept(|kept| kept.devices.iter().find(suits).cloned())
}

pub(super) fn keep_device(device: &Device) {
    with_kept(|kept| {
        kept.devices.retain(|earlier| earlier.adapter().handle != device.adapter().handle);
        kept.devices.push(device.clone());
        Some(())
    });
}
