use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Debug;

use bstr::BString;
use fastrand::Rng;

use super::*;

#[derive(Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
enum Shape {
    Point,
    Circle(f32),
    Pair(i8, Descending<String>),
    Named { tags: Vec<BString>, size: Option<u16> },
}

fn integer(random: &mut Rng) -> i128 {
    let near = [0, 111, 112, 113, 239, 240, 255, 256, 1 << 63, i128::MAX - 1][random.usize(..10)];
    let magnitude = if random.bool() { near } else { random.i128(0..) >> random.u32(..127) };
    (magnitude ^ -i128::from(random.bool())).saturating_add(random.i128(-1..2))
}

fn text(random: &mut Rng) -> String {
    (0..random.usize(..3)).map(|_| ['\0', '\x01', '\x02', 'a', 'é'][random.usize(..5)]).collect()
}

fn shape(random: &mut Rng) -> Shape {
    match random.u8(..4) {
        0 => Shape::Point,
        1 => Shape::Circle([f32::NEG_INFINITY, -1.5, -1e-40, 0.0, 2.0, 3e38][random.usize(..6)]),
        2 => Shape::Pair(integer(random) as i8, Descending(text(random))),
        _ => Shape::Named {
            tags: (0..random.usize(..3)).map(|_| text(random).into()).collect(),
            size: random.bool().then(|| integer(random) as u16),
        },
    }
}

fn encoded<T: Data + PartialEq + Debug>(value: &T) -> Vec<u8> {
    let (form, mut bytes) = (Form::of::<T>(), Vec::new());
    form.encode(value, &mut bytes).unwrap();
    assert_eq!(&form.decode::<T>(&bytes).unwrap(), value);
    bytes
}

fn assert_ordered<T: Data + PartialOrd + Debug>(sample: impl Fn(&mut Rng) -> T) {
    Form::ensure_ordered::<T>().unwrap();
    let random = &mut Rng::with_seed(5);
    let samples: Vec<_> = (0..150).map(|_| sample(random)).collect();
    let bytes: Vec<_> = samples.iter().map(encoded).collect();
    for (a, a_bytes) in samples.iter().zip(&bytes) {
        let mut head = Vec::new();
        encode_head(a, &mut head).unwrap();
        let (decoded, length) = decode_head::<T>(&[&head[..], b"\0\xff"].concat()).unwrap();
        assert_eq!((&decoded, length), (a, head.len()));
        for (b, b_bytes) in samples.iter().zip(&bytes) {
            assert_eq!(Some(a_bytes.cmp(b_bytes)), a.partial_cmp(b), "{a:?} {b:?}");
        }
    }
}

#[test]
fn bytes_compare_as_their_values_do() {
    assert_ordered(integer);
    assert_ordered(|random| integer(random) as u128);
    assert_ordered(|random| (integer(random) as i64 / 2, integer(random) as u8));
    assert_ordered(|random| Descending(integer(random) as u64));
    assert_ordered(|random| Descending(integer(random) as i32));
    assert_ordered(|random| Descending(integer(random) as f64 / 3.0));
    assert_ordered(text);
    assert_ordered(|random| Descending(text(random)));
    assert_ordered(|random| (text(random), random.bool(), text(random).chars().next()));
    assert_ordered(|random| text(random).into_bytes());
    assert_ordered(|random| Descending((shape(random), Descending(shape(random)))));
    assert_ordered(|random| BTreeMap::from([(); 2].map(|()| (text(random), random.u8(..2)))));
}

#[test]
fn types_that_need_names_travel_as_json_and_are_no_keys() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Click { x: f64 },
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Sparse {
        name: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<BString>,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Flattened {
        #[serde(flatten)]
        inner: Sparse,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Deep {
        A,
        B(u64),
        C(String, Vec<Option<serde_json::Value>>),
    }
    fn assert_json<T: Data + PartialEq + Debug>(value: T, json: &str) {
        assert_eq!(encoded(&value), json.as_bytes());
        assert!(Form::ensure_ordered::<T>().unwrap_err().to_string().contains("cannot be sorted"));
    }
    let sparse = |note| Sparse { name: "a".into(), note };
    assert_json(Tagged::Click { x: 0.1 + 0.2 }, r#"{"type":"Click","x":0.30000000000000004}"#);
    assert_json(sparse(Some(b"\xff".into())), r#"{"name":"a","note":[255]}"#);
    assert_json(Flattened { inner: sparse(None) }, r#"{"name":"a"}"#);
    assert_json(Deep::B(1), r#"{"B":1}"#);
}

#[test]
fn reverse_is_refused_rather_than_sorted_forward() {
    #[derive(Serialize, Deserialize)]
    struct Hidden {
        count: Reverse<u8>,
    }
    let direct = Form::ensure_ordered::<(u8, Reverse<u8>)>().unwrap_err();
    let hidden = encode_head(&Hidden { count: Reverse(1) }, &mut Vec::new()).unwrap_err();
    for error in [direct, hidden] {
        assert!(error.to_string().contains("use howdah::Descending"));
    }
}

#[test]
fn a_type_that_reads_less_than_it_writes_is_an_error() {
    let error = Form::Compact.decode::<u8>(&encoded(&(1_u8, 2_u8))).unwrap_err();
    assert!(error.to_string().contains("does not read back"));
}
