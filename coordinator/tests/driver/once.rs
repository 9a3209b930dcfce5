use std::{net::SocketAddr, time::Duration};

use gamegrid_contract::{layout::MemberId, login::LoginRequest};
use gamegrid_coordinator::{AdminClient, AdminError};
use gamegrid_world::Key;
use tokio::{io::copy, net::TcpStream, time::sleep};

use crate::rig::{Rig, Running, listen, soon};

async fn running_world() -> (Rig, Running) {
    let rig = Rig::new();
    let leader = rig.coordinator(|_| {}).await;
    rig.node("alpha").await;
    soon(leader.handle.running()).await.unwrap();
    (rig, leader)
}

/// Passes one connection's requests on and no answer back, and cuts it once a command has applied.
async fn cutting_proxy(rig: &Rig, to: SocketAddr) -> SocketAddr {
    let (listener, store) = (listen().await, rig.store.clone());
    let (address, commands) = (listener.local_addr().unwrap(), store.overview().unwrap().commands);
    tokio::spawn(async move {
        let (mut near, _) = listener.accept().await.unwrap();
        let mut far = TcpStream::connect(to).await.unwrap();
        let applied = async move {
            while store.overview().unwrap().commands == commands {
                sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            _ = copy(&mut near, &mut far) => {}
            () = applied => {}
        }
    });
    address
}

fn unread(rig: &Rig, key: &str) -> u64 {
    rig.store.key(&Key::new(key).unwrap()).unwrap().unwrap().unread
}

fn log_in(rig: &Rig, key: &str, secret: u8) {
    let (key, claims) = (Key::new(key).unwrap(), String::new());
    let login = LoginRequest::Login { key, claims, secret: [secret; 16], attempt: None };
    rig.store.logins(MemberId(7), &[login], 0).unwrap();
}

#[tokio::test]
async fn a_command_whose_first_connection_is_cut_applies_once_and_succeeds() {
    let (rig, leader) = running_world().await;
    let cut_first = async || {
        let urls =
            format!("http://{},http://{}", cutting_proxy(&rig, leader.admin).await, leader.admin);
        AdminClient::new(&urls, None).unwrap()
    };
    soon(cut_first().await.send("ada", "gold")).await.unwrap();
    assert_eq!(unread(&rig, "ada"), 1);
    log_in(&rig, "bob", 1);
    soon(cut_first().await.kick("bob", "rude")).await.unwrap();
    soon(cut_first().await.publish("news", "hello")).await.unwrap();
    let saved = soon(cut_first().await.stop()).await.unwrap();
    assert_eq!(rig.store.overview().unwrap().released, saved);
    soon(cut_first().await.start()).await.unwrap();
    soon(cut_first().await.drain("alpha")).await.unwrap();
    assert_eq!(rig.store.overview().unwrap().commands, 6);
}

#[tokio::test]
async fn a_late_repeat_to_another_leader_undoes_nothing_that_came_between() {
    let (rig, first) = running_world().await;
    let named = |leader: &Running, id: &str| leader.client(None).with_request_id(Some(id.into()));
    log_in(&rig, "bob", 1);
    named(&first, "kick").kick("bob", "rude").await.unwrap();
    named(&first, "send").send("ada", "gold").await.unwrap();
    let saved = soon(named(&first, "stop").stop()).await.unwrap();
    named(&first, "start").start().await.unwrap();
    soon(first.handle.running()).await.unwrap();
    log_in(&rig, "bob", 2);

    let second = rig.coordinator(|_| {}).await;
    first.stop.cancel();
    soon(second.handle.running()).await.unwrap();
    named(&second, "kick").kick("bob", "rude").await.unwrap();
    named(&second, "send").send("ada", "gold").await.unwrap();
    assert_eq!(soon(named(&second, "stop").stop()).await.unwrap(), saved);
    let overview = rig.store.overview().unwrap();
    assert_eq!((overview.gateways.len(), overview.zones.len(), unread(&rig, "ada")), (1, 1, 1));

    second.client(None).kick("bob", "again").await.unwrap();
    soon(second.client(None).stop()).await.unwrap();
    named(&second, "start").start().await.unwrap();
    assert_eq!(second.client(None).status().await.unwrap().state, "stopped");
    let reused = named(&second, "send").send("ada", "silver").await;
    assert!(matches!(&reused, Err(AdminError::Declined(why)) if why.contains("another command")));
}
