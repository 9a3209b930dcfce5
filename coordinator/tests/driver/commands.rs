use gamegrid_coordinator::{AdminClient, AdminError};
use gamegrid_world::Key;

use crate::rig::{Rig, until};

#[tokio::test]
async fn no_command_on_entities_works_without_the_token() {
    let rig = Rig::new();
    let coordinator = rig.coordinator(|it| it.admin_token = Some("sesame".into())).await;
    let (bearer, stranger) = (coordinator.client(Some("sesame")), coordinator.client(Some("no")));
    until(async || bearer.status().await.is_ok()).await;
    for result in each_command(&stranger, "ada").await {
        assert!(matches!(result, Err(AdminError::Unauthenticated(_))), "{result:?}");
    }
    let unread = || rig.store.key(&Key::new("ada").unwrap()).unwrap().map(|info| info.unread);
    assert_eq!(unread(), None);
    bearer.send("ada", "hello").await.unwrap();
    assert_eq!(unread(), Some(1));
}

#[tokio::test]
async fn oversized_and_unknown_names_are_declined_with_the_reason() {
    let coordinator = Rig::new().coordinator(|_| {}).await;
    let client = coordinator.client(None);
    until(async || client.status().await.is_ok()).await;
    for result in each_command(&client, &"x".repeat(201)).await {
        assert!(matches!(result, Err(AdminError::Declined(_))), "{result:?}");
    }
    for (result, words) in [
        (client.send("ada", &"x".repeat(65_537)).await, "the limit is 65536"),
        (client.publish("news", &"x".repeat(4_097)).await, "the limit is 4096"),
        (client.kick("ada", "").await, "nobody is logged in"),
        (client.entity("ada").await.map(drop), "never had a login"),
        (client.retry("7").await, "admin failures"),
        (client.discard(&"f".repeat(32)).await, "admin failures"),
    ] {
        assert!(
            matches!(&result, Err(AdminError::Declined(why)) if why.contains(words)),
            "{result:?}"
        );
    }
}

async fn each_command(client: &AdminClient, name: &str) -> [Result<(), AdminError>; 7] {
    [
        client.kick(name, "").await,
        client.send(name, "hello").await,
        client.entity(name).await.map(drop),
        client.publish(name, "hello").await,
        client.failures(Some(name.into())).await.map(drop),
        client.retry(name).await,
        client.discard(name).await,
    ]
}
