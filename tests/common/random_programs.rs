//! Seeded random Stan programs, whose loops, branches and overwritten arrays are awkward for a compiler.

use manychain::Data;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const ROWS: usize = 50;
const COLUMNS: usize = 5;
const GROUPS: usize = 36;

/// The number of unconstrained coordinates of every program.
pub const DIMENSION: usize = 2 + COLUMNS + GROUPS;

const HEAD: &str = "
functions {
  real clipped(real x) { if (x > 0.5) return 0.5 + 0.1 * x; if (x < -0.5) return -square(x); return x; }
  vector either(vector v, real x) { if (x > 0) return tanh(v); return v * x; }
  real first_above(vector v, real x) { for (i in 1:rows(v)) if (v[i] > x) return v[i]; return x; }
  real halved(real x) { return abs(x) < 0.3 ? x : 0.9 * halved(x / 2); }
}
data {
  int N; int K; int J;
  vector[N] x; matrix[N, K] X;
  array[N] int g; array[N] int h; array[K] int at; array[K] int len;
}
parameters { real a; real<lower=0> s; vector[K] b; vector[J] u; }
model {
  real r = a; real t = 0.3;
  vector[N] v = x * a; vector[N] w = rep_vector(0.1, N); vector[K] c = b; vector[3] e = [a, s, 1]';
  matrix[K, K] M = b * b';
";

pub fn data() -> Data {
    let mut rng = StdRng::seed_from_u64(0);
    let mut reals = |count: usize| (0..count).map(|_| rng.random_range(-1.0..1.0)).collect::<Vec<f64>>();
    let ints = |step: usize, most: usize| (0..ROWS).map(|row| (row * row * step % most + 1) as i32).collect::<Vec<_>>();
    (Data::new().with("N", ROWS as i32).with("K", COLUMNS as i32).with("J", GROUPS as i32))
        .with("x", reals(ROWS))
        .with("X", (0..ROWS).map(|_| reals(COLUMNS)).collect::<Vec<_>>())
        .with("g", ints(7, GROUPS))
        .with("h", ints(3, COLUMNS))
        .with("at", vec![1, 4, 4, 20, 41])
        .with("len", vec![3, 0, 16, 1, 10])
}

/// A point for any of the programs.
pub fn position(seed: u64) -> Vec<f64> {
    let mut rng = StdRng::seed_from_u64(seed);
    (0..DIMENSION).map(|_| f64::from(rng.random_range(-1.0_f32..1.0))).collect()
}

pub fn program(seed: u64) -> String {
    let mut writer =
        Writer { rng: StdRng::seed_from_u64(seed), rows: Vec::new(), columns: Vec::new(), names: 0, loops: 0 };
    let body = writer.statements(5, 3);
    let ending = [
        "target += -square(r);",
        "v ~ normal(w, 2);",
        "c ~ normal(t, s);",
        "target += sin(M) + e[2];",
        "u ~ std_normal();",
    ];
    let ending: String = ending.into_iter().filter(|_| writer.rng.random_bool(0.5)).collect::<Vec<_>>().join("\n");
    format!("{HEAD}{body}{ending}\n}}\n")
}

/// The shortest program that leaving out statements finds, of which `fails` still holds.
pub fn shrunk(text: &str, fails: impl Fn(&str) -> bool) -> String {
    let mut lines: Vec<_> = text[HEAD.len()..].lines().collect();
    for start in (0..lines.len() - 1).rev() {
        let mut depth = 0;
        let closes = |line: &&str| {
            depth += line.matches('{').count() as i32 - line.matches('}').count() as i32;
            depth <= 0
        };
        let Some(last) = lines[start..].iter().position(closes).filter(|_| !lines[start].starts_with('}')) else {
            continue;
        };
        let fewer = [&lines[..start], &lines[start + last + 1..]].concat();
        if fails(&(HEAD.to_owned() + &fewer.join("\n"))) {
            lines = fewer;
        }
    }
    HEAD.to_owned() + &lines.join("\n")
}

struct Writer {
    rng: StdRng,
    /// The indexes in scope that are valid as a row, and as a column.
    rows: Vec<String>,
    columns: Vec<String>,
    names: usize,
    loops: usize,
}

impl Writer {
    /// One of the patterns, with each `$` and a letter replaced by something random of that kind.
    fn fill(&mut self, patterns: &[&str], depth: usize) -> String {
        let mut parts = patterns[self.rng.random_range(0..patterns.len())].split('$');
        let mut text = parts.next().unwrap().to_owned();
        for part in parts {
            let less = depth.saturating_sub(1);
            text += &match &part[..1] {
                "r" => self.real(less),
                "n" => self.index(true),
                "k" => self.index(false),
                "N" => self.long_vector(less),
                "K" => self.short_vector(less),
                "c" => self.fill(
                    &["$r > 0.0123", "x[$n] > 0", "h[$n] == 1", "a > 0.0123 && x[$n] < 0.5", "$r < 0.2123 || $k == 2"],
                    1,
                ),
                "S" => self.statements(3, less),
                other => unreachable!("{other}"),
            };
            text += &part[1..];
        }
        text
    }

    fn index(&mut self, row: bool) -> String {
        let (open, most) = if row { (&self.rows, ROWS) } else { (&self.columns, COLUMNS) };
        match self.rng.random_range(0..10) {
            0 if !row => self.fill(&["h[$n]", "h[$n]", "1 + (a > 0.1234)"], 0),
            1.. if !open.is_empty() => open[self.rng.random_range(0..open.len())].clone(),
            _ => self.rng.random_range(1..=most).to_string(),
        }
    }

    fn real(&mut self, depth: usize) -> String {
        let leaves = [
            "a",
            "s",
            "r",
            "t",
            "0.7",
            "x[$n]",
            "X[$n, $k]",
            "b[$k]",
            "c[$k]",
            "v[$n]",
            "w[$n]",
            "u[g[$n]]",
            "M[$k, $k]",
            "e[2]",
        ];
        let branches = [
            "($r + $r)",
            "($r - $r)",
            "tanh($r * $r)",
            "$r / (2 + square($r))",
            "sin($r)",
            "log1p_exp($r)",
            "($c ? $r : $r)",
            "log_sum_exp($r, $r)",
            "clipped(sin($r))",
            "halved(sin($r))",
            "tanh(X[$n] * $K)",
            "mean($K)",
            "first_above($K, 0.1234)",
            "log(s) * x[$n]",
            "-$r",
        ];
        if depth == 0 || self.rng.random_bool(0.3) { self.fill(&leaves, 0) } else { self.fill(&branches, depth) }
    }

    fn long_vector(&mut self, depth: usize) -> String {
        let leaves = ["x", "v", "w", "u[g]", "c[h]", "X[:, $k]", "reverse(v)"];
        let branches = [
            "($N + $N)",
            "tanh($N .* $N)",
            "($r + $N)",
            "(X * $K)",
            "(sin($r) * $N)",
            "either($N, a)",
            "sin(cumulative_sum($N))",
        ];
        self.fill(if depth == 0 { &leaves } else { &branches }, depth)
    }

    fn short_vector(&mut self, depth: usize) -> String {
        let leaves = ["b", "c", "X[$n]'", "M[:, $k]", "v[2:(K + 1)]", "diagonal(M)"];
        let branches = [
            "($K - $K)",
            "tanh(M * $K)",
            "softmax($K)",
            "(sin($r) * $K)",
            "either($K, a - 0.1234)",
            "append_row($r, c[2:])",
        ];
        self.fill(if depth == 0 { &leaves } else { &branches }, depth)
    }

    fn statements(&mut self, most: usize, depth: usize) -> String {
        (0..self.rng.random_range(1..=most)).map(|_| self.statement(depth) + "\n").collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        let simple = [
            "r = sin($r);",
            "t += 0.1 * sin($r);",
            "v[$n] = sin($r);",
            "w[$n] += 0.1 * sin($r);",
            "c[$k] = sin($r);",
            "M[$k, $k] = sin($r);",
            "e[1] = sin($r); e[2] = e[1] * e[3];",
            "target += sin($r);",
            "x[$n] ~ normal($r, s);",
            "c = tanh($K);",
            "M[$k] = tanh($K)';",
            "for (k in 1:K) c[k] = sin(b[k] + $r); target += log_sum_exp(c);",
        ];
        let whole =
            ["v = tanh($N);", "w += 0.1 * $N;", "w = $N;", "x ~ normal($N, s);", "$K ~ normal(0, 2);", "M = M';"];
        match self.rng.random_range(0..10) {
            0..=1 if self.loops == 0 => self.fill(&whole, 3),
            2..=4 if depth > 0 => self.looped(depth),
            5 if depth > 0 => self.fill(&["if ($c) {\n$S}", "if ($c) {\n$S} else {\n$S}"], depth),
            6 if self.loops > 0 => {
                self.fill(&["if ($c) continue;", "if ($c) break;", "t = sin(t + $r);", "target += sin($r);"], 2)
            }
            _ => self.fill(&simple, 3),
        }
    }

    fn looped(&mut self, depth: usize) -> String {
        self.names += 1;
        let (i, scopes) = (format!("i{}", self.names), (self.rows.len(), self.columns.len()));
        let column = self.index(false);
        let head = match self.rng.random_range(if self.rows.is_empty() { 0 } else { 4 }..8) {
            0..=1 => {
                self.rows.push(i.clone());
                format!("for ({i} in 1:N) {{")
            }
            2 => {
                self.rows.extend([i.clone(), format!("{i} - 1")]);
                format!("for ({i} in 2:N) {{")
            }
            3 => {
                self.rows.push(i.clone());
                format!(
                    "target += sum(sin(segment(v, at[{column}], len[{column}]) * s));\nfor ({i} in at[{column}]:(at[{column}] + len[{column}] - 1)) {{"
                )
            }
            4 => format!("real {i} = 1.0123 + square(a); while ({i} > 0.4) {{ {i} *= 0.5; t = sin(t * {i} + s);"),
            5 => {
                self.columns.push(i.clone());
                format!("for ({i} in 1:({column})) {{")
            }
            _ => {
                self.columns.push(i.clone());
                format!("for ({i} in 1:{}) {{", if self.rng.random_bool(0.7) { "K" } else { "2" })
            }
        };
        self.loops += 1;
        let body = self.statements(3, depth - 1);
        self.loops -= 1;
        self.rows.truncate(scopes.0);
        self.columns.truncate(scopes.1);
        format!("{head}\n{body}}}")
    }
}
