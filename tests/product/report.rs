//! Reports: what their figures say, what they refuse, and how large they grow. `web/tests` opens one in a browser.

use std::fs;

use manychain::{Cancel, Data, Device, Fit, Options, Page, Program, Progress, ReportOptions, Sampler};

use crate::workspace::Workspace;

const SAMPLE: &str = "sample model.stan --data data.csv --device cpu --seed 1 --ess 400";
const LINES: &str = "data { int N, G; array[N] int<lower=1, upper=G> group; vector[N] x, y; }
transformed data { vector[3] grid = [0, 10, 5]'; }
parameters { real slope; vector[G] a; }
model { slope ~ normal(0, 2); a ~ normal(0, 5); y ~ normal(a[group] + slope * x, 1); }
generated quantities { matrix[3, G] line = rep_matrix(a', 3) + rep_matrix(slope * grid, G); }";
const TABLE: &str = "group,x,y\nControl,5,5\nControl,6,6.5\nControl,7,7\n<b>&Drug,5,7\n<b>&Drug,6,8\n<b>&Drug,7,9.5\n";

fn lines() -> Workspace {
    Workspace::new(LINES).with("data.csv", TABLE)
}

fn short() -> Options {
    Options { device: Device::Cpu, seed: 1, warmup: Some(60), draws: Some(20), ..Options::default() }
}

fn fit(program: &str, data: &Data, options: &Options) -> Fit {
    Program::new(program).unwrap().sample(data, options).unwrap()
}

fn report(fit: &Fit, bands: &[&str]) -> Page {
    let bands = bands.iter().map(|text| text.parse().unwrap()).collect();
    fit.report(&ReportOptions { bands, ..ReportOptions::default() }).unwrap()
}

fn names(page: &Page) -> Vec<&str> {
    page.figures().map(|figure| figure.name()).collect()
}

fn svg(page: &Page, name: &str) -> String {
    page.figures().find(|figure| figure.name() == name).unwrap().svg()
}

/// The corners of each joined path whose markup has a word in it, in the chart's own units.
fn outlines(svg: &str, word: &str) -> Vec<Vec<[f64; 2]>> {
    let outline = |part: &str| {
        let path = part.split_once(" d=\"M")?.1.split_once('"')?.0;
        let numbers = path.contains('l').then(|| path.replace('l', " ").replace('-', " -"))?;
        let numbers: Vec<f64> = numbers.split_whitespace().map(|number| number.parse().unwrap()).collect();
        let corners = numbers.chunks(2).scan([0.0; 2], |at, step| {
            *at = [at[0] + step[0], at[1] + step[1]];
            Some(*at)
        });
        Some(corners.skip(1).collect())
    };
    svg.split("</path>").filter(|part| part.contains(word)).filter_map(outline).collect()
}

#[test]
fn a_saved_run_gives_the_page_that_its_fit_did() {
    let workspace = lines();
    let bands = ["--bands", "line ~ grid, points y ~ x | group"];
    let run = |words: &str| crate::workspace::Outcome::from(workspace.command(words).args(bands).output().unwrap());
    let result = run(&format!("{SAMPLE} --output run --report fit.html --figures svg --format json")).exits(0).json();
    assert_eq!(result["converged"], true);
    ["model.stan", "data.csv"].iter().for_each(|file| fs::remove_file(workspace.path(file)).unwrap());

    let page = fs::read_to_string(workspace.path("fit.html")).unwrap();
    assert!(run("report run").exits(0).out == page);
    assert!(page.contains("a[&lt;b&gt;&amp;Drug]") && !page.contains("<b>"));
    let mut files: Vec<_> =
        fs::read_dir(workspace.path("svg")).unwrap().map(|file| file.unwrap().file_name()).collect();
    files.sort();
    let expected = "bands-line column-pairs columns correlations densities forest pairs posterior-predictive-y \
                    prior-predictive-y ranks traces";
    assert_eq!(
        files,
        expected.split(' ').map(|name| format!("{name}.svg").into()).collect::<Vec<std::ffi::OsString>>()
    );
}

#[test]
fn bands_are_the_quantiles_of_each_group_in_the_order_of_the_axis() {
    let data = Data::new().with("N", 2).with("G", 2).with("group", [1, 2]).with("x", [1.0, 2.0]).with("y", [0.0, 9.0]);
    let fit = fit(LINES, &data, &short());
    let figure = svg(&report(&fit, &["line ~ grid, quantiles 0.01 0.9, curve 10 * grid"]), "bands-line");
    // The reference curve runs from (0, 0) to (10, 100), and so gives the scales.
    let [ruler] = &outlines(&figure, "dasharray")[..] else { panic!("{figure}") };
    let value = |corner: [f64; 2], side: usize| (corner[side] - ruler[0][side]) / (ruler[2][side] - ruler[0][side]);
    let bands = outlines(&figure, "fill-opacity");
    assert_eq!(bands.len(), 2);
    for (group, band) in (1..).zip(bands) {
        let places = [(1, 0.0), (3, 0.5), (2, 1.0)];
        let edges = places.map(|at| (at, 0.01)).into_iter().chain(places.map(|at| (at, 0.9)).into_iter().rev());
        assert_eq!(band.len(), 6);
        for (corner, ((row, x), probability)) in band.into_iter().zip(edges) {
            let summaries = fit.summaries(&[format!("line[{row},{group}]")], &[probability]).unwrap();
            assert!((value(corner, 0) - x).abs() < 0.001);
            assert!((100.0 * value(corner, 1) - summaries.rows[0].1.quantiles[0].value).abs() < 0.1);
        }
    }
}

#[test]
fn what_cannot_be_drawn_or_written_is_refused_before_sampling() {
    let workspace = lines();
    let refused = |flags: &str, status, phrases| workspace.run(&format!("{SAMPLE} {flags}")).fails(status, phrases);
    refused("--report fit.html --bands lime~grid", 2, &["lime", "`line`"]);
    refused("--report fit.html --bands line~x", 2, &["`line` has sizes [3, 2], but `x` has sizes [6]"]);
    refused("--report fit.html --bands slope", 2, &["`slope` is one number"]);
    refused("--report fit.html --bands line~grid|group", 2, &["leave out `| group`"]);
    refused("--bands line", 2, &["--report"]);
    refused("--report absent/fit.html", 1, &["cannot write absent/fit.html"]);
    refused("--report .", 1, &["not a plain file"]);
    refused("--figures data.csv", 1, &["cannot write data.csv"]);
    refused("--report data.csv", 1, &["data.csv already exists"]);
    assert_eq!(fs::read_to_string(workspace.path("data.csv")).unwrap(), TABLE);
    assert_eq!(fs::read_dir(workspace.path("")).unwrap().count(), 2);
}

#[test]
fn a_prior_has_a_report_and_an_improper_one_says_why_it_has_no_curve() {
    let workspace = lines();
    workspace.run(&format!("{} --report prior.html", SAMPLE.replace("sample", "prior"))).exits(0);
    let page = fs::read_to_string(workspace.path("prior.html")).unwrap();
    assert!(page.contains("Prior predictive check of y") && !page.contains("Posterior"));

    let flat = "data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }";
    let page = report(&fit(flat, &Data::new().with("y", 1.0), &short()), &[]);
    assert!(
        page.html().contains("There is no prior curve, and no prior predictive check: the prior of `mu` is improper")
    );
    assert_eq!(names(&page), ["densities", "forest", "traces", "ranks", "posterior-predictive-y"]);
}

#[test]
fn odd_variables_are_drawn_or_named() {
    let program = "parameters { real c; } model { c ~ cauchy(0, 1); }
        generated quantities { real same = 3; int count = poisson_rng(2); real none = not_a_number();
            real some = c > 0 ? positive_infinity() : c; real vast = 1e307 * c; real tiny = 1e-320 * c;
            real close = 1e9 + 1e-5 * normal_rng(0, 1); vector[3] all = [c, some, none]'; vector[0] empty; }";
    let page = report(&fit(program, &Data::new(), &short()), &["all", "empty"]);
    assert!(page.html().contains("the same in every draw: same."));
    assert!(page.html().contains("without their infinite or NaN draws: none, some, vast"));
    for figure in page.figures().map(|figure| figure.svg()) {
        assert!(!figure.contains("NaN") && !figure.contains("inf"), "{figure}");
    }
}

#[test]
fn a_fit_that_was_interrupted_or_fails_afterwards_still_has_traces() {
    let program = "parameters { real x; } model { x ~ std_normal(); } generated quantities { real<lower=0> y = x; }";
    let page = report(&fit(program, &Data::new(), &short()), &[]);
    assert!(page.html().contains("Only the parameters are shown") && names(&page).contains(&"traces"));

    let (model, cancel) = (Program::new(program).unwrap().compile(&Data::new(), 1).unwrap(), Cancel::default());
    let watch = |progress: Progress<'_>| {
        if matches!(progress, Progress::Warmup { iterations: 10.. }) {
            cancel.cancel();
        }
    };
    let page = report(&model.sample_watched(&Options { cancel: cancel.clone(), ..short() }, watch).unwrap(), &[]);
    assert!(page.html().contains("interrupted before it had any draws"));
    assert_eq!(names(&page), ["traces"]);
}

#[test]
fn divergences_are_marked_against_the_scale_of_a_funnel() {
    let funnel = "parameters { real<lower=0> tau; vector[4] z; } model { tau ~ lognormal(0, 2); z ~ normal(0, tau); }";
    let sampler = Sampler::Hmc { step_size: 0.3, steps: 10 };
    let pairs = svg(&report(&fit(funnel, &Data::new(), &Options { sampler, ..short() }), &[]), "pairs");
    assert!(pairs.contains("aria-label=\"where divergences gather, tau, z["), "{pairs}");
}

#[test]
fn a_page_stays_small_however_large_the_fit() {
    let program = "data { vector[200000] x, y; } parameters { vector[1200] z; real b; }
        model { z ~ std_normal(); b ~ std_normal(); y ~ normal(b * x, 1); }";
    let column = |step: f64| (0..200_000).map(|row| (f64::from(row) * step).sin()).collect::<Vec<_>>();
    let data = Data::new().with("x", column(1.0)).with("y", column(0.7));
    let fit = fit(program, &data, &Options { chains: Some(1024), warmup: Some(10), draws: Some(4), ..short() });
    let page = report(&fit, &["z", "points y ~ x"]).html();
    assert!(page.len() < 1 << 20, "{}", page.len());
    assert!(page.contains("3,000 of the 200,000 values") && page.contains("1,190 more"));
}

#[test]
fn a_sweep_has_intervals_against_each_name_and_a_heat_map_of_two() {
    let program =
        "data { real centre; real<lower=0> scale; } parameters { real x; } model { x ~ normal(centre, scale); }";
    let workspace = Workspace::new(program);
    let sweep = "sweep model.stan --vary centre=0,10,20 --vary scale=-1,0.1,1 --device cpu --seed 1 --ess 400";
    workspace.run(&format!("{sweep} --output run --report sweep.html --figures svg")).exits(3);
    let read = |file: &str| fs::read_to_string(workspace.path(file)).unwrap();
    assert!(workspace.run("report run").exits(3).out == read("sweep.html"));
    assert!(
        read("sweep.html").contains("Do not trust 3 of the settings")
            && read("sweep.html").contains("Here scale is 0.1.")
    );

    let heat = read("svg/heat-centre-scale.svg");
    assert!([">0.0<", ">10.0<", ">20.0<"].iter().all(|median| heat.contains(median)), "{heat}");
    let [medians] = &outlines(&read("svg/sweep-centre.svg"), "stroke-linejoin")[..] else { panic!("one line") };
    assert!(medians[0][1] > medians[2][1] && (medians[0][1] + medians[2][1] - 2.0 * medians[1][1]).abs() < 10.0);
    assert!(read("svg/sweep-scale.svg").contains("not to be trusted"));
    workspace.run("report run --bands x").fails(2, &["a sweep has only summaries"]);
}
