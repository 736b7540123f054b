//! The log density and its gradient at some points.

use serde::Serialize;
use serde_json::{Value, json};

use super::digits::significant;
use super::grid::{Line, grid};
use super::{Report, csv_number, device_json, device_line, strings};
use crate::sampler::Densities;

const DIGITS: i32 = 10;

/// Each point's log density, and its gradient.
fn points(densities: &Densities) -> impl Iterator<Item = (f64, &[f64])> {
    let dimension = densities.gradients.nrows();
    let gradient = move |point| &densities.gradients.as_slice()[point * dimension..][..dimension];
    densities.log_densities.iter().enumerate().map(move |(point, &log_density)| (log_density, gradient(point)))
}

fn names(densities: &Densities) -> impl Iterator<Item = String> {
    let slopes = (1..=densities.gradients.nrows()).map(|coordinate| format!("gradient[{coordinate}]"));
    std::iter::once("log_density".to_owned()).chain(slopes)
}

impl Report for Densities {
    /// A column for each point, since there are usually more coordinates than points.
    fn table(&self) -> String {
        let mut header = strings([""]);
        header.extend((1..=self.log_densities.len()).map(|point| format!("point {point}")));
        let line = |(row, name): (usize, String)| {
            let figure =
                |(log_density, gradient): (f64, &[f64])| row.checked_sub(1).map_or(log_density, |at| gradient[at]);
            let figures = points(self).map(figure).map(|figure| significant(figure, DIGITS));
            Line::Cells(std::iter::once(name).chain(figures).collect())
        };
        let lines: Vec<Line> = names(self).enumerate().map(line).collect();
        format!("{}\n\n{}", device_line(&self.device), grid(&header, 1, &lines))
    }

    fn json(&self) -> impl Serialize {
        let point = |(log_density, gradient)| json!({"log_density": log_density, "gradient": gradient});
        let points: Value = points(self).map(point).collect();
        json!({"device": device_json(&self.device), "problems": strings(&self.problems), "points": points})
    }

    fn csv(&self) -> impl Iterator<Item = Vec<String>> {
        let row = |(log_density, gradient): (f64, &[f64])| {
            std::iter::once(log_density).chain(gradient.iter().copied()).map(csv_number).collect()
        };
        std::iter::once(names(self).collect()).chain(points(self).map(row))
    }
}
