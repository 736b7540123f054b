//! Where a store's files go: a folder, or one string of bytes.

use std::path::{Path, PathBuf};
use std::{fs, io};

use zarrs::storage::store::MemoryStore;
use zarrs::storage::{
    Bytes, ListableStorageTraits, OffsetBytesIterator, ReadableStorageTraits, StorageError, StoreKey, StorePrefix,
    WritableStorageTraits,
};

/// A new folder that is only added to. The store of zarrs waits for the disk after each file, which takes many times
/// as long as a small fit.
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// Whether its file system takes `sigma` and `Sigma` for one name, as those of macOS and Windows do.
    pub fn folds_case(&self) -> io::Result<bool> {
        fs::create_dir(self.0.join("case"))?;
        let folds = self.0.join("CASE").exists();
        fs::remove_dir(self.0.join("case")).map(|()| folds)
    }
}

fn only_added_to() -> Result<(), StorageError> {
    Err(StorageError::Unsupported("each file is written once".to_owned()))
}

impl WritableStorageTraits for Folder {
    fn set(&self, key: &StoreKey, value: Bytes) -> Result<(), StorageError> {
        let path = self.0.join(key.as_str());
        // A group's or an array's first file is written before any other, and before those of its children.
        if let Some(parent) = path.parent().filter(|parent| !parent.is_dir() && path.ends_with(super::METADATA)) {
            fs::create_dir(parent)?;
        }
        Ok(io::Write::write_all(&mut fs::File::create_new(path)?, &value)?)
    }

    fn set_partial_many(&self, _: &StoreKey, _: OffsetBytesIterator<'_>) -> Result<(), StorageError> {
        only_added_to()
    }

    fn erase(&self, _: &StoreKey) -> Result<(), StorageError> {
        only_added_to()
    }

    fn erase_prefix(&self, _: &StorePrefix) -> Result<(), StorageError> {
        only_added_to()
    }

    fn supports_set_partial(&self) -> bool {
        false
    }
}

/// Each file's name and then its contents, each after its length as a little-endian `u64`.
pub fn pack(memory: &MemoryStore) -> Result<Vec<u8>, StorageError> {
    let mut packed = Vec::new();
    for key in memory.list()? {
        for part in [key.as_str().as_bytes(), &memory.get(&key)?.unwrap_or_default()] {
            packed.extend_from_slice(&(part.len() as u64).to_le_bytes());
            packed.extend_from_slice(part);
        }
        memory.erase(&key)?;
    }
    Ok(packed)
}

pub fn unpack(mut packed: &[u8]) -> Option<MemoryStore> {
    let memory = MemoryStore::new();
    while !packed.is_empty() {
        let mut part = || {
            let length = u64::from_le_bytes(packed.split_off(..8)?.try_into().ok()?);
            packed.split_off(..usize::try_from(length).ok()?)
        };
        let key = StoreKey::new(str::from_utf8(part()?).ok()?).ok()?;
        memory.set(&key, Bytes::copy_from_slice(part()?)).ok()?;
    }
    Some(memory)
}
