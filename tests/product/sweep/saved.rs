//! Saved sweeps: killed and resumed, sharded and merged, and kept from harm.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use manychain::Sweep;

use super::NORMAL;
use crate::workspace::Workspace;

const SWEEP: &str = "sweep model.stan --set y=2 --device cpu --ess 400 --format json";

fn files(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect()
}

#[test]
fn a_killed_sweep_resumes_and_fits_no_finished_setting_again() {
    let (workspace, words) = (Workspace::new(NORMAL), format!("{SWEEP} --vary s=log:0.1:10:60"));
    let (folder, saving) = (workspace.path("run"), format!("{words} --output run"));
    // One thread leaves the test time to act.
    let mut child = workspace.command(&saving).env("RAYON_NUM_THREADS", "1").stdout(Stdio::null()).spawn().unwrap();
    while !Sweep::open(&folder).is_ok_and(|sweep| sweep.settings.len() >= 2) {
        assert!(child.try_wait().unwrap().is_none(), "the sweep ended before it saved anything");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    let (killed, first) = (Sweep::open(&folder).unwrap(), files(&folder).remove(0));
    assert!(killed.missing() > 0, "the sweep finished before it was killed");
    let torn = [std::fs::read(&first).unwrap(), br#"{"number":59,"val"#.to_vec()].concat();
    std::fs::write(&first, torn).unwrap();
    assert!(workspace.run("summary run").exits(3).out.contains("did not finish"));

    let resumed = workspace.run(&saving).exits(0);
    assert!(resumed.err.contains(&format!("already has {} of the 60", killed.settings.len())), "{}", resumed.err);
    let second = files(&folder).into_iter().find(|file| *file != first).unwrap();
    assert_eq!(Sweep::open(second).unwrap().settings.len(), killed.missing());
    let whole = workspace.run(&format!("{words} --seed {}", killed.seed)).exits(0).json();
    let variables =
        |result: &serde_json::Value| (0..60).map(|at| result["settings"][at]["variables"].clone()).collect::<Vec<_>>();
    assert_eq!(variables(&resumed.json()), variables(&whole));
}

#[test]
fn shards_merge_from_one_folder_or_from_several() {
    let (workspace, words) = (Workspace::new(NORMAL), format!("{SWEEP} --vary s=log:0.1:10:5"));
    let whole = workspace.run(&format!("{words} --seed 0")).exits(0).out;
    let start =
        |shard| workspace.command(&format!("{words} --shard {shard}/3 --output both")).stdout(Stdio::null()).spawn();
    assert!([1, 2].map(start).into_iter().all(|child| child.unwrap().wait().unwrap().success()));
    let third = workspace.run(&format!("{words} --shard 3/3 --output third")).exits(0).json();
    assert_eq!((&third["shard"], &third["settings"][0]["setting"]), (&"3/3".into(), &3.into()));

    workspace.run("summary both").exits(3);
    assert_eq!(workspace.run("summary both third --format json").exits(0).out, whole);
    let exported = workspace.run("export third both --variables mu").exits(0).out;
    assert_eq!(exported.lines().filter(|line| line.contains(",true,mu,")).count() + 1, exported.lines().count());
    assert_eq!(workspace.run(&format!("{words} --output both")).exits(0).out, whole);

    workspace.run(&format!("{words} --shard 3/3 --seed 5 --output reseeded")).exits(0);
    workspace.run("summary both reseeded").fails(1, &["not parts of one sweep", "the seed (0 and 5)"]);
}

#[test]
fn only_the_same_sweep_is_resumed_and_only_a_sweep_is_overwritten() {
    let workspace = Workspace::new(NORMAL).with("notes/mine.txt", "keep").with("other.stan", &format!("{NORMAL}\n"));
    let words = format!("{SWEEP} --vary s=1,2 --seed 1");
    workspace.run(&format!("{words} --output run")).exits(0);
    let changes = [
        ("y=2", "y=3", "the data"),
        ("s=1,2", "s=1,3", "the settings"),
        ("400", "500", "the sampler's options"),
        ("model.stan", "other.stan", "the program"),
        ("json", "json --variables mu", "the variables"),
    ];
    for (old, new, difference) in changes {
        workspace.run(&format!("{} --output run", words.replace(old, new))).fails(1, &[difference, "--overwrite"]);
    }
    workspace.run(&format!("{words} --output notes --overwrite")).fails(1, &["is not a sweep"]);
    workspace.run(&format!("{words} --output model.stan --overwrite")).fails(1, &["is a file"]);
    workspace.run(&format!("{} --output run --overwrite", words.replace("s=1,2", "s=4,5,6"))).exits(0);
    assert_eq!(Sweep::open(workspace.path("run")).unwrap().settings.len(), 3);
}

#[test]
fn a_settings_draws_are_saved_as_a_run() {
    let workspace = Workspace::new(NORMAL);
    let sweep = workspace.run(&format!("{SWEEP} --vary s=0.5,2 --seed 1 --output run")).exits(0).json();
    let fit = workspace.run("summary run/draws/1 --format json").exits(0).json();
    assert_eq!(fit["variables"], sweep["settings"][0]["variables"]);
    assert_eq!(*manychain::Fit::open(workspace.path("run/draws/1")).unwrap().data("s").unwrap().values, [0.5]);
    workspace.run("summary run --hdi 0.9").fails(2, &["RUN/draws/NUMBER"]);
    workspace.run(&format!("{SWEEP} --vary s=0.5,2 --output small --summaries-only")).exits(0);
    assert!(!workspace.path("small/draws").exists());
    workspace.run("summary run --quantiles 0.1").fails(2, &["no quantile at 0.1"]);
}

#[test]
fn the_first_format_opens_whole_and_damage_is_named() {
    let bytes = include_bytes!("sweep-first-format.jsonl");
    let sweep = Sweep::from_bytes(bytes).unwrap();
    assert_eq!(sweep.settings.iter().map(|setting| setting.values[0]).collect::<Vec<_>>(), [1.0, f64::INFINITY]);
    assert!(
        (sweep.settings[0].summary("mu").unwrap().mean.unwrap() - 1.0).abs() < 0.1 && sweep.settings[1].run.is_none()
    );
    assert_eq!(Sweep::from_bytes(&sweep.to_bytes()).unwrap(), sweep);

    let damaged = String::from_utf8_lossy(bytes).replacen(r#""family":0"#, r#""family":7"#, 1);
    assert!(Sweep::from_bytes(damaged.as_bytes()).unwrap_err().message().contains("line 2"));
    assert!(Sweep::from_bytes(b"{}").unwrap_err().message().contains("not a saved sweep"));
}
