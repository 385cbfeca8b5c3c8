//! What can be emitted: values, and borrowed stand-ins for them that save an allocation.

use std::any::TypeId;
use std::cmp::Ordering;

use anyhow::Result;
use bstr::{BStr, BString};
use serde::{Deserialize, Serialize, Serializer};

use super::{Data, Form};

/// The name by which the compact form knows a [`Descending`]. No Rust type can have it.
pub(super) const DESCENDING: &str = "howdah::Descending";

/// A key, or a part of one, that sorts from the greatest to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename = "howdah::Descending")]
pub struct Descending<T>(pub T);

impl<T: PartialOrd> PartialOrd for Descending<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        other.0.partial_cmp(&self.0)
    }
}

impl<T: Ord> Ord for Descending<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

/// What [`Emitter::emit`](crate::Emitter::emit) takes for a key or a value of type `Self::Owned`.
///
/// | Given | Arrives as |
/// |---|---|
/// | a number, `bool`, `char`, `()`, `String`, `BString`, `Vec<T>` | itself |
/// | `&str` | `String` |
/// | `&BStr`, `&[u8]`, [`Line`](crate::Line) | `BString` |
/// | a slice of other numbers | a `Vec` of them |
/// | `&T`, for any `T: Serialize + Clone` | `T` |
/// | a tuple, `Option` or [`Descending`] of these | the same, of what they arrive as |
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be emitted as it is",
    note = "emit a reference to it, as in `out.emit(&key, &value)`, and derive `Clone` and `Serialize`"
)]
pub trait Emit {
    /// The type that the next step gets.
    type Owned;

    /// Something that serializes as the owned value would.
    #[doc(hidden)]
    fn view(&self) -> impl Serialize;

    #[doc(hidden)]
    fn into_owned(self) -> Self::Owned;

    /// Its compact form, if it has that at hand.
    #[doc(hidden)]
    #[inline(always)]
    fn as_compact(&self) -> Option<&[u8]> {
        None
    }
}

macro_rules! as_itself {
    ($($(@$item:ident)? $type:ty),*) => {$(
        impl$(<$item: Serialize>)? Emit for $type {
            type Owned = Self;

            #[inline(always)]
            fn view(&self) -> impl Serialize {
                self
            }

            #[inline(always)]
            fn into_owned(self) -> Self {
                self
            }
        }
    )*};
}

as_itself!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
as_itself!(bool, char, (), String, BString, @T Vec<T>);

macro_rules! as_string {
    ($($type:ty => $owned:ty, $view:expr;)*) => {$(
        impl Emit for $type {
            type Owned = $owned;

            #[inline(always)]
            fn view(&self) -> impl Serialize {
                $view(&**self)
            }

            fn into_owned(self) -> $owned {
                (&*self).into()
            }

            #[inline(always)]
            fn as_compact(&self) -> Option<&[u8]> {
                Some((**self).as_ref())
            }
        }
    )*};
}

as_string! {
    &str => String, std::convert::identity;
    &BStr => BString, BStr::new;
    &[u8] => BString, BStr::new;
    crate::Line<'_> => BString, BStr::new;
}

macro_rules! as_list {
    ($($item:ty),*) => {$(
        impl Emit for &[$item] {
            type Owned = Vec<$item>;

            fn view(&self) -> impl Serialize {
                self
            }

            fn into_owned(self) -> Vec<$item> {
                self.to_vec()
            }
        }
    )*};
}

as_list!(u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);

impl<T: Serialize + Clone> Emit for &T {
    type Owned = T;

    #[inline(always)]
    fn view(&self) -> impl Serialize {
        *self
    }

    #[inline(always)]
    fn into_owned(self) -> T {
        self.clone()
    }
}

impl<T: Emit> Emit for Option<T> {
    type Owned = Option<T::Owned>;

    #[inline(always)]
    fn view(&self) -> impl Serialize {
        self.as_ref().map(T::view)
    }

    #[inline(always)]
    fn into_owned(self) -> Self::Owned {
        self.map(T::into_owned)
    }
}

impl<T: Emit> Emit for Descending<T> {
    type Owned = Descending<T::Owned>;

    #[inline(always)]
    fn view(&self) -> impl Serialize {
        Descending(self.0.view())
    }

    #[inline(always)]
    fn into_owned(self) -> Self::Owned {
        Descending(self.0.into_owned())
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Emit),*> Emit for ($($part,)*) {
            type Owned = ($($part::Owned,)*);

            #[inline(always)]
            fn view(&self) -> impl Serialize {
                ($(self.$index.view(),)*)
            }

            #[inline(always)]
            fn into_owned(self) -> Self::Owned {
                ($(self.$index.into_owned(),)*)
            }
        }
    )*};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
}

/// A `T` on its way from the shuffle to an emitter. A string stays in the bytes that it came in.
pub(crate) enum Stored<'a, T> {
    Bare(&'a [u8]),
    Value(T),
}

impl<'a, T: Data> Stored<'a, T> {
    #[inline(always)]
    pub(crate) fn new(bytes: &'a [u8], form: Form) -> Result<Self> {
        let own = TypeId::of::<T>();
        let is_string = own == TypeId::of::<BString>() || own == TypeId::of::<String>();
        if is_string { Ok(Self::Bare(bytes)) } else { form.decode(bytes).map(Self::Value) }
    }
}

impl<T: Data> Serialize for Stored<'_, T> {
    #[inline(always)]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            // Every format here writes a string just as it writes its bytes.
            Self::Bare(bytes) => serializer.serialize_bytes(bytes),
            Self::Value(value) => value.serialize(serializer),
        }
    }
}

impl<T: Data> Emit for Stored<'_, T> {
    type Owned = T;

    #[inline(always)]
    fn view(&self) -> impl Serialize {
        self
    }

    #[inline(always)]
    fn into_owned(self) -> T {
        match self {
            Self::Bare(bytes) => Form::Compact.decode(bytes).expect("these bytes were a string"),
            Self::Value(value) => value,
        }
    }
}
