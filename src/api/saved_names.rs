//! What saved runs and saved sweeps both call things. These names are part of their formats, and never change.

use serde::{Deserialize, Serialize};

use crate::backend::Precision;
use crate::ir::Origin;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Precision", rename_all = "snake_case")]
pub enum PrecisionName {
    Single,
    WideEnergy,
    Wide,
    Double,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Origin", rename_all = "snake_case")]
pub enum OriginName {
    Parameter,
    TransformedParameter,
    GeneratedQuantity,
}
