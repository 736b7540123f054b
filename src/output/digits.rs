//! Numbers with as many digits as mean something.

/// Significant digits for a number whose error is not known, or is zero.
const PLAIN_DIGITS: i32 = 6;
/// No more than an `f64` always holds.
const MOST_DIGITS: i32 = 15;

/// The power of ten of a number's leading digit.
pub fn magnitude(number: f64) -> Option<i32> {
    (number.is_finite() && number != 0.0).then(|| number.abs().log10().floor() as i32)
}

/// A number whose last digit has the given power of ten.
pub fn rounded(number: f64, last: i32) -> String {
    if !number.is_finite() {
        return number.to_string();
    }
    let first = magnitude(number).unwrap_or(last);
    let last = last.max(first - MOST_DIGITS + 1);
    let unit = 10f64.powi(last);
    if number.abs() < unit / 2.0 {
        return if (-7..0).contains(&last) { format!("{:.*}", -last as usize, 0.0) } else { "0".to_owned() };
    }
    if (last < -7 && first < -3) || (last > 0 && first >= 9) {
        let number = if first < last { unit.copysign(number) } else { number };
        return format!("{number:.*e}", (first - last).max(0) as usize);
    }
    if last > 0 { format!("{:.0}", (number / unit).round() * unit) } else { format!("{number:.*}", -last as usize) }
}

/// A number to some significant digits.
pub fn significant(number: f64, digits: i32) -> String {
    // Rounding may carry into a new leading digit.
    let number = format!("{number:.*e}", digits as usize - 1).parse().unwrap_or(number);
    rounded(number, magnitude(number).map_or(0, |first| first - digits + 1))
}

/// A number that has no Monte Carlo error, without trailing zeros.
pub fn plain(number: f64) -> String {
    let whole = number.fract() == 0.0 && number.abs() < 1e15;
    let text = if whole { rounded(number, 0) } else { significant(number, PLAIN_DIGITS) };
    let (digits, exponent) = text.split_at(text.find('e').unwrap_or(text.len()));
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.').to_owned() + exponent } else { text }
}

/// A count with commas between its thousands.
pub fn grouped(count: usize) -> String {
    if count < 1000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1000), count % 1000) }
}

/// A count and its noun.
pub fn counted(count: usize, singular: &str, plural: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { singular } else { plural })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_stop_at_the_asked_digit() {
        let cases = [
            (1.966_77, -4, "1.9668"),
            (-0.000_04, -3, "0.000"),
            (123_456.0, 2, "123500"),
            (40.0, 2, "0"),
            (1.234_56e12, 9, "1.235e12"),
            (-1.234_56e-9, -11, "-1.23e-9"),
            (7e-12, -11, "1e-11"),
            (1.000_000_012_34, -10, "1.0000000123"),
            (0.1, -300, "0.100000000000000"),
            (f64::NEG_INFINITY, 0, "-inf"),
        ];
        for (number, last, text) in cases {
            assert_eq!(rounded(number, last), text);
        }
    }

    #[test]
    fn every_size_of_number_and_of_error_gives_a_short_text_near_the_number() {
        for first in -323..=308 {
            let number: f64 = format!("-1.2345e{first}").parse().unwrap();
            for last in -324..=308 {
                let text = rounded(number, last);
                let allowed = 10f64.powi(last).max(number.abs() * 1e-13).max(1e-307);
                assert!(text.len() < 24 && (text.parse::<f64>().unwrap() - number).abs() <= allowed, "{text}");
            }
        }
    }

    #[test]
    fn exact_numbers_have_no_trailing_zeros() {
        let texts = [0.0, 100.0, 0.25, 1234567.0, 1.0 / 3.0, 2e-20, 1e300].map(plain);
        assert_eq!(texts, ["0", "100", "0.25", "1234567", "0.333333", "2e-20", "1e300"]);
        assert_eq!([0.0996, 0.034, 960.0].map(|error| significant(error, 1)), ["0.1", "0.03", "1000"]);
        assert_eq!([7, 1000, 12_034_005].map(grouped), ["7", "1,000", "12,034,005"]);
    }
}
