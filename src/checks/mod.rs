//! The checks that hold an adapter to the CPU. `manychain devices --test` runs them, and so do the GPU tests.

pub mod models;
pub mod primitives;
pub mod trajectories;

use web_time::{Duration, Instant};

use self::models::{BRANCHING, GROWING, RAGGED, RECURRENCES, REGRESSION, SCANS, SCATTERED};
use self::primitives::Arithmetic;
use crate::backend::Precision;
use crate::backend::gpu::{Adapter, Device, Limits, Options};
use crate::error::Result;

#[derive(Clone, Copy)]
enum Check {
    Unary(Arithmetic),
    Binary(Arithmetic),
    Ints,
    Trajectories(&'static str, Precision),
    DenseProducts,
    CutWork,
    DroppedWork,
    WholeFit,
}

/// These are the same in every form of the kernels.
const OF_THE_LIBRARY: [(&str, Check); 5] = [
    ("functions of one number, in f32", Check::Unary(Arithmetic::F32)),
    ("functions of two numbers, in f32", Check::Binary(Arithmetic::F32)),
    ("functions of one number, wide", Check::Unary(Arithmetic::Wide)),
    ("functions of two numbers, wide", Check::Binary(Arithmetic::Wide)),
    ("ints", Check::Ints),
];

const OF_KERNELS: [(&str, Check); 13] = [
    ("a regression, in f32", Check::Trajectories(REGRESSION, Precision::Single)),
    ("a regression, with wide energies", Check::Trajectories(REGRESSION, Precision::WideEnergy)),
    ("a regression, wide", Check::Trajectories(REGRESSION, Precision::Wide)),
    ("scattered additions", Check::Trajectories(SCATTERED, Precision::Single)),
    ("chains that branch apart", Check::Trajectories(BRANCHING, Precision::Single)),
    ("sizes known only at run time", Check::Trajectories(GROWING, Precision::Single)),
    ("ragged arrays and a Cholesky factor", Check::Trajectories(RAGGED, Precision::Single)),
    ("long recurrences", Check::Trajectories(RECURRENCES, Precision::Single)),
    ("linear recurrences, as scans", Check::Trajectories(SCANS, Precision::Single)),
    ("dense products, in bands of rows", Check::DenseProducts),
    ("the same bits however work is cut", Check::CutWork),
    ("dropped work is noticed", Check::DroppedWork),
    ("a whole fit", Check::WholeFit),
];

/// The worst of some errors.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Miss {
    /// Its size, as a share of what is allowed.
    pub share: f64,
    /// Where it is, and what was found.
    pub what: String,
}

/// What came of one check.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub name: &'static str,
    /// The form of the kernels, `fastest` or `portable`, if it matters to the check.
    pub form: Option<&'static str>,
    /// A check that could not end has an infinite miss.
    pub miss: Miss,
    pub time: Duration,
}

impl Miss {
    pub fn is_allowed(&self) -> bool {
        self.share <= 1.0
    }

    /// NaN is the worst of all.
    fn raise(&mut self, share: f64, what: impl FnOnce() -> String) {
        let share = if share.is_nan() { f64::INFINITY } else { share };
        if share > self.share {
            *self = Self { share, what: what() };
        }
    }

    fn or_worse(mut self, other: Self) -> Self {
        self.raise(other.share, || other.what);
        self
    }
}

impl Check {
    async fn run(self, device: &Device) -> Result<Miss> {
        match self {
            Self::Unary(arithmetic) => primitives::unary(device, arithmetic).await,
            Self::Binary(arithmetic) => primitives::binary(device, arithmetic).await,
            Self::Ints => primitives::ints(device).await,
            Self::Trajectories(program, precision) => models::trajectories(device, program, precision).await,
            Self::DenseProducts => models::dense_products(device).await,
            Self::CutWork => models::cut_work(device).await,
            Self::DroppedWork => models::dropped_work(device).await,
            Self::WholeFit => models::whole_fit(device).await,
        }
    }
}

/// Runs every check, and tells `watch` the name of each as it starts. If the self-test fails, there is no other.
pub async fn run(adapter: &Adapter, mut watch: impl FnMut(&str)) -> Vec<Outcome> {
    let mut outcomes = vec![outcome("the self-test", None, adapter, None, async |_| Ok(Miss::default())).await];
    if !outcomes[0].miss.is_allowed() {
        return outcomes;
    }
    let rounds = [
        (&OF_THE_LIBRARY[..], None, None),
        (&OF_KERNELS, Some("fastest"), None),
        (&OF_KERNELS, Some("portable"), Some(Limits::WEB)),
    ];
    for (checks, form, limits) in rounds {
        for &(name, check) in checks {
            watch(name);
            outcomes.push(outcome(name, form, adapter, limits, async |device| check.run(device).await).await);
        }
    }
    outcomes
}

/// Each check opens a device of its own, so that one which loses it does not fail the rest.
async fn outcome(
    name: &'static str,
    form: Option<&'static str>,
    adapter: &Adapter,
    limits: Option<Limits>,
    check: impl AsyncFnOnce(&Device) -> Result<Miss>,
) -> Outcome {
    let started = Instant::now();
    let miss = async { check(&Device::on(adapter, &Options { limits, ..Options::default() }).await?).await }.await;
    let miss = miss.unwrap_or_else(|error| Miss { share: f64::INFINITY, what: error.message });
    Outcome { name, form, miss, time: started.elapsed() }
}
