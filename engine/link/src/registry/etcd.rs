//! The connection to etcd, leases, and notices.
//!
//! Under the prefix are `leader` (the coordinator's address), `layout` (JSON), `cluster` (a random
//! id) and the notices, such as `members/ID` (each member's address). The leader and the notices are
//! under leases.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use etcd_client::{
    Client, Compare, CompareOp, ConnectOptions, Error, GetOptions, PutOptions, Txn, TxnOp,
    TxnOpResponse,
};
use secrecy::{ExposeSecret, SecretString};
use tokio_util::sync::CancellationToken;
use tonic::transport::Endpoint;

use crate::{Certificates, ConfigError, stream::causes};

/// Where etcd is, and how to log in to it.
#[derive(Clone, Default)]
pub struct EtcdConfig {
    /// `http://` or `https://` URLs, which are tried in turn.
    pub urls: Vec<String>,
    /// What every key starts with. Each world needs its own.
    pub prefix: String,
    /// A user and its password.
    pub login: Option<(String, SecretString)>,
    /// Needed for `https://`.
    pub tls: Option<Certificates>,
}

pub(super) struct Etcd {
    config: EtcdConfig,
    connection: Mutex<Connection>,
}

/// A lease that is granted anew if it has expired.
pub(super) struct Lease {
    pub(super) id: Option<i64>,
    seconds: i64,
}

/// How soon a failed call is tried again.
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(200);

impl Etcd {
    pub(super) fn new(config: EtcdConfig) -> Result<Self, ConfigError> {
        if config.urls.is_empty() {
            return Err(ConfigError("no URL of etcd is given".into()));
        }
        let scheme = if config.tls.is_some() { "https" } else { "http" };
        for url in &config.urls {
            let unusable =
                |cause| ConfigError(format!("the etcd URL {url:?} is unusable: {cause}"));
            let endpoint = Endpoint::from_shared(url.clone());
            let endpoint = endpoint.map_err(|error| unusable(causes(&error)))?;
            if endpoint.uri().scheme_str() != Some(scheme) {
                let with = if config.tls.is_some() { "with" } else { "without" };
                return Err(unusable(format!(
                    "{with} an authority it must start with {scheme}://"
                )));
            }
            if let Some(tls) = &config.tls {
                endpoint.tls_config(tls.client()).map_err(|error| unusable(causes(&error)))?;
            }
        }
        Ok(Self { config, connection: Mutex::default() })
    }

    pub(super) fn key(&self, name: &str) -> String {
        format!("{}/{name}", self.config.prefix.trim_end_matches('/'))
    }

    /// Runs `call` with a deadline. After a failure, which may or may not have written, the next
    /// call logs in afresh at the next URL.
    pub(super) async fn call<T, F>(&self, call: impl FnOnce(Client) -> F) -> Option<T>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let (attempt, client) = {
            let connection = self.connection();
            (connection.attempt, connection.client.clone())
        };
        let url = &self.config.urls[attempt % self.config.urls.len()];
        let work = async {
            let client = match client {
                Some(client) => client,
                None => self.connect(url).await?,
            };
            Ok((call(client.clone()).await?, client))
        };
        let result = match tokio::time::timeout(CALL_TIMEOUT, work).await {
            Ok(Ok(done)) => Ok(done),
            Ok(Err(Error::GRpcStatus(status))) => Err(status.message().to_owned()),
            Ok(Err(error)) => Err(causes(&error)),
            Err(_) => Err("it does not answer".to_owned()),
        };
        let mut connection = self.connection();
        if connection.attempt == attempt {
            connection.note(url, result.as_ref().map(|(_, client)| client));
        }
        result.ok().map(|(value, _)| value)
    }

    /// The cluster's id, which becomes `proposed` if there is none.
    pub(super) async fn cluster(&self, proposed: u64) -> Option<u64> {
        let key = self.key("cluster");
        let txn = Txn::new()
            .when([Compare::create_revision(key.as_str(), CompareOp::Equal, 0)])
            .and_then([TxnOp::put(key.as_str(), format!("{proposed:016x}"), None)])
            .or_else([TxnOp::get(key, None)]);
        let response = self.call(|mut etcd| async move { etcd.txn(txn).await }).await?;
        match response.op_responses().pop()? {
            TxnOpResponse::Get(found) => {
                u64::from_str_radix(found.kvs().first()?.value_str().ok()?, 16).ok()
            }
            _ => Some(proposed),
        }
    }

    pub(super) async fn notices(&self, prefix: &str) -> Option<Vec<String>> {
        let (key, options) = (self.key(prefix), Some(GetOptions::new().with_prefix()));
        let found = self.call(|mut etcd| async move { etcd.get(key, options).await }).await?;
        Some(found.kvs().iter().map(|it| String::from_utf8_lossy(it.value()).into()).collect())
    }

    pub(super) async fn post(self: Arc<Self>, name: String, text: String, stop: CancellationToken) {
        let key = self.key(&name);
        let mut lease = Lease::new(MEMBER_LEASE_SECONDS);
        let mut listed_under = None;
        stop.run_until_cancelled(async {
            loop {
                if let Some(id) = lease.renew(&self).await
                    && listed_under != Some(id)
                {
                    let (key, text) = (key.clone(), text.clone());
                    let options = Some(PutOptions::new().with_lease(id));
                    let put =
                        self.call(|mut etcd| async move { etcd.put(key, text, options).await });
                    listed_under = put.await.map(|_| id);
                }
                tokio::time::sleep(MEMBER_RENEWAL).await;
            }
        })
        .await;
        lease.revoke(&self).await;
    }

    async fn connect(&self, url: &str) -> Result<Client, Error> {
        let mut options = ConnectOptions::new().with_require_leader(true);
        if let Some((user, password)) = &self.config.login {
            options = options.with_user(user, password.expose_secret());
        }
        if let Some(tls) = &self.config.tls {
            options = options.with_tls(tls.client());
        }
        Client::connect([url], Some(options)).await
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lease {
    pub(super) fn new(seconds: i64) -> Self {
        Self { id: None, seconds }
    }

    /// The id of a lease that has just been renewed or granted.
    pub(super) async fn renew(&mut self, etcd: &Etcd) -> Option<i64> {
        let Self { id, seconds } = *self;
        let renewed = etcd.call(|mut etcd| async move {
            if let Some(id) = id {
                // Opening the stream renews the lease once.
                match etcd.lease_keep_alive(id).await {
                    Err(Error::LeaseKeepAliveError(_)) => {}
                    kept => return kept.map(|_| id),
                }
            }
            Ok(etcd.lease_grant(seconds, None).await?.id())
        });
        renewed.await.inspect(|id| self.id = Some(*id))
    }

    /// Deletes the lease's keys now. If that fails, they expire.
    pub(super) async fn revoke(self, etcd: &Etcd) {
        if let Some(id) = self.id {
            etcd.call(|mut etcd| async move { etcd.lease_revoke(id).await }).await;
        }
    }
}

const CALL_TIMEOUT: Duration = Duration::from_millis(1_500);
const MEMBER_LEASE_SECONDS: i64 = 10;
const MEMBER_RENEWAL: Duration = Duration::from_secs(2);

#[derive(Default)]
struct Connection {
    client: Option<Client>,
    /// Counts failures, and so picks the URL.
    attempt: usize,
    /// The causes that the log has had since the last success.
    complaints: Vec<String>,
}

impl Connection {
    const MAX_COMPLAINTS: usize = 4;

    fn note(&mut self, url: &str, result: Result<&Client, &String>) {
        metrics::gauge!("gamegrid_etcd_up").set(f64::from(u8::from(result.is_ok())));
        self.client = result.ok().cloned();
        match result {
            Ok(_) if self.complaints.is_empty() => {}
            Ok(_) => {
                self.complaints.clear();
                tracing::info!("etcd at {url} answers");
            }
            Err(cause) => {
                self.attempt += 1;
                if self.complaints.len() < Self::MAX_COMPLAINTS && !self.complaints.contains(cause)
                {
                    self.complaints.push(cause.clone());
                    tracing::warn!("cannot use etcd at {url}, and will keep trying: {cause}");
                }
            }
        }
    }
}
