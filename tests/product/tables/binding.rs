//! Which columns fill which variables, and the sizes and codes that follow.

use manychain::{Column, Data, Program, Table};

use super::{assert_fails, bind, named_table, table, values};

const GROUPED: &str = "int N, J; array[N] int<lower=1, upper=J> county; vector[N] y; vector[J] u;";

#[test]
fn columns_make_a_matrix_either_way_round() {
    let data = table("A,B,C,y\n1,2,3,7\n4,5,6,8\n");
    let bound = bind("int N, K; matrix[N, K] X; vector[N] y;", &data.clone().bind("X", &["c", "A..B"])).unwrap();
    assert_eq!(values(&bound, "X", &[2, 3]), [3., 1., 2., 6., 4., 5.]);
    assert_eq!((values(&bound, "N", &[]), values(&bound, "K", &[])), (vec![2.0], vec![3.0]));
    let bound = bind("int N, K; array[K] vector[N] X; vector[N] y;", &data.clone().bind("X", &["A", "B"])).unwrap();
    assert_eq!(values(&bound, "X", &[2, 2]), [1., 4., 2., 5.]);
    let numbered = bind("int N, K; matrix[N, K] X;", &table("x2,x1,X\n1,2,9\n3,4,9\n")).unwrap();
    assert_eq!(values(&numbered, "X", &[2, 2]), [2., 1., 4., 3.]);
    assert_fails(bind("int N, K; matrix[N, K] X;", &data), &["`X` is missing", "`A`, `B`, `C`, `y`", "--bind X="]);
    assert_fails(bind("int N, K; matrix[N, K] X;", &data.bind("X", &["A", "D"])), &["no column `D`"]);
}

#[test]
fn case_is_ignored_only_where_that_is_unambiguous() {
    let bound = bind("int N; array[N] int n; vector[N] y;", &table("n,Y,y\n5,1,2\n6,3,4\n")).unwrap();
    assert_eq!([values(&bound, "n", &[2]), values(&bound, "y", &[2])], [[5., 6.], [2., 4.]]);
    assert_eq!(values(&bind("int N; vector[N] y;", &table("N,y\n9,1\n9,2\n")).unwrap(), "N", &[]), [2.0]);
    assert_fails(bind("vector[1] age;", &table("Age,AGE\n1,2\n")), &["`Age`", "`AGE`", "--bind age=Age"]);
    assert_fails(bind("vector[1] x, X;", &table("x,z\n1,2\n")), &["`X` is missing"]);
}

#[test]
fn other_sources_give_scalars_and_must_agree() {
    let declared = "int N, M; vector[N] y; vector[M] grid; real scale;";
    let data = table("y,scale\n1,3\n2,3\n").set("grid", "[0, 1, 2]").unwrap();
    let bound = bind(declared, &data).unwrap();
    assert_eq!([values(&bound, "M", &[]), values(&bound, "scale", &[])], [[3.0], [3.0]]);
    assert_eq!(values(&bind(declared, &data.clone().with("y", [7])).unwrap(), "N", &[]), [1.0]);
    assert_fails(bind(declared, &data.with("N", 3)), &["`N` is given as 3", "gives 2 values"]);
    assert_fails(bind("real scale;", &table("scale,y\n3,1\n4,1\n")), &["row 2", "`scale` has one value"]);
    assert_fails(bind("real a, b;", &table("y\n3\n")), &["`a` is missing", "--set a=", "also missing: `b`"]);
    let both = table("y\n1\n2\n").merge(Data::from_json(r#"{"y": [1, 3]}"#).unwrap());
    assert_fails(Program::new("data { vector[2] y; }").unwrap().compile(&both, 0), &["different values", "t.csv"]);
    let two = table("x\n1\n2\n").merge(named_table("dir/new.csv", "x\n3\n"));
    assert_fails(bind("int N; vector[N] x;", &two), &["t.csv", "new.csv"]);
    assert_eq!(values(&bind("int N; vector[N] x;", &two.bind("x", &["new.csv:x"])).unwrap(), "x", &[1]), [3.0]);
}

#[test]
fn columns_of_one_range_share_their_codes() {
    let games = table("home,away\nb,c\nc,a\n");
    let bounded = bind("int N, T; array[N] int<lower=1, upper=T> home, away;", &games).unwrap();
    let used = "data { int N, T; array[N] int home, away; } parameters { vector[T] skill; }
        model { for (n in 1:N) target += skill[home[n]] - skill[away[n]]; }";
    for data in [bounded, Program::new(used).unwrap().bind(&games).unwrap()] {
        assert_eq!([values(&data, "home", &[2]), values(&data, "away", &[2])], [[2., 3.], [3., 1.]]);
        assert_eq!(values(&data, "T", &[]), [3.0]);
    }
    let apart = bind("array[2] int home, away;", &table("home,away\nb,b\nc,a\n"));
    assert_fails(apart, &["b would be 2 in `away`, but 1 in `home`"]);
}

#[test]
fn what_is_missing_among_numbers_may_be_a_label() {
    let data = table("arm,y\nND,1\n-,ND\nNa,-\n");
    assert_eq!(values(&bind("array[3] int<lower=1> arm;", &data).unwrap(), "arm", &[3]), [2., 1., 3.]);
    assert_fails(bind("vector[3] y;", &data), &["row 2", "is missing: it holds `ND`", "2 of its 3 cells"]);
    assert_fails(bind("array[2] int arm;", &table("arm,y\na,1\nnan,2\n")), &["row 2", "is missing"]);
}

#[test]
fn labels_that_look_alike_are_pointed_out() {
    for twin in ["dose a", "DoseA", "Dose A.", "\u{ff24}ose A"] {
        let data = bind("array[2] int arm;", &table(&format!("arm,x\nDose A,1\n{twin},2\n"))).unwrap();
        assert!(data.notes().iter().any(|note| note.contains(twin) && note.contains("look alike")), "{twin}");
    }
}

#[test]
fn labels_may_be_listed_in_their_order() {
    let declared = "int N, K; array[N] int<lower=1, upper=K> y;";
    let data = table("y,x\nlow,1\nhigh,2\n");
    let bound = bind(declared, &data.clone().labelled("K", &["low", "mid", "high"])).unwrap();
    assert_eq!((values(&bound, "y", &[2]), values(&bound, "K", &[])), (vec![1., 3.], vec![3.]));
    assert_fails(bind(declared, &data.clone().labelled("K", &["low"])), &["row 2", "`high`", "not among"]);
    assert_fails(bind(declared, &data.with("K", 3)), &["`K` is given as 3", "2 labels", "--labels"]);
    let frame = Table::new("frame").with("y", Column::ordered(["low", "high"], &["low", "mid", "high"])).unwrap();
    assert_eq!(values(&bind(declared, &frame.into()).unwrap(), "y", &[2]), [1., 3.]);
}

#[test]
fn numbers_are_indexes_unless_they_are_coded() {
    let declared = "int N, J; array[N] int<lower=1, upper=J> id; array[J] real u;";
    let of = |text| table(text).with("u", [0; 3]);
    assert_eq!(values(&bind(declared, &of("id,x\n3,0\n1,0\n")).unwrap(), "id", &[2]), [3., 1.]);
    let coded = bind(declared, &of("id,x\n310,0\n9,0\n25,0\n").bind("id", &["id:code"])).unwrap();
    assert_eq!(values(&coded, "id", &[3]), [3., 1., 2.]);
    assert_fails(bind(declared, &of("id,x\n1,0\ntwo,0\n")), &["row 2", "`two`", "id:code"]);
    let program = Program::new("data { int N, J; array[N] int<lower=1, upper=J> id; } parameters { vector[J] a; }");
    assert_fails(program.unwrap().bind(&table("id,x\n308,0\n372,0\n")), &["`J` is unclear", ":code", "--set J=372"]);
    let counts = Program::new("data { int N, T; array[N] int<lower=0, upper=T> y; } parameters { vector[T] a; }");
    assert_fails(counts.unwrap().bind(&table("y,x\n1,0\n2,0\n")), &["`T` is missing"]);
    assert_fails(bind("vector[2] y;", &table("y,x\nM,0\nF,0\n")), &["`M`, which is not a number"]);
    assert_fails(bind("array[2] int y;", &table("y,x\n1,0\n2.5,0\n")), &["row 2", "`2.5`", "an int"]);
}

#[test]
fn values_for_each_group_are_matched_by_label() {
    let houses = table("county,y\nb,1\na,2\nb,3\n");
    let with = |text| bind(GROUPED, &houses.clone().merge(named_table("counties.csv", text)));
    for text in ["county,u\nc,30\nb,20\na,10\n", "u,name\n20,b\n30,c\n10,a\n"] {
        let data = with(text).unwrap();
        assert_eq!([values(&data, "u", &[3]), values(&data, "county", &[3])], [[10., 20., 30.], [2., 1., 2.]]);
    }
    assert_fails(with("u,v\n20,0\n10,0\n"), &["the rows of `u`", "do not say for which"]);
    assert_fails(with("county,u\nb,20\nc,30\n"), &["counties.csv has no row for `u[a]`"]);
    for text in ["county,y,u\nb,1,20\na,2,10\nb,3,20\n", "county,y,u\n2,1,20\n1,2,10\n2,3,20\n"] {
        assert_eq!(values(&bind(GROUPED, &table(text)).unwrap(), "u", &[2]), [10., 20.]);
    }
    assert_fails(bind(GROUPED, &table("county,y,u\nb,1,20\nb,3,21\n")), &["row 2", "one value for each `county`"]);
}

#[test]
fn a_choice_is_coded_in_the_order_of_its_columns() {
    let declared = "int N, J; array[N] int<lower=1, upper=J> y; matrix[N, J] price;";
    let data = table("y,car,bus\nbus,1,2\ncar,3,4\n").bind("price", &["car", "bus"]);
    assert_eq!(values(&bind(declared, &data).unwrap(), "y", &[2]), [2., 1.]);
    assert_fails(bind(declared, &data.labelled("J", &["bus", "car"])), &["not in the order"]);
    let unnamed = table("y,p,q\nbus,1,2\ncar,3,4\n").bind("price", &["p", "q"]);
    assert_fails(bind(declared, &unnamed), &["the columns of `price`", "--labels J="]);
}

#[test]
fn dates_fill_years_months_and_days() {
    let declared = "int N; array[N] int year, month, day; vector[N] t;";
    let frame = Table::new("frame").with("when", Column::dates([Some(19_782), Some(-1)])).unwrap();
    for data in [table("when,x\n2024-02-29,0\n1969-12-31T23:00:00Z,0\n"), frame.into()] {
        let data = bind(declared, &data.bind("t", &["when:serial"])).unwrap();
        let parts = ["year", "month", "day", "t"].map(|name| values(&data, name, &[2]));
        assert_eq!(parts, [[2024., 1969.], [2., 12.], [29., 31.], [19_782., -1.]]);
    }
    assert_fails(bind("array[1] int year;", &table("d,x\n01/02/2024,0\n")), &["`01/02/2024`", "not an ISO date"]);
    assert_fails(bind("array[2] int day;", &table("d,x\n2023-02-28,0\n2023-02-29,0\n")), &["row 2", "ISO"]);
    assert_fails(bind("array[1] int d;", &table("d,x\n01/02/2024,0\n")), &["do not sort"]);
}

#[test]
fn missing_cells_are_nan_only_when_asked_and_never_in_silence() {
    let frame = Table::new("t.csv").with("y", Column::numbers([1.0, f64::NAN, f64::NAN])).unwrap();
    for data in [table("y,x\n1,0\n,0\nn/a,0\n"), frame.into()] {
        assert_fails(bind("vector[3] y;", &data), &["row 2", "column `y`", "2 of its 3 cells"]);
        let data = bind("vector[3] y;", &data.missing_as_nan()).unwrap();
        assert_eq!(values(&data, "y", &[3]).iter().map(|y| y.is_nan()).collect::<Vec<_>>(), [false, true, true]);
        assert!(data.notes()[0].contains("NaN in 2 of its 3 cells, from row 2"));
    }
}
