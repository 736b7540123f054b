//! A column of ISO dates as years, months and days.

use chrono::{Datelike, NaiveDate};

use super::{Field, is_missing};
use crate::error::Result;

const ISO: &str = "write dates year first, as in 2024-01-31";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatePart {
    Year,
    Month,
    Day,
    /// Days since 1970-01-01.
    Serial,
}

impl DatePart {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Year, Self::Month, Self::Day, Self::Serial].into_iter().find(|it| it.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Year => "year",
            Self::Month => "month",
            Self::Day => "day",
            Self::Serial => "serial",
        }
    }

    fn of(self, date: NaiveDate) -> f64 {
        match self {
            Self::Year => date.year().into(),
            Self::Month => date.month().into(),
            Self::Day => date.day().into(),
            Self::Serial => date.to_epoch_days().into(),
        }
    }
}

/// `2024-01-31` or `2024/01/31`, with or without a time of day after it.
fn date(cell: &str) -> Option<NaiveDate> {
    let (date, _time) = cell.split_once(['T', ' ']).unwrap_or((cell, ""));
    let mut parts = date.split(['-', '/']);
    let mut part = |digits| parts.next().filter(|part| part.len() == digits)?.parse::<u32>().ok();
    NaiveDate::from_ymd_opt(part(4)? as i32, part(2)?, part(2)?).filter(|_| parts.next().is_none())
}

/// `31/01/2024`, `1/31/24` or `31 Jan 2024`.
fn has_year_last(cell: &str) -> bool {
    let digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit()).then_some(part.len());
    let is_month = |part: &str| part.len() > 2 && part.chars().all(char::is_alphabetic);
    let [day, month, year, ..] = cell.split(['/', '.', '-', ' ']).collect::<Vec<_>>()[..] else { return false };
    matches!((digits(day), digits(year)), (Some(1 | 2), Some(2 | 4)))
        && (matches!(digits(month), Some(1 | 2)) || is_month(month))
}

impl Field<'_> {
    /// With NaN in the missing cells.
    pub fn date_parts(self, part: DatePart) -> Result<Vec<f64>> {
        let read = |cell: &str| date(cell).map(|date| part.of(date)).or_else(|| is_missing(cell).then_some(f64::NAN));
        let fault = |row| self.fault(row, "which is not an ISO date").note(ISO);
        (0..self.table.rows()).map(|row| read(&self.column().cell(row)).ok_or_else(|| fault(row))).collect()
    }

    /// Whether its first value is an ISO date.
    pub fn has_dates(self) -> bool {
        self.first_value().is_some_and(|row| date(&self.column().cell(row)).is_some())
    }

    /// Whether its first value is a date of another form.
    pub fn has_other_dates(self) -> bool {
        self.first_value().is_some_and(|row| has_year_last(&self.column().cell(row)))
    }

    /// Refuses dates whose sorted order is not their order in time.
    pub fn check_sortable(self) -> Result<()> {
        match self.first_value() {
            Some(row) if self.has_other_dates() => {
                Err(self.fault(row, "and such dates do not sort in order of time").note(ISO))
            }
            _ => Ok(()),
        }
    }

    fn first_value(self) -> Option<usize> {
        (0..self.table.rows()).find(|&row| !is_missing(&self.column().cell(row)))
    }
}
