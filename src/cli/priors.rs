//! The flags that change a program's priors, and those that ask what follows from its prior and likelihood.

use clap::Args;

use super::inputs::Inputs;
use super::terminal::Status;
use crate::{Changes, Fit, Group, Model, Pointwise, Program, Result, Selection};

/// The most numbers that `prior` saves as replicates without being asked to.
const UNASKED_NUMBERS: usize = 1 << 26;

/// Which statements are prior and which likelihood.
#[derive(Args)]
pub struct Roles {
    /// Take the density of this variable, or the statement on this line, for a prior; may repeat
    #[arg(long, value_name = "VARIABLE|LINE,...", value_delimiter = ',', help_heading = "Priors")]
    as_prior: Vec<String>,
    /// Take it for likelihood
    #[arg(long, value_name = "VARIABLE|LINE,...", value_delimiter = ',', help_heading = "Priors")]
    as_likelihood: Vec<String>,
}

#[derive(Args)]
pub struct Replaced {
    /// Replace a parameter's prior, as in 'coef ~ student_t(3, 0, s)', where --set may give s; may repeat
    #[arg(long, value_name = "'NAME ~ DIST(...)'", help_heading = "Priors")]
    prior: Vec<String>,
    #[command(flatten)]
    roles: Roles,
}

/// What is worked out from a fit besides its summary.
#[derive(Args, Default)]
pub struct Extras {
    /// Say how much each parameter depends on the prior and on the likelihood, by power scaling
    #[arg(long, help_heading = "Priors")]
    pub sensitivity: bool,
    /// Save each observation's log likelihood with --output, for ArviZ's loo
    #[arg(long, requires = "output", help_heading = "Output")]
    pub log_lik: bool,
    /// Compare the data with data sets drawn from the fit, and save those with --output
    #[arg(long, help_heading = "Output")]
    pub replicates: bool,
}

impl Roles {
    pub fn changes(&self) -> Changes {
        Changes { as_prior: self.as_prior.clone(), as_likelihood: self.as_likelihood.clone(), ..Changes::default() }
    }
}

impl Replaced {
    /// Reads the program, and changes it.
    pub fn read(&self, inputs: &Inputs, without_likelihood: bool) -> Result<Program> {
        let names = inputs.set.iter().filter(|_| !self.prior.is_empty()).map(|(name, _)| name.clone()).collect();
        let priors = self.prior.clone();
        inputs.read()?.changed(&Changes { priors, inputs: names, without_likelihood, ..self.roles.changes() })
    }
}

impl Extras {
    pub fn replicates(replicates: bool) -> Self {
        Self { replicates, ..Self::default() }
    }

    /// Refuses, before any sampling, what the program does not allow.
    pub fn check(&self, model: &Model) -> Result<()> {
        if self.sensitivity {
            model.program().statements()?;
        }
        let asked = [(self.log_lik, Group::LogLikelihood), (self.replicates, Group::Replicates)];
        asked.into_iter().filter(|(is_asked, _)| *is_asked).try_for_each(|(_, group)| model.check_pointwise(group))
    }

    /// Has the fit carry what was asked for. A fit of the prior is always compared with the data, if it can be.
    pub fn add_to(&self, fit: &mut Fit, named: Option<&Selection>) -> Result<()> {
        let draws = fit.run().layout.draws();
        if draws == 0 {
            return Ok(());
        }
        let _status = Status::new("Working through the prior and the likelihood");
        if self.sensitivity {
            fit.add_sensitivity(named)?;
        }
        if self.log_lik {
            fit.attach(Group::LogLikelihood, fit.log_likelihood()?.draws);
        }
        let is_small = |replicates: &Pointwise| replicates.draws.held().len().saturating_mul(draws) <= UNASKED_NUMBERS;
        if (self.replicates || fit.is_prior())
            && let Some(replicates) = fit.add_predictive_check()?
            && (self.replicates || named.is_none() && is_small(&replicates))
        {
            fit.attach(Group::Replicates, replicates.draws);
        }
        Ok(())
    }
}
