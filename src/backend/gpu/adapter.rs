//! The adapters that this machine has, and the limits that matter to a kernel.

use super::{Matrices, kept, platform};
use crate::error::{Error, Result};

const MATRIX_FEATURES: wgpu::Features =
    wgpu::Features::SHADER_F16.union(wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX);

/// A GPU, or a program that stands in for one, as one graphics API sees it.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub name: String,
    /// The graphics API, such as `vulkan` or `metal`.
    pub backend: String,
    pub driver: String,
    pub kind: AdapterKind,
    pub limits: Limits,
    pub(super) handle: wgpu::Adapter,
}

/// From the fastest to the slowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AdapterKind {
    Discrete,
    Integrated,
    /// It runs shaders on the CPU, far more slowly than the CPU back end runs a model.
    Software,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Limits {
    /// The size of one storage buffer.
    pub binding_bytes: u64,
    /// The storage buffers that one kernel sees.
    pub storage_buffers: u32,
    pub workgroup_bytes: u32,
    pub workgroup_threads: u32,
    /// The workgroups in one dispatch.
    pub workgroups: u32,
    /// The cooperative matrices that kernels may use.
    pub matrices: Option<Matrices>,
}

/// Every adapter, the best first.
pub async fn adapters() -> Vec<Adapter> {
    if let Some(adapters) = kept::adapters() {
        return adapters;
    }
    let mut adapters: Vec<_> = platform::adapters().await.into_iter().map(Adapter::new).collect();
    adapters.sort_by_key(|adapter| adapter.kind);
    kept::keep_adapters(&adapters);
    adapters
}

/// The adapters that go by a name, the best first, or all of them. A name is an index in [`adapters`], or words from
/// the adapter's own name and its graphics API's. It is an error if there is none.
pub async fn adapters_named(name: Option<&str>) -> Result<Vec<Adapter>> {
    let all = adapters().await;
    if all.is_empty() {
        return Err(Error::device("no GPU was found").note(format!("manychain needs {} to use one", platform::NEEDED)));
    }
    let Some(name) = name else { return Ok(all) };
    let titles: Vec<_> = all.iter().map(|adapter| format!("{} ({})", adapter.name, adapter.backend)).collect();
    Ok(matching(&titles, name)?.into_iter().map(|index| all[index].clone()).collect())
}

fn matching(titles: &[String], name: &str) -> Result<Vec<usize>> {
    let words = name.to_lowercase();
    let matches = |&index: &usize| match name.trim().parse::<usize>() {
        // A larger number is part of a name, such as 4090.
        Ok(number) if number < 100 => number == index,
        _ => words.split_whitespace().all(|word| titles[index].to_lowercase().contains(word)),
    };
    let found: Vec<_> = (0..titles.len()).filter(matches).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let known: Vec<_> = titles.iter().enumerate().map(|(index, title)| format!("{index} is {title}")).collect();
    Err(Error::device(format!("there is no adapter `{name}`")).note(format!("adapter {}", known.join("; "))))
}

impl AdapterKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Discrete => "discrete",
            Self::Integrated => "integrated",
            Self::Software => "software",
        }
    }
}

impl Adapter {
    fn new(handle: wgpu::Adapter) -> Self {
        let (info, limits) = (handle.get_info(), handle.limits());
        let kind = match info.device_type {
            wgpu::DeviceType::DiscreteGpu => AdapterKind::Discrete,
            wgpu::DeviceType::Cpu => AdapterKind::Software,
            _ => AdapterKind::Integrated,
        };
        let limits = Limits {
            // Kernels count words in 32 signed bits, with room to spare.
            binding_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(1 << 30),
            storage_buffers: limits.max_storage_buffers_per_shader_stage,
            workgroup_bytes: limits.max_compute_workgroup_storage_size,
            workgroup_threads: limits.max_compute_invocations_per_workgroup.min(limits.max_compute_workgroup_size_x),
            workgroups: limits.max_compute_workgroups_per_dimension,
            matrices: matrices(&handle),
        };
        let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
        // Browsers keep the name to themselves.
        let name = if info.name.is_empty() { "WebGPU".to_owned() } else { info.name };
        Self { name, backend: info.backend.to_string(), driver, kind, limits, handle }
    }

    pub fn is_software(&self) -> bool {
        self.kind == AdapterKind::Software
    }
}

/// Kernels give each subgroup its own matrices, so they need subgroups of one known size.
fn matrices(handle: &wgpu::Adapter) -> Option<Matrices> {
    use wgpu::CooperativeScalarType::{F16, F32};
    let info = handle.get_info();
    let is_fixed = info.backend == wgpu::Backend::Vulkan && info.subgroup_min_size == info.subgroup_max_size;
    if !is_fixed || !handle.features().contains(MATRIX_FEATURES) {
        return None;
    }
    let kinds = handle
        .cooperative_matrix_properties()
        .into_iter()
        .filter(|kind| (kind.ab_type, kind.cr_type) == (F16, F32) && [kind.n_size, kind.k_size] == [kind.m_size; 2]);
    let matrices = Matrices { side: kinds.map(|kind| kind.m_size).max()?, subgroup_threads: info.subgroup_max_size };
    (matrices.tile().slices > 1).then_some(matrices)
}

impl Limits {
    /// What WebGPU promises of every adapter. Kernels that keep to it are the *portable form*.
    pub const WEB: Self = Self {
        binding_bytes: 128 << 20,
        storage_buffers: 8,
        workgroup_bytes: 16 << 10,
        workgroup_threads: 256,
        workgroups: 65_535,
        matrices: None,
    };

    pub(super) const LARGE_CARD: Self = Self {
        binding_bytes: 1 << 30,
        storage_buffers: 16,
        workgroup_bytes: 48 << 10,
        matrices: Some(Matrices { side: 16, subgroup_threads: 32 }),
        ..Self::WEB
    };

    /// The lower of each pair of limits.
    pub(super) fn within(self, other: Self) -> Self {
        Self {
            binding_bytes: self.binding_bytes.min(other.binding_bytes),
            storage_buffers: self.storage_buffers.min(other.storage_buffers),
            workgroup_bytes: self.workgroup_bytes.min(other.workgroup_bytes),
            workgroup_threads: self.workgroup_threads.min(other.workgroup_threads),
            workgroups: self.workgroups.min(other.workgroups),
            matrices: self.matrices.and(other.matrices),
        }
    }

    pub(super) fn binding_words(self) -> usize {
        (self.binding_bytes / 4) as usize
    }

    /// The request that makes wgpu hold a device to these limits, and to WebGPU's defaults for the others.
    pub(super) fn request(self, adapter: &Adapter) -> wgpu::DeviceDescriptor<'static> {
        let mut descriptor = wgpu::DeviceDescriptor {
            required_limits: self.sizes(adapter),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        if self.matrices.is_some() {
            descriptor.required_features = MATRIX_FEATURES;
            // SAFETY: only cooperative matrices are asked for. Their kernels load and store whole matrices, in bounds.
            descriptor.experimental_features = unsafe { wgpu::ExperimentalFeatures::enabled() };
        }
        descriptor
    }

    fn sizes(self, adapter: &Adapter) -> wgpu::Limits {
        let others = wgpu::Limits::defaults().or_worse_values_from(&adapter.handle.limits());
        wgpu::Limits {
            max_storage_buffer_binding_size: self.binding_bytes,
            max_storage_buffers_per_shader_stage: self.storage_buffers,
            max_compute_workgroup_storage_size: self.workgroup_bytes,
            max_compute_invocations_per_workgroup: self.workgroup_threads,
            max_compute_workgroups_per_dimension: self.workgroups,
            max_compute_workgroup_size_x: self.workgroup_threads,
            max_buffer_size: self.binding_bytes.max(others.max_buffer_size),
            ..others
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_adapter_goes_by_its_index_or_by_words_of_its_name() {
        let titles = ["GeForce RTX 4090 (vulkan)", "GeForce RTX 4090 (dx12)", "UHD Graphics 620 (vulkan)"];
        let found = |name| matching(&titles.map(str::to_owned), name);
        assert_eq!(found("2").unwrap(), [2]);
        assert_eq!(found("4090").unwrap(), [0, 1]);
        assert_eq!(found("geforce DX12").unwrap(), [1]);
        assert_eq!(found("4").unwrap_err().message, "there is no adapter `4`");
        assert!(found("radeon").is_err());
    }
}
