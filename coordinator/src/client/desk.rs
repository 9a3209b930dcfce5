//! The calls of the support desk.

use std::time::Duration;

use gamegrid_proto::admin::v1::{
    EraseAwayRequest, EraseRequest, ExportRequest, ExportResponse, ListKeysRequest,
    ListKeysResponse, PutRequest, PutResponse, RetryRequest, SendRequest, SendResponse,
};

use super::{AdminClient, AdminError};

impl AdminClient {
    /// For one of several commands that are given as one. Each has an id of its own.
    #[must_use]
    pub fn part(&self, name: &str) -> Self {
        let id = |id: &String| format!("{:016x}", gamegrid_world::digest::of(&(id, name)));
        self.clone().with_request_id(self.request_id.as_ref().map(id))
    }

    /// A page, which can be short or empty although another follows.
    pub async fn keys(&self, request: ListKeysRequest) -> Result<ListKeysResponse, AdminError> {
        self.call(request, |mut client, it| async move { client.list_keys(it).await }).await
    }

    pub async fn export(&self, request: ExportRequest) -> Result<ExportResponse, AdminError> {
        self.call(request, |mut client, it| async move { client.export(it).await }).await
    }

    pub async fn put(&self, request: PutRequest) -> Result<PutResponse, AdminError> {
        let request = |request_id| PutRequest { request_id, ..request };
        self.command(request, |mut client, it| async move { client.put(it).await }).await
    }

    /// Returns `false` if the entity has still to leave the world.
    pub async fn erase(&self, key: &str) -> Result<bool, AdminError> {
        let request = |request_id| EraseRequest { key: key.into(), request_id };
        let erased = self.command(request, |mut client, it| async move { client.erase(it).await });
        Ok(erased.await?.is_done)
    }

    /// Erases and counts those of the keys that have been away for so long.
    pub async fn erase_away(&self, keys: Vec<String>, away_millis: u64) -> Result<u64, AdminError> {
        let request = |request_id| EraseAwayRequest { keys, away_millis, request_id };
        let erased =
            self.command(request, |mut client, it| async move { client.erase_away(it).await });
        Ok(erased.await?.count)
    }

    /// Mails a text to a key, and waits up to `patience` for the entity to read it.
    pub async fn ask_entity(
        &self,
        key: &str,
        text: &str,
        patience: Duration,
    ) -> Result<SendResponse, AdminError> {
        let mut request = SendRequest { key: key.into(), text: text.into(), ..Default::default() };
        let send =
            |mut client: super::AdminServiceClient<_>, it| async move { client.send(it).await };
        let first = |request_id| {
            request.request_id = request_id;
            request.clone()
        };
        let sent = self.command(first, send).await?;
        if patience.is_zero() {
            return Ok(sent);
        }
        // The text is sent, whatever becomes of the wait.
        request.wait_millis = patience.as_millis().try_into().unwrap_or(u32::MAX);
        Ok(self.call(request, send).await.unwrap_or(sent))
    }

    /// As [`retry`](Self::retry), and can leave out the letter on which an entity failed.
    pub async fn retry_with(&self, id: &str, without_letter: bool) -> Result<(), AdminError> {
        let request = |request_id| RetryRequest { id: id.into(), request_id, without_letter };
        self.command(request, |mut client, it| async move { client.retry(it).await })
            .await
            .map(drop)
    }
}
