//! The opening of a stream: each side shows that it knows the secret by signing both challenges.
//!
//! The dialer proves itself first, so a stranger who dials gets nothing to guess the secret from.

use std::time::Duration;

use bytes::Bytes;
use gamegrid_contract::{PROTOCOL_VERSION, control::Build, decode, encode, layout::MemberId};
use gamegrid_proto::cluster::{Hello, Proof, envelope::Body};
use serde::{Deserialize, Serialize};

use crate::{
    Security,
    clock::random_bytes,
    stream::{Failure, Stream},
};

/// Who one side of a stream is.
#[derive(Clone)]
pub(crate) struct Credentials {
    pub(crate) security: Security,
    pub(crate) introduction: Introduction,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Introduction {
    /// `None` for a coordinator.
    pub(crate) member: Option<MemberId>,
    /// `None` for a gateway, which holds no game code, and for a node that may be of any build.
    pub(crate) build: Option<Build>,
}

impl Credentials {
    /// Opens a stream to the member `target`, or to a coordinator.
    pub(crate) async fn dial(
        &self,
        address: &str,
        target: Option<MemberId>,
    ) -> Result<Stream, Failure> {
        in_time(async {
            let mut stream = Stream::dial(address, &self.security).await?;
            let ours = hello(target);
            stream.sender.send(Body::Hello(ours.clone())).await?;
            let Body::Hello(theirs) = stream.receiver.next().await? else {
                return Err(Failure::out_of_turn());
            };
            let introduction = Bytes::from(encode(&self.introduction));
            let tag = self.security.sign(&transcript(DIALER, &ours, &theirs, &introduction)).into();
            stream.sender.send(Body::Proof(Proof { tag, introduction })).await?;
            let Body::Proof(proof) = stream.receiver.next().await? else {
                return Err(Failure::out_of_turn());
            };
            if !self.security.has_signed(&transcript(LISTENER, &ours, &theirs, &[]), &proof.tag) {
                return Err(Failure::Refused(OTHER_SECRET.into()));
            }
            Ok(stream)
        })
        .await
    }

    /// Learns which member opened `stream`, or tells it and the log why it is refused.
    pub(crate) async fn admit(&self, stream: &mut Stream, from: &str) -> Option<MemberId> {
        match in_time(self.examine(stream)).await {
            Ok(member) => return Some(member),
            Err(Failure::Broken(cause)) => tracing::debug!("no stream from {from}: {cause}"),
            Err(Failure::Refused(reason)) => {
                tracing::warn!("refused a member at {from}: {reason}");
                metrics::counter!("gamegrid_link_refusals_total").increment(1);
                // The dialer hangs up once it has read the reason.
                let _ = in_time(async {
                    stream.sender.send(Body::Refusal(reason)).await?;
                    stream.receiver.next().await
                })
                .await;
            }
        }
        None
    }

    async fn examine(&self, stream: &mut Stream) -> Result<MemberId, Failure> {
        let Body::Hello(theirs) = stream.receiver.next().await? else {
            return Err(Failure::out_of_turn());
        };
        if theirs.target.map(MemberId) != self.introduction.member {
            return Err(Failure::Broken("it wants a role that had this address before".into()));
        }
        if theirs.protocol_version != PROTOCOL_VERSION {
            return Err(Failure::Refused(format!(
                "the protocol version differs: the member has {}, and the cluster has \
                 {PROTOCOL_VERSION}",
                theirs.protocol_version
            )));
        }
        let ours = hello(None);
        stream.sender.send(Body::Hello(ours.clone())).await?;
        let Body::Proof(proof) = stream.receiver.next().await? else {
            return Err(Failure::out_of_turn());
        };
        let signed = transcript(DIALER, &theirs, &ours, &proof.introduction);
        if !self.security.has_signed(&signed, &proof.tag) {
            return Err(Failure::Refused(OTHER_SECRET.into()));
        }
        let dialer: Introduction = decode(&proof.introduction).map_err(Failure::broken)?;
        if let (Some(cluster), Some(member)) = (&self.introduction.build, &dialer.build)
            && let Some(what) = cluster.difference(member)
        {
            return Err(Failure::Refused(format!("the member and the cluster differ in {what}")));
        }
        let tag = self.security.sign(&transcript(LISTENER, &theirs, &ours, &[])).into();
        stream.sender.send(Body::Proof(Proof { tag, introduction: Bytes::new() })).await?;
        dialer.member.ok_or_else(Failure::out_of_turn)
    }
}

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(3);
const DIALER: &str = "gamegrid dialer";
const LISTENER: &str = "gamegrid listener";
const OTHER_SECRET: &str = "the member and the cluster differ in the cluster secret";

fn hello(target: Option<MemberId>) -> Hello {
    Hello {
        protocol_version: PROTOCOL_VERSION,
        challenge: random_bytes::<32>().to_vec().into(),
        target: target.map(|member| member.0),
    }
}

fn transcript(side: &str, dialer: &Hello, listener: &Hello, introduction: &[u8]) -> Vec<u8> {
    encode(&(side, &dialer.challenge, dialer.target, &listener.challenge, introduction))
}

async fn in_time<T>(work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
    let result = tokio::time::timeout(HANDSHAKE_TIMEOUT, work).await;
    result.unwrap_or_else(|_| Err(Failure::Broken("it does not answer".into())))
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;
    use tokio_util::sync::CancellationToken;

    use super::*;
    use crate::stream::serve;

    fn credentials(member: Option<MemberId>) -> Credentials {
        let introduction = Introduction { member, build: None };
        Credentials { security: Security::new("secret"), introduction }
    }

    async fn listen<F: Future<Output = ()> + Send + 'static>(
        session: impl Fn(Stream, String) -> F + Send + Sync + 'static,
    ) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        serve(listener, &Security::random(), Default::default(), CancellationToken::new(), session);
        address
    }

    #[tokio::test]
    async fn another_protocol_version_is_refused_with_both_numbers() {
        let address = listen(|mut stream, from| async move {
            credentials(None).admit(&mut stream, &from).await;
        })
        .await;
        let mut stream = Stream::dial(&address, &Security::random()).await.unwrap();
        let newer = Hello { protocol_version: 999, ..hello(None) };
        stream.sender.send(Body::Hello(newer)).await.unwrap();
        let Err(Failure::Refused(reason)) = stream.receiver.next().await else {
            panic!("it was not refused");
        };
        assert!(reason.contains("protocol version") && reason.contains("999"), "{reason}");
    }

    #[tokio::test]
    async fn a_listener_that_echoes_the_proof_is_not_trusted() {
        let address = listen(|mut stream, _| async move {
            while let Ok(body) = stream.receiver.next().await {
                stream.sender.send(body).await.unwrap();
            }
        })
        .await;
        let dialed = credentials(Some(MemberId(1))).dial(&address, None).await;
        assert!(matches!(dialed, Err(Failure::Refused(reason)) if reason == OTHER_SECRET));
    }
}
