//! The command line: each command is a few calls of the library, and a report.

mod arguments;
mod terminal;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Check, Command, Density, DeviceName, Format, Inputs, Sample};
use self::terminal::{Status, cancel_on_interrupt, complain, echo, say, show, write_out};
use crate::output::{CheckReport, Devices, FitReport, abridged};
use crate::{Data, ErrorKind, Fit, Model, Problem, Program, Result, data};

/// The exit status.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Fault = 1,
    Usage = 2,
    Untrusted = 3,
}

/// Runs the command that the process's arguments ask for.
pub fn main() -> ExitCode {
    let Arguments { command, format } = Arguments::parse();
    let exit = match command {
        Command::Sample(arguments) => sample(&arguments, format),
        Command::Density(arguments) => density(&arguments, format),
        Command::Check(arguments) => check(&arguments, format),
        Command::Devices => show(&pollster::block_on(Devices::find()), format).map(|()| Exit::Done),
    };
    ExitCode::from(exit.unwrap_or_else(|error| {
        complain(&error);
        if error.kind() == ErrorKind::Usage { Exit::Usage } else { Exit::Fault }
    }) as u8)
}

fn sample(arguments: &Sample, format: Format) -> Result<Exit> {
    let mut options = arguments.options()?;
    let program = read(&arguments.inputs)?;
    let model = compile(&program, &arguments.inputs, options.seed)?;
    let names = arguments.variables();
    let named = if names.is_empty() { None } else { Some(model.select(&names)?) };
    options.init = match &arguments.tuning.init {
        None => Vec::new(),
        Some(zero) if zero == "0" => vec![Some(0.0); model.dimension()],
        Some(path) => model.unconstrain(&Data::read(path)?)?,
    };
    let seeded = |error: crate::Error| error.note(format!("the seed was {}", options.seed));

    cancel_on_interrupt(&options.cancel);
    let status = Status::new("Starting");
    let fit = model.sample_watched(&options, |progress| status.update(progress)).map_err(seeded)?;
    drop(status);
    // From here on there is nothing to keep, so Ctrl-C ends the process.
    options.cancel.cancel();

    let is_abridged = named.is_none() && format == Format::Table;
    let selection = named.unwrap_or_else(|| if is_abridged { abridged(&model, &fit) } else { model.select_all() });
    let status =
        Status::new(if names.is_empty() { "Summarising (--variables makes this quicker)" } else { "Summarising" });
    let summaries = fit.summarise(&selection, &arguments.probabilities()).map_err(seeded)?;
    drop(status);
    echo_model_block(&model, &fit)?;
    echo(&summaries.printed);

    let report = FitReport { fit: &fit, summaries: &summaries, abridged: is_abridged };
    show(&report, format)?;
    if format == Format::Csv || (format == Format::Json && !fit.converged()) {
        say(&report.account());
    }
    Ok(judged(fit.problems()))
}

/// The chains run the model block in silence, so what it prints is shown for one draw.
fn echo_model_block(model: &Model<'_>, fit: &Fit) -> Result<()> {
    if let Some(draw) = fit.run().draws.column_iter().next().filter(|_| model.prints()) {
        echo(&model.trace(draw.as_slice())?.printed);
    }
    Ok(())
}

fn density(arguments: &Density, format: Format) -> Result<Exit> {
    const EXPLAINED_POINTS: usize = 20;
    let Density { inputs, at } = arguments;
    let program = read(inputs)?;
    let model = compile(&program, inputs, inputs.seed.unwrap_or_default())?;
    let points = data::read_points(at, model.dimension())?;
    let densities = model.density(&points, inputs.device.into())?;
    let rejected = |point: &usize| !densities.log_densities[*point].is_finite();
    for point in (0..points.ncols()).filter(|point| model.prints() || rejected(point)).take(EXPLAINED_POINTS) {
        let trace = model.trace(points.column(point).as_slice())?;
        echo(&trace.printed);
        if rejected(&point) {
            let unchecked = "the log density or its gradient is not finite".to_owned();
            let reason = trace.rejection.map_or(unchecked, |error| error.to_string().replacen("error: ", "", 1));
            say(&format!("point {} is rejected: {reason}", point + 1));
        }
    }
    show(&densities, format)?;
    densities.problems.iter().for_each(|problem| say(&problem.to_string()));
    Ok(judged(&densities.problems))
}

fn check(arguments: &Check, format: Format) -> Result<Exit> {
    let Check { inputs, ir, wgsl } = arguments;
    let program = read(inputs)?;
    let for_gpu = *wgsl || inputs.device == DeviceName::Gpu;
    let compiles = *ir || for_gpu || !inputs.data.is_empty() || !inputs.set.is_empty();
    let model = compiles.then(|| compile(&program, inputs, inputs.seed.unwrap_or_default())).transpose()?;
    let shader = model.as_ref().filter(|_| for_gpu).map(Model::wgsl).transpose()?;
    let listings = [model.as_ref().filter(|_| *ir).map(Model::ir), shader.filter(|_| *wgsl)];
    if *ir || *wgsl {
        write_out(|out| listings.iter().flatten().try_for_each(|listing| writeln!(out, "{}", listing.trim_end())))?;
    } else {
        show(&CheckReport { path: &inputs.program, model: model.as_ref() }, format)?;
    }
    Ok(Exit::Done)
}

fn read(inputs: &Inputs) -> Result<Program> {
    Program::read_including(&inputs.program, &inputs.include_path)
}

fn compile<'a>(program: &'a Program, inputs: &Inputs, seed: u64) -> Result<Model<'a>> {
    let status = Status::new("Compiling");
    let mut data = Data::new();
    for path in &inputs.data {
        data = data.merge(Data::read(path)?);
    }
    for (name, value) in &inputs.set {
        data = data.set(name, value)?;
    }
    let model = program.compile(&data, seed)?;
    drop(status);
    echo(model.printed());
    Ok(model)
}

fn judged(problems: &[Problem]) -> Exit {
    if problems.is_empty() { Exit::Done } else { Exit::Untrusted }
}
