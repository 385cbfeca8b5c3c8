use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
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
    assert!(Form::of::<T>() == Form::Compact);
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
fn types_that_need_names_keep_their_values_and_are_no_keys() {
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
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum SkipsVariant {
        #[serde(skip)]
        _Internal,
        Debit(u8),
        Credit(u8),
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct SkipsReading {
        #[serde(skip_deserializing)]
        derived: u8,
        count: u8,
    }
    fn assert_described<T: Data + PartialEq + Debug>(value: T) {
        encoded(&value);
        assert!(Form::ensure_ordered::<T>().unwrap_err().to_string().contains("cannot be sorted"));
    }
    let sparse = |note| Sparse { name: "a".into(), note };
    assert_described(Tagged::Click { x: f64::INFINITY });
    assert_described(sparse(Some(b"\xff".into())));
    assert_described(Flattened { inner: sparse(None) });
    assert_described(Deep::C("a".into(), vec![Some(serde_json::json!({"b": [1.5, null]}))]));
    assert_described(SkipsVariant::Debit(5));
    assert_described(SkipsReading { derived: 0, count: 5 });
    // What refuses noise hides the rest, which may need names.
    encoded(&(std::ffi::CString::default(), [std::num::NonZeroU8::MIN; 30], sparse(None)));
}

#[test]
fn a_key_that_would_sort_or_group_wrongly_is_refused_but_is_a_fine_value() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Hidden<T>(u8, T);

    fn assert_refused<T: Data + PartialEq + Debug>(key: T, advice: &str) {
        assert!(Form::of::<T>() == Form::Compact);
        encoded(&key);
        let named = Form::ensure_ordered::<T>().unwrap_err();
        let met = Form::Key.encode(&key, &mut Vec::new()).unwrap_err();
        assert!([named, met].iter().all(|error| format!("{error:#}").contains(advice)));
    }
    assert_refused(Hidden(1, Reverse(1)), "use howdah::Descending");
    assert_refused(Hidden(1, vec![Reverse(1)]), "use howdah::Descending");
    assert_refused(Hidden(1, HashSet::from([1, 2])), "BTreeSet");
    assert_refused(Hidden(1, HashMap::from([(1, 2), (3, 4)])), "BTreeMap");
}

#[test]
fn the_zeros_are_one_key_and_so_are_the_nans() {
    let key = |number: f64| {
        let mut bytes = Vec::new();
        Form::Key.encode(&number, &mut bytes).map(|()| bytes).unwrap()
    };
    assert_eq!([key(-0.0), key(-f64::NAN)], [key(0.0), key(f64::NAN)]);
    assert!(key(f64::NAN) > key(f64::INFINITY));
    assert_ne!(encoded(&-0.0), encoded(&0.0));
}

#[test]
fn a_type_that_reads_less_than_it_writes_is_an_error() {
    let error = Form::Compact.decode::<u8>(&encoded(&(1_u8, 2_u8))).unwrap_err();
    assert!(error.to_string().contains("does not read back"));
}
