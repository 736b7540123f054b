//! An open device: its buffers, pipelines and submissions, with every failure as an error value.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::adapter::{Adapter, Limits, adapters_named};
use super::copies::Spares;
use super::{Tile, kept, platform};
use crate::error::{Error, Result};

/// How to open a device. All but the first two fields are for tests and benchmarks.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// The name of the adapter to open, as [`adapters_named`] reads it.
    pub adapter: Option<String>,
    /// Limits to keep to where they are lower than the adapter's.
    pub limits: Option<Limits>,
    /// The largest buffer that there is memory for.
    pub memory_bytes: Option<u64>,
    /// The shape of a workgroup, in place of the one that suits the model.
    pub tile: Option<Tile>,
    /// With that tile, the workgroups that share each chain's rows, and whether to use cooperative matrices.
    pub bands: Option<u32>,
    pub on_matrices: bool,
    /// How many workgroups times leapfrog steps go in one submission, in place of as many as take 100 ms.
    pub submission_steps: Option<u32>,
    /// A fault that the device meets after so many submissions, each time that it is opened.
    pub fault: Option<(u64, Fault)>,
}

/// A way in which real devices fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The driver resets the device.
    Lost,
    /// A submission is reported as finished and its kernels did not run, as on Metal when its watchdog fires.
    DroppedWork,
    /// Nor did its copies to the host, as on Metal from then on.
    DroppedSubmission,
    /// wgpu refuses a command.
    Invalid,
}

/// A device that has passed its self-test. Clones share it.
#[derive(Clone, Debug)]
pub struct Device(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    adapter: Adapter,
    limits: Limits,
    options: Options,
    handle: wgpu::Device,
    queue: wgpu::Queue,
    /// The first thing that went wrong. Nothing that the device gives after it is believed.
    failure: Arc<OnceLock<String>>,
    submissions: AtomicU64,
    fault: OnceLock<(u64, Fault)>,
    spare_copies: Spares,
}

impl Drop for Shared {
    fn drop(&mut self) {
        platform::release(&self.handle);
    }
}

/// Something that wgpu made, and what went wrong with it, which a browser tells only later.
type Attempt<T> = (T, Pin<Box<dyn Future<Output = Option<wgpu::Error>> + Send>>);
type Compiled = (wgpu::ShaderModule, wgpu::ComputePipeline);

/// How a kernel uses the buffer at one binding.
#[derive(Clone, Copy, Debug)]
pub(super) enum Binding {
    /// A uniform, at an offset that each dispatch gives.
    Uniform {
        bytes: u64,
    },
    Read,
    Write,
}

/// Words of a buffer that the host wants.
pub(super) struct Readback<'a> {
    pub buffer: &'a wgpu::Buffer,
    pub words: std::ops::Range<usize>,
}

/// One run of a kernel.
pub(super) struct Dispatch<'a> {
    pub pipeline: &'a wgpu::ComputePipeline,
    pub bindings: &'a wgpu::BindGroup,
    pub uniform_offset: Option<u32>,
    pub workgroups: u32,
}

impl Device {
    /// Opens the best adapter that passes the self-test.
    pub async fn open(options: &Options) -> Result<Self> {
        let mut first_error = None;
        for adapter in &adapters_named(options.adapter.as_deref()).await? {
            match Self::on(adapter, options).await {
                Ok(device) => return Ok(device),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.expect("there is an adapter, or else an error"))
    }

    /// Opens one adapter, and runs the self-test on it.
    pub async fn on(adapter: &Adapter, options: &Options) -> Result<Self> {
        if let Some(device) = kept::device(adapter, options) {
            return Ok(device);
        }
        let limits = options.limits.map_or(adapter.limits, |limits| limits.within(adapter.limits));
        let descriptor = limits.request(adapter);
        let (handle, queue) = (platform::unspent(&adapter.handle).await.request_device(&descriptor).await)
            .map_err(|error| Error::device(format!("{} cannot be opened: {error}", adapter.name)))?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        handle.on_uncaptured_error(Arc::new(move |error| drop(on_error.set(error.to_string()))));
        handle.set_device_lost_callback(move |_, why| drop(on_loss.set(format!("the device was lost. {why}"))));
        let device = Self(Arc::new(Shared {
            adapter: adapter.clone(),
            limits,
            options: options.clone(),
            handle,
            queue,
            failure,
            submissions: AtomicU64::new(0),
            fault: options.fault.map_or_else(OnceLock::new, OnceLock::from),
            spare_copies: Spares::default(),
        }));
        super::self_test::run(&device).await?;
        kept::keep_device(&device);
        Ok(device)
    }

    /// Whether it is sound, has no other holder, and is as these options would open it.
    pub(super) fn can_serve(&self, options: &Options) -> bool {
        let alike = Options { adapter: self.0.options.adapter.clone(), ..options.clone() } == self.0.options;
        alike && Arc::strong_count(&self.0) == 1 && self.check().is_ok()
    }

    pub fn adapter(&self) -> &Adapter {
        &self.0.adapter
    }

    /// The limits that kernels keep to.
    pub fn limits(&self) -> Limits {
        self.0.limits
    }

    /// The memory that wgpu holds for the device, where its graphics API tells.
    pub fn reserved_bytes(&self) -> Option<u64> {
        self.0.handle.generate_allocator_report().map(|report| report.total_reserved_bytes)
    }

    /// How many submissions have been made.
    pub fn submissions(&self) -> u64 {
        self.0.submissions.load(Ordering::Relaxed)
    }

    /// Makes the device fail, once `after` more submissions have run. A device takes one fault.
    pub fn inject(&self, fault: Fault, after: u64) {
        self.0.fault.get_or_init(|| (self.submissions() + after, fault));
    }

    /// Runs `main` of a WGSL kernel once, and gives what its buffers then hold.
    ///
    /// The buffers are bound in order in group 0, each as `var<storage, read_write>`. The kernel may call the
    /// functions of the shader library.
    pub async fn compute(&self, source: &str, buffers: &[&[u32]], workgroups: u32) -> Result<Vec<Vec<u32>>> {
        let bindings = vec![Binding::Write; buffers.len()];
        let layout = self.layout(&bindings);
        let pipeline = self.pipeline(&super::library::link(source), &layout).await?;
        let mut handles = Vec::new();
        for words in buffers {
            handles.push(self.storage_with(words).await?);
        }
        let group = self.bind(&layout, &bindings, &handles.iter().collect::<Vec<_>>());
        let dispatch = Dispatch { pipeline: &pipeline, bindings: &group, uniform_offset: None, workgroups };
        let wanted: Vec<_> =
            handles.iter().zip(buffers).map(|(buffer, words)| Readback { buffer, words: 0..words.len() }).collect();
        self.submit(&[dispatch], &wanted).await
    }

    /// What it was opened with.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// An error that names the device.
    pub(super) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::device(format!("{}: {}", self.0.adapter.name, cause.to_string().trim()))
    }

    pub(super) fn undone(&self) -> Error {
        self.error("the device left some work undone, perhaps because the system interrupted it")
    }

    fn check(&self) -> Result<()> {
        self.0.failure.get().map_or(Ok(()), |cause| Err(self.error(cause)))
    }

    /// Makes something now, and catches what goes wrong with it, so that the device stays usable.
    fn attempt<T>(&self, make: impl FnOnce(&wgpu::Device) -> T) -> Attempt<T> {
        use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
        let [outer, middle, inner] =
            [Validation, Internal, OutOfMemory].map(|kind| self.0.handle.push_error_scope(kind));
        let made = make(&self.0.handle);
        let [inner, middle, outer] = [inner.pop(), middle.pop(), outer.pop()];
        (made, Box::pin(async { inner.await.or(middle.await).or(outer.await) }))
    }

    pub(super) async fn buffer(&self, words: usize, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let size = 4 * words.max(1) as u64;
        let too_large = || self.error(format!("there is no room for a buffer of {:.1} MB", size as f64 / 1e6));
        if self.0.options.memory_bytes.is_some_and(|bytes| size > bytes) {
            return Err(too_large());
        }
        let usage = usage | wgpu::BufferUsages::COPY_DST;
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let (buffer, error) = self.attempt(|device| device.create_buffer(&descriptor));
        let error = error.await;
        self.check()?;
        error.map_or(Ok(buffer), |_| Err(too_large()))
    }

    /// A storage buffer of zeros.
    pub(super) async fn storage(&self, words: usize) -> Result<wgpu::Buffer> {
        self.buffer(words, wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC).await
    }

    pub(super) async fn storage_with(&self, words: &[u32]) -> Result<wgpu::Buffer> {
        let buffer = self.storage(words.len()).await?;
        self.write(&buffer, 0, words);
        Ok(buffer)
    }

    pub(super) async fn uniform(&self, words: usize) -> Result<wgpu::Buffer> {
        self.buffer(words, wgpu::BufferUsages::UNIFORM).await
    }

    /// Writes to a buffer before the next submission runs.
    pub(super) fn write<T: bytemuck::Pod>(&self, buffer: &wgpu::Buffer, word: usize, values: &[T]) {
        self.0.queue.write_buffer(buffer, 4 * word as u64, bytemuck::cast_slice(values));
    }

    pub(super) fn layout(&self, bindings: &[Binding]) -> wgpu::BindGroupLayout {
        let entry = |(&usage, binding)| {
            let ty = match usage {
                Binding::Uniform { .. } => wgpu::BufferBindingType::Uniform,
                Binding::Read => wgpu::BufferBindingType::Storage { read_only: true },
                Binding::Write => wgpu::BufferBindingType::Storage { read_only: false },
            };
            let has_dynamic_offset = matches!(usage, Binding::Uniform { .. });
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
            wgpu::BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
        };
        let entries: Vec<_> = bindings.iter().zip(0..).map(entry).collect();
        self.0.handle.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
    }

    pub(super) fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        bindings: &[Binding],
        buffers: &[&wgpu::Buffer],
    ) -> wgpu::BindGroup {
        let entries = bindings.iter().zip(buffers).zip(0..).map(|((&usage, buffer), binding)| {
            let size = if let Binding::Uniform { bytes } = usage { wgpu::BufferSize::new(bytes) } else { None };
            let resource = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: 0, size });
            wgpu::BindGroupEntry { binding, resource }
        });
        let entries: Vec<_> = entries.collect();
        self.0.handle.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// Compiles the entry point `main` without wgpu's run-time checks, which can double a kernel's time. The work is
    /// done before this returns, so that threads can compile side by side.
    ///
    /// # Safety
    ///
    /// The kernel's indexes must stay in range, and its loops must end.
    pub(super) unsafe fn trusted_pipeline<'a>(
        &'a self,
        source: &str,
        layout: &wgpu::BindGroupLayout,
    ) -> impl Future<Output = Result<wgpu::ComputePipeline>> + use<'a> {
        let checks = wgpu::ShaderRuntimeChecks { int_div_checks: true, ..wgpu::ShaderRuntimeChecks::unchecked() };
        // SAFETY: the caller makes the promises that the checks would have kept.
        let compiled = self.attempt(|device| {
            compile(device, unsafe { device.create_shader_module_trusted(describe(source), checks) }, layout)
        });
        self.vet(compiled)
    }

    async fn pipeline(&self, source: &str, layout: &wgpu::BindGroupLayout) -> Result<wgpu::ComputePipeline> {
        self.vet(self.attempt(|device| compile(device, device.create_shader_module(describe(source)), layout))).await
    }

    async fn vet(&self, ((module, pipeline), error): Attempt<Compiled>) -> Result<wgpu::ComputePipeline> {
        let Some(error) = error.await else { return self.check().map(|()| pipeline) };
        let details = module.get_compilation_info().await.messages.into_iter().next();
        let cause = details.map_or(error.to_string(), |details| details.message);
        Err(self.error(format!("a kernel does not compile. {cause}")))
    }

    /// Runs the dispatches in order as one submission, waits for them, and gives the wanted words.
    pub(super) async fn submit(&self, dispatches: &[Dispatch<'_>], wanted: &[Readback<'_>]) -> Result<Vec<Vec<u32>>> {
        let number = self.0.submissions.fetch_add(1, Ordering::Relaxed);
        let fault = self.0.fault.get().filter(|(at, _)| *at == number).map(|&(_, fault)| fault);
        let mut copies = Vec::new();
        for readback in wanted {
            copies.push(self.0.spare_copies.take(self, readback.words.len()).await?);
        }
        let mut encoder = self.0.handle.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        for dispatch in dispatches.iter().filter(|_| fault != Some(Fault::DroppedWork)) {
            pass.set_pipeline(dispatch.pipeline);
            pass.set_bind_group(0, dispatch.bindings, dispatch.uniform_offset.as_slice());
            pass.dispatch_workgroups(dispatch.workgroups, 1, 1);
        }
        if fault == Some(Fault::Invalid) {
            pass.dispatch_workgroups(u32::MAX, 1, 1);
        }
        drop(pass);
        for (readback, copy) in wanted.iter().zip(&mut copies) {
            copy.order(self, &mut encoder, readback);
        }
        if fault == Some(Fault::Lost) {
            self.0.handle.destroy();
        }
        self.0.queue.submit((fault != Some(Fault::DroppedSubmission)).then(|| encoder.finish()));
        let arrivals: Vec<_> = copies.iter().map(|copy| copy.read(self)).collect();
        self.wait()?;
        let mut contents = Vec::new();
        for arrival in arrivals {
            contents.push(arrival.await.or_else(|error| self.check().and(Err(error)))?);
        }
        self.0.spare_copies.put(copies);
        self.check().map(|()| contents)
    }

    fn wait(&self) -> Result<()> {
        let waited = platform::wait(&self.0.handle);
        self.check()?;
        waited.map_err(|error| self.error(error))
    }
}

fn describe(source: &str) -> wgpu::ShaderModuleDescriptor<'_> {
    wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(source.into()) }
}

fn compile(device: &wgpu::Device, module: wgpu::ShaderModule, layout: &wgpu::BindGroupLayout) -> Compiled {
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &[Some(layout)],
        immediate_size: 0,
    });
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: Some(&layout),
        module: &module,
        entry_point: Some("main"),
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    });
    (module, pipeline)
}
