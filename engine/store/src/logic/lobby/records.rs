//! The lobby's rows, read ahead so that a batch of logins takes a few round trips.

use std::collections::BTreeMap;

use crate::{
    error::Result,
    format::{Decode, Encode},
    table::{Place, Record},
    tx::Tx,
};

#[derive(Default)]
pub(super) struct Records(BTreeMap<Place, Option<Record>>);

impl Records {
    pub fn fetch(
        &mut self,
        tx: &mut dyn Tx,
        places: impl IntoIterator<Item = Place>,
    ) -> Result<()> {
        let places: Vec<_> = places.into_iter().filter(|it| !self.0.contains_key(it)).collect();
        if !places.is_empty() {
            let regions: Vec<_> = places.iter().map(|place| place.region()).collect();
            let found = tx.scan_each(&regions, 1)?.into_iter().map(|mut found| found.pop());
            self.0.extend(places.into_iter().zip(found));
        }
        Ok(())
    }

    pub fn record(&mut self, tx: &mut dyn Tx, place: Place) -> Result<Option<&Record>> {
        self.fetch(tx, [place])?;
        Ok(self.0[&place].as_ref())
    }

    /// A damaged row counts as absent: a gateway asks again for a login that no longer waits.
    pub fn find<T: Decode>(&mut self, tx: &mut dyn Tx, place: Place) -> Result<Option<T>> {
        Ok(self.record(tx, place)?.and_then(|record| record.read().ok()))
    }

    pub fn put(&mut self, tx: &mut dyn Tx, place: Place, value: &impl Encode) -> Result<()> {
        let record = place.holding(value);
        self.0.insert(place, Some(record.clone()));
        tx.put_record(record)
    }

    pub fn delete(&mut self, tx: &mut dyn Tx, place: Place) -> Result<()> {
        self.0.insert(place, None);
        tx.delete(place.region())
    }
}
