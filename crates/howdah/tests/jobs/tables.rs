//! Tables as people save them.

use howdah::prelude::*;

fn fields(row: Row, out: &mut Emitter<(), String>) -> Result<()> {
    out.emit_value(bstr::join("|", row.fields()).to_str()?);
    Ok(())
}

/// The rows with `|` between fields and `/` between rows, and the title and header rows counted.
fn read(table: Table, text: &str) -> (String, [i64; 2]) {
    let outcome = Trial::new().map_rows(fields, table, text).unwrap();
    let rows: Vec<_> = outcome.pairs.into_iter().map(|((), row)| row).collect();
    let skipped = |name| outcome.counters.get("Rows without data", name);
    (rows.join("/"), [skipped("Title rows"), skipped("Header rows")])
}

#[test]
fn any_usual_form_gives_the_rows_of_the_clean_one() {
    for (text, titles, headers) in [
        ("a\t1\nb c\t2\n", 0, 0),
        ("a,1\nb c,2", 0, 0),
        ("a;1\rb c;2\r", 0, 0),
        ("a|1\nb c|2\n", 0, 0),
        ("\u{feff}a, 1\r\n\r\n b c , 2 \r\n,\r\n", 0, 0),
        ("a\t1 \n\t\nb c\t2\n", 0, 0),
        ("sep=;\na;1\nb c;2\n", 1, 0),
        ("\"a\",\"1\"\n\"b c\", \"2\"\n", 0, 0),
        ("\"k\"\t\"v\"\n\"a\"\t1\n\"b c\"\t2\n", 0, 1),
        ("fruit,sold,,\na,1,,\nb c,2,,\n", 0, 1),
        ("Fruit,Sold\na,1\nb c,2\n", 0, 1),
        ("fruit,sold\na,1\nfruit,sold\nb c,2\n", 0, 2),
        ("\n\nSales; all shops\nprinted today\n\nfruit,sold\na,1\nb c,2\n", 2, 1),
        ("Sales,\n,\nfruit,sold\na,1\nb c,2\n", 1, 1),
        ("Sales, all shops\n\nfruit,sold\na,1\nb c,2\n", 1, 1),
        ("sep=;\nfruit;sold\na;1\nb c;2\n", 1, 1),
        ("Sales\n\na\t1\nb c\t2\n", 1, 0),
        ("# from a survey\n#fruit\tsold\na\t1\nb c\t2\n", 2, 0),
    ] {
        assert_eq!(
            read(Table::detect(), text),
            ("a|1/b c|2".to_owned(), [titles, headers]),
            "{text:?}"
        );
    }
}

#[test]
fn rows_of_data_are_not_taken_for_anything_else() {
    for (text, rows) in [
        ("a\tb\nb\tc\n", "a|b/b|c"),
        ("1  2 3\n 4 5\t6\n7 8 9\n4 5 6\n1 1 1\n", "1|2|3/4|5|6/7|8|9/4|5|6/1|1|1"),
        ("#tag\t1\nb\t2\n", "#tag|1/b|2"),
        ("# of teas\t1\nb\t2\n", "# of teas|1/b|2"),
        ("a,N/A\nb,2\n", "a|N/A/b|2"),
        ("a,\nb,2\n", "a|/b|2"),
        ("a,b,\nc,d,\n", "a|b|/c|d|"),
        ("a,12x\nb,2\n", "a|12x/b|2"),
        ("a,$5\nb,2\n", "a|$5/b|2"),
        ("a,#REF!\nb,2\n", "a|#REF!/b|2"),
        ("a,none yet\nb,2\na,3\n", "a|none yet/b|2/a|3"),
        ("a,\n\nb,2\n", "a|/b|2"),
        ("Boston\nNew York\nAustin\n", "Boston/New York/Austin"),
        ("0,1,2\n3,4,5\n", "0|1|2/3|4|5"),
        ("name\tpage\npage\tname\nname\tx\n", "name|page/page|name/name|x"),
        ("\"A\t1\n\"B\"\t2\nend\"\t3\n", "\"A|1/\"B\"|2/end\"|3"),
        ("a, b\t1\nc, d\t2\n", "a, b|1/c, d|2"),
        ("Smith, J;5\nLee, A;6\n", "Smith, J|5/Lee, A|6"),
        ("a;b,5\nc;d,6\n", "a;b|5/c;d|6"),
        ("5\" nail,1\n", "5\" nail|1"),
        ("3:1.5\n0:1 2:2\n", "3:1.5/0:1|2:2"),
    ] {
        assert_eq!(read(Table::detect(), text), (rows.to_owned(), [0, 0]), "{text:?}");
    }
}

#[test]
fn a_header_over_text_or_of_numbers_is_found_or_can_be_named() {
    for (table, text, rows) in [
        (Table::detect(), "Source,Target\na,b\n", "a|b"),
        (
            Table::detect(),
            "day,town\n2024-01-01,a\n2024-01-02,b\n2024-01-03,c",
            "2024-01-01|a/2024-01-02|b/2024-01-03|c",
        ),
        (Table::detect(), "0,1\n0.5,1.0\n2.5,3.0\n", "0.5|1.0/2.5|3.0"),
        (Table::detect(), ",0,1\n0,5,6\n", "0|5|6"),
        (Table::csv().header(true), "town,2020\na, 1\n", "a| 1"),
    ] {
        assert_eq!(read(table, text), (rows.to_owned(), [0, 1]), "{text:?}");
    }
    assert_eq!(read(Table::csv().header(false).quoted(false), "k,v\n\"a,1\n").0, "k|v/\"a|1");
}

#[test]
fn a_long_quoted_field_does_not_hide_the_separator() {
    let long = "some words\n".repeat(300);
    assert_eq!(read(Table::detect(), &format!("\"{long}\",1\nb,2\n")).0, format!("{long}|1/b|2"));
}

#[test]
fn a_header_of_text_is_not_read_as_a_struct() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Person {
        pet: String,
        city: String,
    }
    let people = |row: Row, out: &mut Emitter<(), Person>| {
        out.emit_value(&row.deserialize::<Person>()?);
        Ok(())
    };
    let error = Trial::new().map_rows(people, Table::csv(), "City,pet\nRome,cat\n").unwrap_err();
    assert!(error.to_string().contains("this row names the fields"));
}

#[test]
fn fields_go_by_name_and_may_have_a_decimal_comma() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Sale {
        price: f64,
        item: String,
        note: Option<u8>,
    }
    let both = |row: Row, out: &mut Emitter<f64, Sale>| {
        out.emit(row.parse::<f64>("price")?, &row.deserialize::<Sale>()?);
        Ok(())
    };
    let run = |text: &str| Trial::new().map_rows(both, Table::detect(), text);
    let sale = Sale { price: 1.5, item: "a,b".into(), note: None };
    assert_eq!(run("Item;Note;PRICE\na,b;;1,5\n").unwrap().pairs, [(1.5, sale)]);

    for (text, message) in [
        ("item;price\na;1,234\n", "column price: `1,234` is not a valid f64"),
        ("item,cost\na,1\n", "the header has no column price, only item, cost"),
        ("a,1\n", "add --header yes"),
        ("item,price,note\na,1,300\n", "column note: `300` is not a valid u8: number too large"),
        ("a;b,c\nd;e,f\n", "could end at `;` or at `,`"),
    ] {
        let error = format!("{:#}", run(text).unwrap_err());
        assert!(error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn a_row_becomes_what_the_csv_crate_makes_of_it() {
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    enum Kind {
        #[serde(rename = "x")]
        Ex,
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Any {
        Flag(bool),
        Whole(i64),
        Float(f64),
        Text(String),
    }
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    struct Record {
        a: Option<i16>,
        #[serde(alias = "bee")]
        b: Any,
        #[serde(default)]
        c: Option<Kind>,
        d: Option<char>,
        e: Option<(f32,)>,
        f: Option<bool>,
    }
    let record = |row: Row, out: &mut Emitter<(), String>| {
        out.emit_value(format!("{:?}", row.deserialize::<Record>().ok()));
        out.emit_value(format!("{:?}", row.deserialize::<(String, Vec<Option<Any>>)>().ok()));
        Ok(())
    };
    let (mut random, mut read) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..3000 {
        let mut names = vec!["a", ["b", "bee"][random.usize(..2)], "c", "d", "e", "f", "other"];
        random.shuffle(&mut names);
        names.truncate(random.usize(5..8));
        let cells = ["", "", "", "", "", "x", "7", "-3", "0x1f", "70000", "2.5", "true", "é"];
        let mut row: Vec<_> = names.iter().map(|_| cells[random.usize(..cells.len())]).collect();
        row[0] = "7";
        let has_header = random.bool();
        let header = if has_header { names.join(",") + "\n" } else { String::new() };
        let text = header + &row.join(",") + "\n";

        let (names, row) = (csv::ByteRecord::from(names), csv::ByteRecord::from(row));
        let whole = row.deserialize::<Record>(has_header.then_some(&names)).ok();
        let list = row.deserialize::<(String, Vec<Option<Any>>)>(None).ok();
        read += usize::from(whole.is_some());
        let outcome = Trial::new().map_rows(record, Table::csv().header(has_header), &text);
        let found: Vec<_> = outcome.unwrap().pairs.into_iter().map(|pair| pair.1).collect();
        assert_eq!(found, [format!("{whole:?}"), format!("{list:?}")], "{text}");
    }
    assert!(read > 100, "{read}");
}

#[test]
fn a_struct_may_borrow_from_its_row() {
    #[derive(Deserialize)]
    struct Visit<'a> {
        page: &'a str,
    }
    let page = |row: Row, out: &mut Emitter<(), String>| {
        out.emit_value(row.deserialize::<Visit>()?.page);
        Ok(())
    };
    let outcome =
        Trial::new().map_rows(page, Table::csv(), "id,Page\n1,\"a,\"\"b\"\"\"\n").unwrap();
    assert_eq!(outcome.pairs, [((), "a,\"b\"".to_owned())]);
}
