use gamegrid::Key;
use gamegrid_cluster::{alone, number, wait_for};
use tempfile::TempDir;

use crate::rig::{Player, build, finish, start};

#[test]
fn a_key_has_one_id_in_all_of_a_world_and_another_in_the_next() {
    let _alone = alone();
    let [first, second] = [(); 2].map(|()| TempDir::new().unwrap());
    let [id, again, elsewhere] = [&first, &first, &second].map(|data| {
        let (dev, admin) = start(&build("first"), data, "");
        let ada = Player::join(&admin.0, &dev.listen, "ada");
        admin.run("send ada roll");
        admin.run("send ada greet");
        // The game has found the same id in `load` and in its step.
        let id = ada.hear();
        assert_eq!(admin.run("get ada")["id"], id);
        assert_eq!(admin.run(&format!("get {id}"))["key"], "ada");
        wait_for("the roll", || (number(&admin.run("get ada"), "/state/coins") > 0).then_some(()));
        finish((dev, admin), data);
        id
    });
    let guessed = Key::new("ada").unwrap().id().to_string();
    assert!(id == again && id != elsewhere && id != guessed, "{id} {again} {elsewhere} {guessed}");
}
