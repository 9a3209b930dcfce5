use crate::*;
use bevy_replicon::{
    server::visibility::{
        client_visibility::ClientVisibility, filters_mask::FilterBit, registry::FilterRegistry,
    },
    shared::replication::registry::ReplicationRegistry,
};
use bevy_replicon_renet::{
    RenetServer,
    netcode::{NetcodeServerTransport, ServerAuthentication, ServerConfig},
};
use std::net::UdpSocket;

const RADIUS: f32 = 50.0;
const STEP: f32 = 5.0 / 20.0;

#[derive(Component)]
struct Velocity(f32, f32);

/// On a client's entity: its avatar and the avatars it sees.
#[derive(Component)]
struct Viewer {
    avatar: Entity,
    seen: Vec<Entity>,
}

#[derive(Resource)]
struct Plaza {
    side: f32,
    in_range: FilterBit,
    totals: Totals,
}

#[derive(Default)]
struct Totals {
    players: usize,
    inputs: usize,
    in_view: usize,
    enters: usize,
    game: Duration,
}

pub fn run() {
    let (mut app, config) = plaza_app();
    let in_range = app.world_mut().resource_scope(|world, mut filters: Mut<FilterRegistry>| {
        world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
            filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
        })
    });
    let socket = UdpSocket::bind(address()).unwrap();
    // The socket is read once a tick, so it must hold a tick's acknowledgements from everyone.
    socket2::SockRef::from(&socket).set_recv_buffer_size(4 << 20).unwrap();
    let netcode = ServerConfig {
        current_time: now(),
        max_clients: setting("N"),
        protocol_id: 0,
        public_addresses: vec![address()],
        authentication: ServerAuthentication::Unsecure,
    };
    app.insert_resource(RenetServer::new(config))
        .insert_resource(NetcodeServerTransport::new(netcode, socket).unwrap())
        .insert_resource(Plaza { side: setting("SIDE"), in_range, totals: default() })
        .add_systems(Update, (join, steer, walk, update_views).chain());
    app.finish();
    app.cleanup();
    every(TICK, |tick| {
        if tick % 20 == 0 {
            let Totals { players, inputs, in_view, enters, game } =
                app.world().resource::<Plaza>().totals;
            println!(
                r#"STAT {{"ticks":{tick},"players":{players},"inputs":{inputs},"in_view":{in_view},"enters":{enters},"game_us":{}}}"#,
                game.as_micros()
            );
        }
        app.update();
    });
}

/// Entities are visible by default, so newcomers start hidden from all, and all from them.
fn join(
    mut commands: Commands,
    plaza: Res<Plaza>,
    mut clients: Query<(Entity, &mut ClientVisibility, Has<Viewer>)>,
    mut avatars: Local<Vec<Entity>>,
) {
    let known = avatars.len();
    for (client, ..) in clients.iter().filter(|&(.., joined)| !joined) {
        let position = Position(random() * plaza.side, random() * plaza.side);
        let avatar = commands.spawn((Replicated, position, Velocity(STEP, 0.0))).id();
        commands.entity(client).insert(Viewer { avatar, seen: Vec::new() });
        avatars.push(avatar);
    }
    if avatars.len() > known {
        for (_, mut visibility, joined) in &mut clients {
            for &avatar in &avatars[if joined { known } else { 0 }..] {
                visibility.set(avatar, plaza.in_range, false);
            }
        }
    }
}

fn steer(
    mut inputs: MessageReader<FromClient<Heading>>,
    mut plaza: ResMut<Plaza>,
    viewers: Query<&Viewer>,
    mut velocities: Query<&mut Velocity>,
) {
    for input in inputs.read() {
        if let Some(viewer) = input.client_id.entity().and_then(|client| viewers.get(client).ok()) {
            let (sin, cos) = input.message.0.sin_cos();
            *velocities.get_mut(viewer.avatar).unwrap() = Velocity(cos * STEP, sin * STEP);
            plaza.totals.inputs += 1;
        }
    }
}

fn walk(plaza: Res<Plaza>, mut avatars: Query<(&mut Position, &mut Velocity)>) {
    for (mut position, mut velocity) in &mut avatars {
        if !(0.0..plaza.side).contains(&(position.0 + velocity.0)) {
            velocity.0 = -velocity.0;
        }
        if !(0.0..plaza.side).contains(&(position.1 + velocity.1)) {
            velocity.1 = -velocity.1;
        }
        *position = Position(position.0 + velocity.0, position.1 + velocity.1);
    }
}

/// A uniform grid; calls `ClientVisibility::set` only for those who enter or leave.
fn update_views(
    mut plaza: ResMut<Plaza>,
    avatars: Query<(Entity, &Position)>,
    mut viewers: Query<(&mut Viewer, &mut ClientVisibility)>,
    mut grid: Local<Vec<Vec<(Entity, Position)>>>,
    mut near: Local<Vec<Entity>>,
    mut marks: Local<Vec<u64>>,
    mut stamp: Local<u64>,
) {
    let start = Instant::now();
    let cells = (plaza.side / RADIUS) as usize + 1;
    let cell = |coordinate: f32| (coordinate / RADIUS) as usize;
    let around = |coordinate| cell(coordinate).saturating_sub(1)..(cell(coordinate) + 2).min(cells);
    let slot = |entity: Entity| entity.index_u32() as usize;
    grid.resize(cells * cells, Vec::new());
    grid.iter_mut().for_each(Vec::clear);
    for (entity, &position) in &avatars {
        grid[cell(position.1) * cells + cell(position.0)].push((entity, position));
        if marks.len() <= slot(entity) {
            marks.resize(slot(entity) + 1, 0);
        }
    }
    plaza.totals.players = 0;
    for (mut viewer, mut visibility) in &mut viewers {
        let (_, &Position(x, y)) = avatars.get(viewer.avatar).unwrap();
        *stamp += 2;
        let (before, still) = (*stamp, *stamp + 1);
        viewer.seen.iter().for_each(|&other| marks[slot(other)] = before);
        near.clear();
        for row in around(y) {
            for &(other, position) in grid[row * cells..][around(x)].iter().flatten() {
                if (position.0 - x).powi(2) + (position.1 - y).powi(2) <= RADIUS * RADIUS {
                    if std::mem::replace(&mut marks[slot(other)], still) != before {
                        visibility.set(other, plaza.in_range, true);
                        plaza.totals.enters += 1;
                    }
                    near.push(other);
                }
            }
        }
        for &other in viewer.seen.iter().filter(|&&other| marks[slot(other)] != still) {
            visibility.set(other, plaza.in_range, false);
        }
        std::mem::swap(&mut viewer.seen, &mut near);
        plaza.totals.players += 1;
        plaza.totals.in_view += viewer.seen.len() - 1;
    }
    plaza.totals.game += start.elapsed();
}
