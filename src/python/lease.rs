//! Gives each of an executor's workers a GPU of its own, by a lock file for each of the machine's GPUs.

use std::fs::File;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::backend::gpu::{self, Adapter};
use crate::{Device, Options, Sampler};

/// Where this process last ran, and so has a device open.
static LAST: AtomicUsize = AtomicUsize::new(0);

/// Points the options at a GPU that no other worker has, where there is a choice. The lease ends when the file is
/// dropped or its process dies. Workers that find none free share them.
pub fn lease(options: &mut Options, folder: &Path) -> Option<File> {
    if options.adapter.is_some() || options.device == Device::Cpu || options.sampler == Sampler::Nuts {
        return None;
    }
    let adapters = pollster::block_on(gpu::adapters());
    let best = adapters.first().filter(|best| options.device == Device::Gpu || !best.is_software())?;
    // One card may be listed under several graphics APIs.
    let is_peer = |adapter: &Adapter| (adapter.kind, &adapter.backend) == (best.kind, &best.backend);
    let mut peers: Vec<_> = (0..adapters.len()).filter(|&index| is_peer(&adapters[index])).collect();
    if peers.len() < 2 {
        return None;
    }
    let shared = peers[rand::random_range(0..peers.len())];
    peers.sort_by_key(|&index| index != LAST.load(Ordering::Relaxed));
    let free = peers.into_iter().find_map(|index| {
        let path = folder.join(format!("manychain-adapter-{index}.lock"));
        // Another user's file can be locked, but not written.
        let file = File::create_new(&path).or_else(|_| File::open(&path)).ok()?;
        file.try_lock().ok().map(|()| (index, file))
    });
    let (index, file) = free.map_or((shared, None), |(index, file)| (index, Some(file)));
    LAST.store(index, Ordering::Relaxed);
    options.adapter = Some(index.to_string());
    file
}
