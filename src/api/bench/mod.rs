//! One model on the CPU and on the GPU, side by side: how fast each is, whether they agree, and which to use.

mod agreement;
mod rates;
mod timing;

use web_time::{Duration, Instant};

pub use self::agreement::Disagreement;
use self::rates::Points;
pub use self::rates::Rate;
pub use self::timing::Timing;
use super::{Fit, Model, Program, Result};
use crate::backend::cpu::Cpu;
use crate::backend::gpu::{self, Gpu};
use crate::data::Data;
use crate::error::{self, ErrorKind};
use crate::sampler::{Device, DeviceKind, DeviceUsed, Options};

/// The longest time that a benchmark may be given for each of its parts.
const MOST_SECONDS: f64 = 86_400.0;

/// What a benchmark measures.
#[derive(Clone, Debug)]
pub struct BenchOptions {
    /// The settings of the timed fits. [`Device::Cpu`] leaves the GPU out, and [`Device::Gpu`] insists on one.
    pub fit: Options,
    /// The numbers of chains at which gradients are timed.
    pub chains: Vec<usize>,
    /// The time after which a device's fit is stopped. Timing its gradients may take half as long again.
    pub seconds: f64,
}

/// What a benchmark found.
#[derive(Clone, Debug)]
pub struct Bench {
    /// The effective draws that each fit aimed for.
    pub target_ess: usize,
    pub seed: u64,
    pub cpu: Measured,
    /// The best adapter's figures, or why there are none.
    pub gpu: Result<Measured, String>,
    /// It is absent without a GPU.
    pub disagreement: Option<Disagreement>,
}

/// One device's figures.
#[derive(Clone, Debug)]
pub struct Measured {
    pub device: DeviceUsed,
    /// Whether it is a program that stands in for a GPU. Its times then say nothing of a GPU's.
    pub is_software: bool,
    pub rates: Vec<Rate>,
    pub fit: Timing,
}

/// Which device to use.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    pub device: DeviceKind,
    /// A clause such as "its fit was 3.1 times as fast".
    pub reason: String,
}

impl Default for BenchOptions {
    fn default() -> Self {
        Self { fit: Options::default(), chains: vec![64, 256, 1024, 4096, 16_384], seconds: 20.0 }
    }
}

impl BenchOptions {
    /// Refuses values that make no sense, whatever the model.
    pub fn validate(&self) -> Result<()> {
        if !(self.seconds > 0.0 && self.seconds <= MOST_SECONDS) {
            let cause = format!("--seconds is {}, but must be above 0 and at most {MOST_SECONDS}", self.seconds);
            return Err(error::Error::usage(cause).into());
        }
        for &chains in &self.chains {
            Options { chains: Some(chains), ..Options::default() }.validate()?;
        }
        Ok(self.fit.validate()?)
    }

    fn limit(&self) -> Duration {
        Duration::from_secs_f64(self.seconds)
    }
}

impl Program {
    /// Fits the model on each device and times its gradients there. `watch` is told what is being measured.
    pub fn bench(&self, data: &Data, options: &BenchOptions, watch: impl FnMut(&str)) -> Result<Bench> {
        pollster::block_on(self.bench_async(data, options, watch))
    }

    /// The same, for callers that cannot block.
    pub async fn bench_async(&self, data: &Data, options: &BenchOptions, watch: impl FnMut(&str)) -> Result<Bench> {
        options.validate()?;
        let started = Instant::now();
        let model = self.compile(data, options.fit.seed)?;
        Benchmark { model: &model, options, compiling: started.elapsed(), watch }.run().await
    }
}

struct Benchmark<'a, W> {
    model: &'a Model,
    options: &'a BenchOptions,
    compiling: Duration,
    watch: W,
}

impl<W: FnMut(&str)> Benchmark<'_, W> {
    async fn run(mut self) -> Result<Bench> {
        let (model, options) = (self.model, self.options);
        if model.dimension() == 0 {
            return Err(error::Error::usage("the program has no parameters, so there is nothing to time").into());
        }
        let opening = Instant::now();
        let opened = match options.fit.device {
            Device::Cpu => Err("only the CPU was asked for".to_owned()),
            _ => self.optional(self.open().await)?,
        };
        let opening = opening.elapsed();

        (self.watch)("Fitting on the CPU");
        let (fit, timing) =
            self.fit(Options { device: Device::Cpu, adapter: None, ..options.fit.clone() }, Duration::ZERO).await?;
        let points = Points::of(model, &fit).await?;
        let rates = self.rates(&points, "CPU", async || Ok(Cpu::new(model.compiled()))).await?;
        let cpu = Measured { device: fit.run().device.clone(), is_software: false, rates, fit: timing };

        let on_gpu = match opened {
            Ok(device) => {
                let measured = self.on_gpu(&device, opening, &fit, &points).await;
                self.optional(measured)?
            }
            Err(reason) => Err(reason),
        };
        let disagreement = on_gpu.as_ref().ok().map(|(_, disagreement)| disagreement.clone());
        let (target_ess, seed) = (options.fit.required_ess(), options.fit.seed);
        Ok(Bench { target_ess, seed, cpu, gpu: on_gpu.map(|(gpu, _)| gpu), disagreement })
    }

    async fn open(&self) -> Result<gpu::Device> {
        match &self.options.fit.gpu {
            Some(device) => Ok(device.clone()),
            None => Ok(gpu::Device::open(&self.options.fit.gpu_options()).await?),
        }
    }

    /// Turns a GPU's failure into the reason that it has no figures, unless one was insisted on.
    fn optional<T>(&self, result: Result<T>) -> Result<Result<T, String>> {
        let is_the_gpus = |kind| matches!(kind, ErrorKind::Device | ErrorKind::Unsupported);
        let is_wanted = self.options.fit.device == Device::Gpu || self.options.fit.adapter.is_some();
        match result {
            Err(error) if is_the_gpus(error.kind()) && !is_wanted => Ok(Err(error.message().to_owned())),
            result => result.map(Ok),
        }
    }

    async fn on_gpu(
        &mut self,
        device: &gpu::Device,
        opening: Duration,
        reference: &Fit,
        points: &Points,
    ) -> Result<(Measured, Disagreement)> {
        (self.watch)("Fitting on the GPU");
        let options = Options { device: Device::Gpu, gpu: Some(device.clone()), ..self.options.fit.clone() };
        let (fit, timing) = self.fit(options, opening).await?;
        let (model, used) = (self.model, fit.run().device.clone());
        let make = async || Gpu::new(device, model.compiled(), used.precision).await;
        let disagreement = Disagreement::between(model, &mut make().await?, points, [reference, &fit]).await?;
        let rates = self.rates(points, "GPU", make).await?;
        Ok((Measured { device: used, is_software: device.adapter().is_software(), rates, fit: timing }, disagreement))
    }
}

impl Measured {
    /// The most gradients a second, at any number of chains.
    pub fn best_rate(&self) -> Option<f64> {
        self.rates.iter().filter_map(|rate| rate.gradients_per_second).reduce(f64::max)
    }
}

impl Bench {
    /// The device whose fit passed sooner or, if time ran out on both, whose gradients are faster.
    pub fn advice(&self) -> Advice {
        use DeviceKind::{Cpu, Gpu};
        let advise = |device, reason: &str| Advice { device, reason: reason.to_owned() };
        let faster = |gain: f64, what: &str| {
            let (device, gain) = if gain > 1.0 { (Gpu, gain) } else { (Cpu, gain.recip()) };
            advise(device, &format!("its {what} {gain:.1} times as fast"))
        };
        let (cpu, gpu) = match &self.gpu {
            Err(_) => return advise(Cpu, "it is the only device that was measured"),
            Ok(gpu) if gpu.is_software => return advise(Cpu, "the only adapter is a software one"),
            Ok(gpu) => (&self.cpu, gpu),
        };
        if self.disagreement.as_ref().is_some_and(Disagreement::is_serious) {
            return advise(Cpu, "the fits disagree, and the CPU's arithmetic is the more exact");
        }
        match (cpu.fit.converged(), gpu.fit.converged(), cpu.best_rate().zip(gpu.best_rate())) {
            (true, false, _) => advise(Cpu, "only its fit passed in the time"),
            (false, true, _) => advise(Gpu, "only its fit passed in the time"),
            (false, false, Some((cpu_rate, gpu_rate))) if cpu.fit.stopped && gpu.fit.stopped => {
                faster(gpu_rate / cpu_rate, "gradients are")
            }
            _ => faster(cpu.fit.total().div_duration_f64(gpu.fit.total()), "fit was"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Precision;

    fn measured(seconds: u64, stopped: bool, rate: f64) -> Measured {
        let device =
            DeviceUsed { kind: DeviceKind::Cpu, name: String::new(), reason: None, precision: Precision::Double };
        let fit = Timing { sampling: Duration::from_secs(seconds), stopped, ..Timing::default() };
        Measured { device, is_software: false, rates: vec![Rate { chains: 64, gradients_per_second: Some(rate) }], fit }
    }

    fn advice(cpu: Measured, gpu: Measured) -> (DeviceKind, String) {
        let Advice { device, reason } =
            Bench { target_ess: 1, seed: 0, cpu, gpu: Ok(gpu), disagreement: None }.advice();
        (device, reason)
    }

    #[test]
    fn the_advice_follows_the_fits_and_then_the_gradients() {
        use DeviceKind::{Cpu, Gpu};
        let quick = |seconds| measured(seconds, false, 1.0);
        assert_eq!(advice(quick(6), quick(2)), (Gpu, "its fit was 3.0 times as fast".into()));
        assert_eq!(advice(quick(1), measured(2, false, 99.0)), (Cpu, "its fit was 2.0 times as fast".into()));
        assert_eq!(advice(measured(9, true, 1.0), quick(9)).0, Gpu);
        let [slow, fast] = [1.0, 50.0].map(|rate| measured(9, true, rate));
        assert_eq!(advice(slow, fast), (Gpu, "its gradients are 50.0 times as fast".into()));
        assert_eq!(advice(quick(6), Measured { is_software: true, ..quick(2) }).0, Cpu);
    }
}
