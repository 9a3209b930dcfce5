//! The certificate of a gateway that was given none. Clients trust it by its hash.

use std::{
    io,
    sync::{Arc, PoisonError, RwLock},
    time::{Duration, SystemTime},
};

use rcgen::{CertificateParams, KeyPair, PKCS_ECDSA_P256_SHA256};
use sha2::{Digest, Sha256};
use tokio::{sync::watch, time::sleep};
use tokio_rustls::rustls::{
    pki_types::PrivatePkcs8KeyDer,
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use crate::DatagramOffer;

#[derive(Debug)]
pub struct OwnCertificate {
    current: RwLock<Option<(SystemTime, Arc<CertifiedKey>)>>,
    url: String,
    offer: watch::Sender<Option<DatagramOffer>>,
}

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const RENEWAL_DAYS: u32 = 5;
/// The wall clock is asked, as a laptop's sleep counts too.
const CHECK_INTERVAL: Duration = Duration::from_secs(60);

impl OwnCertificate {
    pub fn new(url: String, offer: watch::Sender<Option<DatagramOffer>>) -> io::Result<Arc<Self>> {
        let own = Self { current: RwLock::default(), url, offer };
        own.renew_if_due(SystemTime::now()).map(|()| Arc::new(own))
    }

    pub async fn keep_fresh(&self) {
        loop {
            sleep(CHECK_INTERVAL).await;
            if let Err(error) = self.renew_if_due(SystemTime::now()) {
                tracing::warn!(%error, "cannot renew the certificate for WebTransport");
            }
        }
    }

    /// Browsers take a hash only of a P-256 certificate that lasts less than two weeks.
    fn renew_if_due(&self, now: SystemTime) -> io::Result<()> {
        let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
        if current
            .as_ref()
            .is_some_and(|(made, _)| (*made..*made + RENEWAL_DAYS * DAY).contains(&now))
        {
            return Ok(());
        }
        let key = KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(io::Error::other)?;
        let mut params =
            CertificateParams::new(["gamegrid".to_owned()]).map_err(io::Error::other)?;
        params.not_before = (now - 2 * DAY).into();
        params.not_after = (now + 2 * RENEWAL_DAYS * DAY).into();
        let der = params.self_signed(&key).map_err(io::Error::other)?.der().clone();
        let certificate_hash = Sha256::digest(&der).to_vec().into();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let certified = CertifiedKey::from_der(vec![der], key, &gamegrid_link::crypto());
        *current = Some((now, Arc::new(certified.map_err(io::Error::other)?)));
        self.offer.send_replace(Some(DatagramOffer { url: self.url.clone(), certificate_hash }));
        Ok(())
    }
}

impl ResolvesServerCert for OwnCertificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let current = self.current.read().unwrap_or_else(PoisonError::into_inner);
        current.as_ref().map(|(_, key)| key.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_replaced_before_it_expires_and_when_the_clock_is_set_back() {
        let offer = watch::Sender::new(None);
        let own = OwnCertificate::new("url".into(), offer.clone()).unwrap();
        let now = SystemTime::now();
        let [soon, later, earlier] = [now + 4 * DAY, now + 6 * DAY, now].map(|time| {
            let before = offer.borrow().clone();
            own.renew_if_due(time).unwrap();
            before != *offer.borrow()
        });
        assert_eq!([soon, later, earlier], [false, true, true]);
    }
}
