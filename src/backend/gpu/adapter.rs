//! The adapters that this machine has, and the limits that matter to a kernel.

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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The size of one storage buffer.
    pub binding_bytes: u64,
    /// The storage buffers that one kernel sees.
    pub storage_buffers: u32,
    pub workgroup_bytes: u32,
    pub workgroup_threads: u32,
    /// The workgroups in one dispatch.
    pub workgroups: u32,
}

/// Every adapter, the best first.
pub async fn adapters() -> Vec<Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let handles = wgpu::Instance::new(descriptor.with_env()).enumerate_adapters(wgpu::Backends::all()).await;
    let mut adapters: Vec<_> = handles.into_iter().map(Adapter::new).collect();
    adapters.sort_by_key(|adapter| adapter.kind);
    adapters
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
        };
        let driver = format!("{} {}", info.driver, info.driver_info).trim().to_owned();
        Self { name: info.name, backend: info.backend.to_string(), driver, kind, limits, handle }
    }

    pub fn is_software(&self) -> bool {
        self.kind == AdapterKind::Software
    }
}

impl Limits {
    /// What WebGPU promises of every adapter.
    pub const WEB: Self = Self {
        binding_bytes: 128 << 20,
        storage_buffers: 8,
        workgroup_bytes: 16 << 10,
        workgroup_threads: 256,
        workgroups: 65_535,
    };

    pub(super) const LARGE_CARD: Self =
        Self { binding_bytes: 1 << 30, storage_buffers: 16, workgroup_bytes: 48 << 10, ..Self::WEB };

    /// The lower of each pair of limits.
    pub(super) fn within(self, other: Self) -> Self {
        Self {
            binding_bytes: self.binding_bytes.min(other.binding_bytes),
            storage_buffers: self.storage_buffers.min(other.storage_buffers),
            workgroup_bytes: self.workgroup_bytes.min(other.workgroup_bytes),
            workgroup_threads: self.workgroup_threads.min(other.workgroup_threads),
            workgroups: self.workgroups.min(other.workgroups),
        }
    }

    pub(super) fn binding_words(self) -> usize {
        (self.binding_bytes / 4) as usize
    }

    /// The request that makes wgpu hold a device to these limits.
    pub(super) fn request(self, adapter: &Adapter) -> wgpu::Limits {
        wgpu::Limits {
            max_storage_buffer_binding_size: self.binding_bytes,
            max_storage_buffers_per_shader_stage: self.storage_buffers,
            max_compute_workgroup_storage_size: self.workgroup_bytes,
            max_compute_invocations_per_workgroup: self.workgroup_threads,
            max_compute_workgroups_per_dimension: self.workgroups,
            ..adapter.handle.limits()
        }
    }
}
