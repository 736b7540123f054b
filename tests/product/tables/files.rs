//! Files as people save them.

use manychain::{Data, DecimalMark, Result};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::{assert_fails, bind, table, values};

const DECLARED: &str = "int N, G; array[N] int<lower=1, upper=G> arm; vector[N] y; array[N] int<lower=0> ok;";

fn read(bytes: &[u8]) -> Result<Data> {
    bind(DECLARED, &Data::from_bytes("t.csv", bytes)?)
}

fn column(text: &str) -> Result<Vec<f64>> {
    let data = bind("int N; vector[N] y;", &Data::from_bytes("t.csv", text.as_bytes())?)?;
    Ok(values(&data, "y", &[values(&data, "N", &[])[0] as usize]))
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    let clean = "arm,y,ok\nb,1.5,1\na,-2000.25,0\nb,3,1\n";
    let texts = [
        clean,
        "\u{feff}arm,y,ok\r\nb,1.5,1\r\na,-2000.25,0\r\nb,3,1",
        "arm,y,ok\rb,1.5,1\ra,-2000.25,0\rb,3,1\r",
        "arm;y;ok\nb;1,5;1\na;-2.000,25;0\nb;3;1\n",
        "sep=;\narm;y;ok\nb;1.5;1\na;-2000.25;0\nb;3;1\n",
        "arm\ty\tok\nb\t1,5\tTRUE\na\t\u{2212}2\u{a0}000,25\tFALSE\nb\t3\ttrue\n",
        "arm|y|ok\nb|15e-1|Yes\na|-2,000.25|no\nb|+3|yes\n",
        "\"arm\",\"y\",\"ok\"\n\"b\",\"1,5\",\"1\"\n\"a\",\"-2000,25\",\"0\"\n\"b\",\"3\",\"1\"\n",
        " Arm , Y, \"ok\"\n b , 1.5, 1.0\n\n   \n,,\n\"a\", -2000.25 ,0\nb, 3, 1\n,,\n",
        "Trial 7, by arm\n\narm,y,ok\nb,1.5,1\na,-2000.25,0\nb,3,1\n",
        "Trial 7;;\n;;\narm;y;ok\nb;1,5;1\na;-2000,25;0\nb;3;1\n",
        "# one, two, three\n# four\narm,y,ok\nb,1.5,1\na,-2000.25,0\nb,3,1\n",
        "Series,Yield,Flag\nUnit:,Percent,None\nMultiplier:,1,1\narm,y,ok\nb,1.5,1\na,-2000.25,0\nb,3,1\n",
        "# arm,y,ok\nb,1.5,1\na,-2000.25,0\nb,3,1\n",
        ",arm,y,ok\n0,b,1.5,1\n1,a,-2000.25,0\n2,b,3,1\n",
        "\"arm\"\t\"y\"\t\"ok\"\n\"1\"\t\"b\"\t1.5\t1\n\"2\"\t\"a\"\t-2000.25\t0\n\"3\"\t\"b\"\t3\t1\n",
        "arm,,y,ok\nb,7,1.5,1\na,8,-2000.25,0\nb,9,3,1\n",
        "arm,y,ok\n\u{e9},1.5,1\nf,-2000.25,0\ne\u{301},3,1\n",
        "arm,y,ok,\nb,1.5,1,\na,-2000.25,0,\nb,3,1,\n",
        "arm,y,ok\nb,1.5,1,\na,-2000.25,0,\nb,3,1,\n",
        "n,note,arm,y,note,ok\n9,\"a; b, \"\"c\"\"\nd\",b,1.5,,1\n?,,a,-2000.25,#DIV/0!,0\n7,x,b,3,,1\n",
    ];
    let utf16 = "\u{feff}".encode_utf16().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let latin1 = b"arm,y,ok,town\nb,1.5,1,K\xf6ln\na,-2000.25,0,Bonn\nb,3,1,Ulm\n".to_vec();
    for bytes in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16, latin1]) {
        let data = read(&bytes).unwrap_or_else(|error| panic!("{}\n{error}", String::from_utf8_lossy(&bytes)));
        let all = ["arm", "y", "ok"].map(|name| values(&data, name, &[3]));
        assert_eq!(all, [[2.0, 1.0, 2.0], [1.5, -2000.25, 3.0], [1.0, 0.0, 1.0]]);
    }
}

#[test]
fn a_table_may_have_one_column_or_one_row() {
    assert_eq!(column("y\n1,5\n2\n-3,25\n").unwrap(), [1.5, 2.0, -3.25]);
    assert_eq!(column("y\n1.5\nInf\n").unwrap(), [1.5, f64::INFINITY]);
    assert_eq!(column("x,y\n1,5\n").unwrap(), [5.0]);
    assert_fails(column("y\n1\n\"\"\n3\n"), &["row 2 (line 3)", "is missing"]);
    let notes = bind("int N; vector[N] y;", &table("y\n1\n\n3\n")).unwrap().notes().join("\n");
    assert!(notes.contains("line 3 of t.csv is empty"), "{notes}");
}

#[test]
fn a_mark_that_may_be_for_thousands_needs_evidence() {
    assert_eq!(column("x,y\n1,1.234\n2,12\n").unwrap(), [1.234, 12.0]);
    assert_eq!(column("x;y\n0,5;1.234\n2;12\n").unwrap(), [1234.0, 12.0]);
    assert_eq!(column("x;y\n0,5;1,234\n2;12\n").unwrap(), [1.234, 12.0]);
    assert_eq!(column("x,y\n0.5,\"1,234\"\n2,12\n").unwrap(), [1234.0, 12.0]);
    for text in ["x;y\n1;1.234\n2;12\n", "x\ty\n1\t1,234\n2\t12\n"] {
        assert_fails(column(text), &["row 1 (line 2), column `y`", "decimals or thousands", "--decimal"]);
    }
    let told = table("x;y\n1;1.234\n2;12\n").decimal_mark(DecimalMark::Comma);
    assert_eq!(values(&bind("vector[2] y;", &told).unwrap(), "y", &[2]), [1234.0, 12.0]);
    assert_fails(column("x;y\n1;1,5\n2;2.5\n"), &["line 3", "`2.5`", "decimal comma"]);
}

#[test]
fn what_would_shift_lose_or_invent_a_value_is_refused() {
    let cases: [(&[u8], &[&str]); 13] = [
        (b" \n\n", &["t.csv is empty"]),
        (b"arm,y,ok\n", &["no rows"]),
        (b"arm,y,ok\r\n\r\nb,1,1\r\na,2,5,0\r\nb,3,1\r\n", &["line 4 of t.csv has 4 cells", "quotes"]),
        (b"arm,y,ok\nb,1,1\na,0\nb,3,1\n", &["line 3 of t.csv has 2 cells"]),
        (b"arm,y,ok\nb,1,1\na,2,0\nSource: us\n", &["line 4", "a note"]),
        (b"arm,y,ok\nb,1,1\na,2,0\nTotal,3,1\n", &["row 3 (line 4)", "sum up"]),
        (b"arm,y,ok,size\nb,1,1,\"12\na,2,0,3\nb,3,1,4\n", &["line 2", "quote"]),
        (b"arm,y,ok\nb,1,1\n\na,,0\n", &["row 2 (line 4), column `y` of t.csv, is missing", "--missing nan"]),
        (b"arm,y,ok\nb,1,1\na,2,NA\n", &["row 2 (line 3), column `ok`", "cannot be NaN"]),
        (b"arm,y,ok\nb,1,1\nNA,2,0\n", &["row 2 (line 3), column `arm`", "is missing"]),
        (b"arm,y,ok\nb,1,1\na,about 2,0\n", &["row 2 (line 3), column `y`", "`about 2`"]),
        (b"arm,y,ok,y\nb,1,1,2\na,2,0,3\n", &["column `y` of t.csv is there twice"]),
        (b"arm,y,ok\nK\xf6ln,1,1\nK\xe4ln,2,0\n", &["row 1 (line 2)", "UTF-8"]),
    ];
    for (bytes, phrases) in cases {
        assert_fails(read(bytes), phrases);
    }
}

#[test]
fn a_damaged_table_gives_an_error_or_values_of_one_length() {
    let sample: Vec<char> = "T;\r\n,arm,y,ok\n1,\"é\",1.5,TRUE\n2,b,\"-2,5\",0\n\n3,é, NaN,1\n".chars().collect();
    let program = manychain::Program::new(&format!("data {{ {DECLARED} }}")).unwrap();
    let mut random = SmallRng::seed_from_u64(1);
    for _ in 0..2_000 {
        let mut text = sample.clone();
        for _ in 0..random.random_range(1..5) {
            let (at, other) = (random.random_range(0..text.len()), sample[random.random_range(0..sample.len())]);
            let end = (at + random.random_range(0..9)).min(text.len() - 1).max(at);
            text.splice(at..end, random.random::<bool>().then_some(other));
        }
        let read = Data::from_bytes("t.csv", String::from_iter(text).as_bytes());
        match read.map_err(Into::into).and_then(|data| program.bind(&data)) {
            Ok(data) => assert!(!values(&data, "y", &[values(&data, "N", &[])[0] as usize]).is_empty()),
            Err(error) => assert!(!error.message().is_empty()),
        }
    }
}
