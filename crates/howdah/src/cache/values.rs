//! Single values and slices in the cache.

use std::marker::PhantomData;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use super::Held;
use crate::Data;
use crate::codec::Form;

/// Plain numbers or bytes in the cache, from [`Session::share_slice`](crate::Session::share_slice).
///
/// It dereferences to a `[T]` that all tasks of a machine share.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct SharedSlice<T>(Held, PhantomData<T>);

impl<T: Pod> SharedSlice<T> {
    pub(crate) fn write(path: &Path, items: &[T]) -> Result<()> {
        Ok(fs_err::write(path, bytemuck::cast_slice::<T, u8>(items))?)
    }

    pub(crate) fn new(file: Held) -> Self {
        Self(file, PhantomData)
    }
}

impl<T: Pod> Deref for SharedSlice<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(self.0.bytes())
    }
}

/// Any value in the cache, from [`Session::share`](crate::Session::share). It dereferences to `T`.
///
/// It is shipped once, but each task's process builds its own `T` when it first uses it.
/// [`SharedSlice`] and [`SharedMap`](crate::SharedMap) need no such copy.
#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Shared<T> {
    file: Held,
    #[serde(skip)]
    value: Arc<OnceLock<T>>,
}

impl<T: Data> Shared<T> {
    pub(crate) fn write(path: &Path, value: &T) -> Result<()> {
        let mut bytes = Vec::new();
        Form::of::<T>().encode(value, &mut bytes)?;
        Ok(fs_err::write(path, bytes)?)
    }

    pub(crate) fn new(file: Held) -> Self {
        Self { file, value: Arc::default() }
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self { file: self.file.clone(), value: self.value.clone() }
    }
}

impl<T: Data> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.value.get_or_init(|| {
            Form::of::<T>().decode(self.file.bytes()).unwrap_or_else(|error| panic!("{error:#}"))
        })
    }
}
