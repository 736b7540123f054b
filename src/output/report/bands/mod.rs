//! Bands of a vector quantity against another, over observed points or reference curves.

mod draw;
mod layer;

use std::fmt;
use std::str::FromStr;

pub use self::draw::bands;
use crate::{Error, Model, Result, error};

const EXAMPLE: &str = "an example is `line ~ x_grid, points y ~ x | group, curve truth, quantiles 0.025 0.975`";
/// The most clauses in one figure.
const CLAUSES: usize = 12;

/// One figure of bands, parsed from clauses with commas between them.
///
/// | Clause | What it draws |
/// |---|---|
/// | `Y ~ X \| GROUP` | The median and intervals of `Y` against `X`. Several such stand side by side. |
/// | `points Y ~ X \| GROUP` | Dots |
/// | `curve Y ~ X \| GROUP` | A reference curve |
/// | `quantiles P P ...` | The edges of the bands |
///
/// `~ X` and `| GROUP` may be left out.
///
/// ```
/// let bands: manychain::Bands = "line ~ x_grid, points y ~ x | group".parse()?;
/// # Ok::<(), manychain::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Bands {
    text: String,
    /// There is at least one.
    clauses: Vec<Clause>,
    quantiles: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
struct Clause {
    kind: Kind,
    y: String,
    x: Option<String>,
    group: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Bands,
    Points,
    Curve,
}

impl Bands {
    /// Whether a model has what is named, in sizes that match. It needs no draws.
    pub fn check(&self, model: &Model) -> Result<()> {
        layer::align(self, model.labels(), |name| {
            let variable = model.variables().iter().find(|variable| variable.name == name);
            variable.map_or_else(|| model.expression_sizes(name), |variable| Ok(variable.sizes.clone()))
        })
        .map(drop)
    }
}

impl FromStr for Bands {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong =
            |cause: String| error::Error::usage(format!("cannot read the bands `{text}`: {cause}")).note(EXAMPLE);
        let mut bands = Self { text: text.trim().to_owned(), clauses: Vec::new(), quantiles: Vec::new() };
        for clause in split(text, ',') {
            // A variable may have a keyword's name.
            let keyword =
                clause.split_once(char::is_whitespace).filter(|(_, rest)| !rest.trim().starts_with(['~', '|']));
            match keyword {
                Some(("quantiles", rest)) => bands.quantiles = probabilities(rest).map_err(wrong)?,
                Some(("points", rest)) => bands.clauses.push(Clause::read(Kind::Points, rest).map_err(wrong)?),
                Some(("curve", rest)) => bands.clauses.push(Clause::read(Kind::Curve, rest).map_err(wrong)?),
                Some(("bands", rest)) => bands.clauses.push(Clause::read(Kind::Bands, rest).map_err(wrong)?),
                _ if clause.parse::<f64>().is_ok() => {
                    return Err(wrong("put spaces between quantiles, not commas".to_owned()).into());
                }
                _ => bands.clauses.push(Clause::read(Kind::Bands, clause).map_err(wrong)?),
            }
        }
        match bands.clauses.len() {
            1..=CLAUSES => Ok(bands),
            count => Err(wrong(format!("a figure draws from 1 to {CLAUSES} things, and this has {count}")).into()),
        }
    }
}

impl fmt::Display for Bands {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)
    }
}

impl Clause {
    fn read(kind: Kind, text: &str) -> Result<Self, String> {
        let two = |text, separator| match split(text, separator)[..] {
            ref parts if parts.contains(&"") => Err("a name is missing".to_owned()),
            [first] => Ok((first, None)),
            [first, second] => Ok((first, Some(second.to_owned()))),
            _ => Err(format!("a clause has more than one `{separator}`")),
        };
        let (formula, group) = two(text, '|')?;
        let (y, x) = two(formula, '~')?;
        Ok(Self { kind, y: y.to_owned(), x, group })
    }
}

fn probabilities(text: &str) -> Result<Vec<f64>, String> {
    let probability = |word: &str| {
        let number = word.parse().ok().filter(|number| (0.0..=1.0).contains(number));
        number.ok_or_else(|| format!("the quantile `{word}` is not a probability from 0 to 1"))
    };
    text.split_whitespace().map(probability).collect()
}

/// Splits outside brackets, and trims.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let parts = text.split(|letter| {
        depth += i32::from(matches!(letter, '[' | '(' | '{')) - i32::from(matches!(letter, ']' | ')' | '}'));
        letter == separator && depth == 0
    });
    parts.map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clauses_are_read_around_brackets_and_keywords() {
        let bands: Bands =
            "curve ~ terms, curve fmax(a[1,2], b), points y~x | g, quantiles 0.005 0.995".parse().unwrap();
        let clauses: Vec<_> =
            bands.clauses.iter().map(|it| (it.kind, &*it.y, it.x.as_deref(), it.group.as_deref())).collect();
        let expected = [
            (Kind::Bands, "curve", Some("terms"), None),
            (Kind::Curve, "fmax(a[1,2], b)", None, None),
            (Kind::Points, "y", Some("x"), Some("g")),
        ];
        assert_eq!((clauses, bands.quantiles), (expected.into(), vec![0.005, 0.995]));
    }

    #[test]
    fn mistakes_are_named() {
        let cases = [
            ("", "a name is missing"),
            ("y ~", "a name is missing"),
            ("y ~ x ~ z", "more than one `~`"),
            ("y, quantiles 5 95", "`5` is not a probability"),
            ("y, quantiles 0.1,0.9", "spaces between quantiles"),
            ("quantiles 0.1", "this has 0"),
        ];
        for (text, cause) in cases {
            let error = text.parse::<Bands>().unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
