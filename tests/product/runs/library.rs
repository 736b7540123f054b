//! Saving and opening fits from Rust, and the runs of each format version.

use manychain::{Cause, Cells, Data, Destination, Device, Fit, Group, Options, Program, Sampler, View};
use serde_json::json;
use tempfile::TempDir;

/// It has every kind of data, and names that clash with ArviZ's.
fn awkward_fit(draws: usize) -> Fit {
    let text =
        "data { int N; array[2] tuple(int, array[N] tuple(real, vector[2])) nest; real odd; matrix[0, 3] empty; }
        transformed data { real random = normal_rng(0, 1); }
        parameters { real chain; } model { chain ~ normal(random + nest[2].2[1].2[2], 1); }
        generated quantities { array[3, 7] int draw = rep_array(poisson_rng(rep_vector(4, 7)), 3); real gone = odd; }";
    let inner = |first: f64| json!([{"1": first, "2": [first + 1.0, first + 2.0]}]);
    let data = json!({"N": 1, "nest": [{"1": 7, "2": inner(0.5)}, {"1": 8, "2": inner(4.5)}], "odd": "-Inf"});
    let sampler = Sampler::Hmc { step_size: 0.5, steps: 3 };
    let options = Options {
        device: Device::Cpu,
        sampler,
        chains: Some(3),
        warmup: Some(5),
        draws: Some(draws),
        seed: u64::MAX,
        ..Options::default()
    };
    Program::new(text)
        .unwrap()
        .compile(&Data::from_json(data.to_string()).unwrap(), 5)
        .unwrap()
        .sample(&options)
        .unwrap()
}

#[test]
fn an_opened_fit_is_the_fit_that_was_saved() {
    // These draws fill several chunks, and the last in part.
    let mut fresh = awkward_fit(10_001);
    fresh.annotate("remark", json!({"by": "a test"}));
    let folder = TempDir::new().unwrap();
    fresh.save(folder.path().join("run")).unwrap();
    for opened in [Fit::open(folder.path().join("run")).unwrap(), Fit::from_bytes(&fresh.to_bytes().unwrap()).unwrap()]
    {
        assert!(opened.datasets().unwrap() == fresh.datasets().unwrap());
        assert_eq!((opened.variables(), opened.data_variables()), (fresh.variables(), fresh.data_variables()));
        assert_eq!(format!("{:?}", opened.options()), format!("{:?}", fresh.options()));
        let (run, same) = (opened.run(), fresh.run());
        assert!(run.draws == same.draws && run.transitions == same.transitions && run.warmup == same.warmup);
        assert_eq!((run.effort, &run.device, run.seed), (same.effort, &same.device, u64::MAX));
        assert_eq!(opened.annotation("remark"), fresh.annotation("remark"));
        assert_eq!(opened.model().unwrap().data_variables(), fresh.data_variables());
    }
    let posterior = fresh.datasets().unwrap().remove(0);
    let Cells::Real(chain) = &posterior.arrays[0].cells else { panic!("`chain` is real") };
    assert_eq!(
        (&*posterior.arrays[0].name, chain[10_001 + 2]),
        ("chain__", fresh.draws("chain").unwrap()[fresh.run().layout.index(1, 2)])
    );
    assert!(Fit::from_bytes(b"not a fit").is_err());
}

#[test]
fn an_opened_fit_never_reads_the_run_that_replaced_it() {
    let folder = TempDir::new().unwrap();
    let destination = Destination::claim(folder.path().join("run"), true).unwrap();
    let save = |fit: &Fit| destination.save(fit, fit.posterior().held()).unwrap();
    save(&awkward_fit(5));
    let opened = Fit::open(destination.path()).unwrap();
    let draws = opened.draws("draw").unwrap();
    save(&opened);
    assert_eq!(opened.draws("draw").unwrap(), draws);
    save(&awkward_fit(5));
    assert!(opened.draws("draw").unwrap_err().message().contains("taken its place"));
}

#[test]
fn draws_that_take_several_batches_come_back_in_their_places() {
    let program = "generated quantities { vector[3001] y = linspaced_vector(3001, 0, 1) + std_normal_rng(); }";
    for (chains, draws) in [(3, 1001), (1, 3001)] {
        let options = Options { chains: Some(chains), draws: Some(draws), ..Options::default() };
        let fresh = Program::new(program).unwrap().sample(&Data::new(), &options).unwrap();
        let opened = Fit::from_bytes(&fresh.to_bytes().unwrap()).unwrap();
        let some = fresh.posterior().select(&["y[1]", "y[1500]", "y[3001]"]).unwrap();
        assert!(opened.posterior().values(&some).unwrap() == fresh.posterior().values(&some).unwrap());
    }
}

#[test]
fn a_run_of_format_version_1_opens_whole() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/product/runs/version-1");
    let fit = Fit::open(path).unwrap();
    let (run, held) = (fit.run(), fit.posterior().held());
    assert_eq!((run.layout.chains, run.layout.iterations, run.seed), (4, 30, 1));
    assert_eq!(
        (fit.options().sampler, fit.problems()[0].cause),
        (Sampler::Hmc { step_size: 0.4, steps: 4 }, Cause::TooFewDraws)
    );
    assert_eq!((run.warmup.states().count(), run.transitions[119].steps), (28, 4));
    assert_eq!(*fit.data("y").unwrap().values, [1.0, 2.0, 4.0, 5.0]);

    let mut csv = Vec::new();
    fit.write_csv(held, &mut csv).unwrap();
    let last = "4,30,120,-0.16788352763153652,3.8318503919431324,3.999733919574669,3,6.0,3.8318503919431324,11.495551175829398";
    assert_eq!(String::from_utf8(csv).unwrap().lines().last(), Some(last));
    let table = fit.overview(View::default()).unwrap().to_string();
    for part in ["a ~ normal(0, s)", "grid[Drug,3]", "Pareto k", "max(y)", "draws of a[Control] and a[Drug]:"] {
        assert!(table.contains(part), "{part} is not in:\n{table}");
    }

    // Its program compiles again, with its include and its replaced prior, to the density that was sampled.
    let densities = fit.model().unwrap().density(&run.draws, Device::Cpu).unwrap().log_densities;
    let offsets: Vec<f64> = densities.iter().zip(&run.transitions).map(|(now, then)| now - then.log_density).collect();
    assert!(offsets.iter().all(|offset| (offset - offsets[0]).abs() < 1e-9));
    let stored = fit.group(Group::LogLikelihood).unwrap().get("y").unwrap();
    assert!((stored - fit.log_likelihood().unwrap().draws.get("y").unwrap()).amax() < 1e-9);
    assert_eq!(fit.group(Group::Replicates).unwrap().get("y").unwrap().shape(), (120, 4));
    assert_eq!(fit.evaluate("x = twice(given.1) + centre").unwrap().get("x").unwrap()[0], 17.0);
    assert!(fit.report(&Default::default()).unwrap().html().contains("a[Control]"));
}
