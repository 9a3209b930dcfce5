//! The game's way to get a login token.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::time::timeout;

#[derive(Clone)]
pub(crate) struct TokenSource(Arc<dyn Fn() -> Fetching + Send + Sync>);

type Fetching = BoxFuture<'static, Result<String, String>>;

/// A gateway waits no longer for a hello.
const PATIENCE: Duration = Duration::from_secs(10);

impl TokenSource {
    pub fn new<F, E>(fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, E>> + Send + 'static,
        E: fmt::Display,
    {
        Self(Arc::new(move || fetch().map(|it| it.map_err(|error| error.to_string())).boxed()))
    }

    pub async fn fetch(&self) -> Result<String, String> {
        let fetched = timeout(PATIENCE, self.0()).await;
        let fetched = fetched.unwrap_or_else(|_| Err("its function took too long".into()));
        fetched.map_err(|cause| format!("there is no token: {cause}"))
    }
}

impl fmt::Debug for TokenSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TokenSource")
    }
}
