//! The few calls that differ between a native driver and a browser's WebGPU.

#[cfg(target_family = "wasm")]
pub use self::browser::*;
#[cfg(not(target_family = "wasm"))]
pub use self::native::*;

fn instance() -> wgpu::Instance {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    wgpu::Instance::new(descriptor.with_env())
}

#[cfg(not(target_family = "wasm"))]
mod native {
    pub const NEEDED: &str = "a Vulkan, Metal or DirectX 12 driver";

    pub async fn adapters() -> Vec<wgpu::Adapter> {
        super::instance().enumerate_adapters(wgpu::Backends::all()).await
    }

    /// A handle that can open a device.
    pub async fn unspent(adapter: &wgpu::Adapter) -> wgpu::Adapter {
        adapter.clone()
    }

    /// Blocks until the queue is empty.
    pub fn wait(device: &wgpu::Device) -> Result<(), String> {
        // `wgpu::Device::poll` panics when the device is lost; the layer under it returns an error.
        let polled = device.as_core().map(|core| core.poll(wgpu::wgt::PollType::wait_indefinitely()));
        polled.transpose().map(drop).map_err(|error| error.to_string())
    }

    /// Dropping its handles frees a device's memory.
    pub fn release(_: &wgpu::Device) {}
}

#[cfg(target_family = "wasm")]
mod browser {
    pub const NEEDED: &str = "a browser with WebGPU";

    /// A browser offers one, which on a laptop is the weaker unless it is asked for the stronger.
    pub async fn adapters() -> Vec<wgpu::Adapter> {
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        super::instance().request_adapter(&options).await.into_iter().collect()
    }

    /// A browser's handle opens only one device.
    pub async fn unspent(adapter: &wgpu::Adapter) -> wgpu::Adapter {
        adapters().await.pop().unwrap_or_else(|| adapter.clone())
    }

    /// A browser drives the device itself, and cannot block.
    pub fn wait(_: &wgpu::Device) -> Result<(), String> {
        Ok(())
    }

    /// Otherwise the memory would wait for the garbage collector, which does not know how much there is.
    pub fn release(device: &wgpu::Device) {
        device.destroy();
    }
}
