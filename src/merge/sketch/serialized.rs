//! Sketches of a bounded size, which can therefore stay serialized between inputs.

use std::marker::PhantomData;

use super::Union;
use crate::error::Result;

pub(crate) trait Bounded {
    fn unite(so_far: &[u8], input: &[u8]) -> Result<Vec<u8>>;
}

pub(crate) struct Serialized<Format>(Vec<u8>, PhantomData<Format>);

impl<Format: Bounded> Union for Serialized<Format> {
    fn read(bytes: &[u8]) -> Result<Self> {
        Ok(Self(bytes.to_vec(), PhantomData))
    }

    fn add(&mut self, input: &[u8]) -> Result<()> {
        self.0 = Format::unite(&self.0, input)?;
        Ok(())
    }

    fn serialize(self) -> Vec<u8> {
        self.0
    }
}
