use pqair_edhoc::edhoc::{Method, initiate};
use pqair_gateway::Domains;
use pqair_gateway::coap::{Connection, Peers};
use pqair_host::edhoc::ConfigBuf;
use pqair_testkit::wait_for;

use super::*;

const OPEN: Request<'static> = Request::new(Code::POST, "/door").with_payload(b"open");
const SLOW: Request<'static> = Request::new(Code::POST, "/slow").with_payload(b"open");

fn status(datagram: &[u8]) -> (Code, bool) {
    let content = Message::parse(datagram).unwrap().content;
    (content.code(), content.option(option::OSCORE).is_some())
}

/// Its settings, with another fleet's CA in place of its own.
fn distrustful(site: &Site) -> Arc<ConfigBuf> {
    let mut responder = site.fleet.responder();
    responder.peers = Peers::devices(Fleet::new(0, Reference::Value).ca.chain().to_vec());
    Arc::new(responder)
}

fn back_up(site: &Site) -> PathBuf {
    let copy = site.folder.path().join("backup");
    let live = rusqlite::Connection::open(site.file()).unwrap();
    live.execute("VACUUM INTO ?1", [copy.to_str()]).unwrap();
    copy
}

#[test]
fn a_reading_stays_small_after_either_end_has_restarted() {
    let site = Site::new();
    let first = site.gateway();
    let mut device = site.device(&first);
    device.reset();
    let after_reset = device.cost_of_a_reading();
    drop(first);
    let second = site.gateway();
    device.gateway = second.address;
    device.reset();
    let after_restart = device.cost_of_a_reading();
    assert!(after_reset <= 200 && after_restart <= 400, "{after_reset} {after_restart}");
    assert!(device.cost_of_a_reading() <= after_reset);
    assert_eq!(site.taken().len(), 4);
    device.assert_no_nonce_came_twice();
}

#[test]
fn a_takeover_shuts_the_last_owner_out() {
    let site = Site::new();
    let gateways = [site.gateway(), site.gateway()];
    let mut device = site.device(&gateways[0]);
    for round in 1..=6 {
        device.gateway = gateways[round % 2].address;
        let before = device.wire.len();
        assert_eq!(device.post("/t", &[round as u8]), Ok(Code::CHANGED));
        // The other has never seen these, and its window would let them in.
        device.gateway = gateways[(round + 1) % 2].address;
        for copy in [before, before + 2].map(|at| device.wire[at].clone()) {
            device.send(&copy);
            let answer = device.receive();
            let content = Message::parse(&answer).unwrap().content;
            assert_ne!(content.option(option::OSCORE), Some(&[][..]), "round {round}");
        }
    }
    assert_eq!(site.taken().len(), 7);
    device.assert_no_nonce_came_twice();
}

#[test]
fn a_request_that_was_only_challenged_cannot_take_the_context_away_for_ever() {
    let site = Site::new();
    let (first, second) = (site.gateway(), site.gateway());
    let mut device = site.device(&first);
    device.gateway = second.address;
    let captured = device.begin(&OPEN);
    let replay_to_first = |device: &mut Device| {
        device.socket.send_to(&captured, first.address).unwrap();
        status(&device.receive())
    };
    device.hear();
    assert_eq!(replay_to_first(&mut device), (Code::CHANGED, true));
    let repeat = device.next_datagram().unwrap();
    device.send(&repeat);
    device.hear();
    let third = site.gateway();
    device.socket.send_to(&captured, third.address).unwrap();
    assert_eq!(status(&device.receive()), (Code::UNAUTHORIZED, false));
    assert_eq!(device.finish(), Ok(Code::CHANGED));
    assert_eq!(site.taken().len(), 2);
}

#[test]
fn no_reservation_is_made_ahead_of_the_clock() {
    let site = Site::new();
    let mut device = site.device(&site.gateway());
    let live = rusqlite::Connection::open(site.file()).unwrap();
    let gateway = site.gateway();
    device.gateway = gateway.address;
    let mut ask_when_ahead = |seconds: i64| {
        let set = "UPDATE pqair_contexts
            SET reserved = (unixepoch('subsec') * 1000000 - created + ?1 * 1000000) / 100";
        live.execute(set, [seconds]).unwrap();
        live.execute("UPDATE pqair_contexts SET reserved = CAST(reserved AS INTEGER)", []).unwrap();
        device.ask(&OPEN)
    };
    assert_eq!(ask_when_ahead(9), Err(client::Error::OutcomeUnknown(Code::UNAVAILABLE)));
    assert_eq!(ask_when_ahead(3600), Err(client::Error::OutcomeUnknown(Code::UNAUTHORIZED)));
    assert_eq!(device.ask(&OPEN), Ok(Code::CHANGED));
    assert_eq!(site.taken().len(), 2);
}

#[test]
fn a_request_whose_answer_was_lost_runs_once_even_across_a_restart() {
    let site = Site::new();
    let first = site.gateway();
    let mut device = site.device(&first);
    let datagram = device.begin(&OPEN);
    assert_eq!(status(&device.receive()), (Code::CHANGED, true));
    block_on(first.control.drain());
    drop(first);
    let second = site.gateway();
    device.gateway = second.address;
    device.send(&datagram);
    assert_eq!(device.finish(), Ok(Code::CHANGED));
    assert_eq!(device.client.response().unwrap().payload(), b"open");

    // The same under a new context at a third gateway.
    let (id, third) = (device.client.request_id().unwrap(), site.gateway());
    device.client.forget(&mut device.flash, Slot(0)).unwrap();
    device.gateway = third.address;
    assert_eq!(device.ask(&OPEN.with_id(&id)), Ok(Code::CHANGED));
    assert_eq!(site.taken()[1..], [(id.to_string(), b"open".to_vec())]);

    // An ID that comes again with other content, and the same content with a new ID, are new.
    assert_eq!(device.ask(&OPEN.with_payload(b"shut").with_id(&id)), Ok(Code::CHANGED));
    assert_eq!([(); 2].map(|()| device.ask(&OPEN)), [Ok(Code::CHANGED); 2]);
    assert_eq!(site.taken().len(), 5);
    device.assert_no_nonce_came_twice();
}

#[test]
fn a_request_that_is_asked_again_while_it_runs_waits_for_that_run() {
    let site = Site::new();
    let gateway = site.gateway();
    let mut device = site.device(&gateway);
    device.begin(&SLOW);
    let reply = wait_for("the request", || site.back_end.held.lock().unwrap().pop());
    let id = device.client.request_id().unwrap();
    device.client.cancel();
    device.begin(&SLOW.with_id(&id));
    reply.send(Code::CREATED, Vec::new());
    assert_eq!(device.finish(), Ok(Code::CREATED));
    assert_eq!(site.taken().len(), 2);
}

#[test]
fn a_request_keeps_its_id_when_gateways_die_as_they_hand_it_on() {
    let site = Site::new();
    let first = site.gateway();
    let mut device = site.device(&first);
    let datagram = device.begin(&SLOW);
    let _unanswered = wait_for("the request", || site.back_end.held.lock().unwrap().pop());
    drop(first);
    // The second demands Echo, and dies before the repeat reaches it.
    let second = site.gateway();
    device.gateway = second.address;
    device.send(&datagram);
    device.hear();
    drop(second);
    let third = site.gateway();
    device.gateway = third.address;
    assert_eq!(device.finish(), Ok(Code::CHANGED));
    let both = (device.client.request_id().unwrap().to_string(), b"open".to_vec());
    assert_eq!(site.taken()[1..], [both.clone(), both]);
    device.assert_no_nonce_came_twice();
}

#[test]
fn a_store_from_a_backup_reuses_no_nonce_and_accepts_no_replay() {
    let site = Site::new();
    let mut device = site.device(&site.gateway());
    let backup = back_up(&site);
    for round in 0..3 {
        let restored = site.folder.path().join(format!("restored-{round}"));
        std::fs::copy(&backup, &restored).unwrap();
        let gateway = site.gateway_on(&restored);
        device.gateway = gateway.address;
        let is_reading = |it: &&Vec<u8>| it.len() < 100 && status(it) == (Code::POST, true);
        for copy in device.wire.iter().filter(is_reading).cloned().collect::<Vec<_>>() {
            device.send(&copy);
            device.receive();
        }
        assert_eq!(device.post("/t", &[round]), Ok(Code::CHANGED));
    }
    assert_eq!(site.taken().len(), 4);
    device.assert_no_nonce_came_twice();
}

#[test]
fn a_gateway_notices_that_the_store_was_set_back_beneath_it() {
    let site = Site::new();
    let (first, second) = (site.gateway(), site.gateway());
    let mut device = site.device(&first);
    let live = rusqlite::Connection::open(site.file()).unwrap();
    let copy = "CREATE TABLE c AS SELECT * FROM pqair_contexts;
        CREATE TABLE r AS SELECT * FROM pqair_receipts; CREATE TABLE g AS SELECT * FROM pqair_gateways";
    live.execute_batch(copy).unwrap();
    device.gateway = second.address;
    assert_eq!(device.ask(&OPEN), Ok(Code::CHANGED));
    let unchanged = "SELECT COUNT(*) FROM g JOIN pqair_gateways USING (id, beat)";
    let has_beaten = || live.query_row(unchanged, [], |row| row.get::<_, i64>(0)).unwrap() == 0;
    wait_for("a heartbeat", || has_beaten().then_some(()));
    let put_back = "BEGIN IMMEDIATE; REPLACE INTO pqair_contexts SELECT * FROM c;
        REPLACE INTO pqair_receipts SELECT * FROM r;
        DELETE FROM pqair_gateways; INSERT INTO pqair_gateways SELECT * FROM g; COMMIT";
    live.execute_batch(put_back).unwrap();

    device.gateway = first.address;
    let replay = device.wire[device.wire.len() - 2].clone();
    device.send(&replay);
    device.receive();
    assert_eq!(site.taken().len(), 2);
    device.assert_no_nonce_came_twice();
}

#[test]
fn a_reload_keeps_a_trusted_device_and_cuts_off_any_other() {
    let site = Site::new();
    let gateway = site.gateway();
    let mut device = site.device(&gateway);
    let usual = device.cost_of_a_reading();
    gateway.control.reload(Arc::new(site.fleet.responder()), Domains::default());
    assert_eq!(device.cost_of_a_reading(), usual);

    gateway.control.reload(distrustful(&site), Domains::default());
    let reloaded = || device.post("/t", b"late").err();
    assert_eq!(wait_for("the reload", reloaded), client::Error::OutcomeUnknown(Code::UNAUTHORIZED));
    let taken = site.taken().len();
    assert!(device.post("/t", b"later").is_err());
    assert_eq!(site.taken().len(), taken);
}

#[test]
fn a_resumption_key_serves_at_another_gateway_if_that_trusts_the_device() {
    let site = Site::new();
    let methods = fleet::leak([&initiate::SIGNATURES, &initiate::PSK]);
    let config = site.fleet.device_config(0).with_methods(methods);
    let mut key = None;
    let mut meet = |gateway: &Running| {
        let mut connection = Connection::open(gateway.address, Settings::DEFAULT, &config).unwrap();
        key.iter().cloned().for_each(|key| connection.resume_with(key));
        connection.connect()?;
        key = connection.resumable().cloned();
        Ok::<_, pqair_gateway::coap::ConnectionError>(connection.method().unwrap())
    };
    let methods = [(); 3].map(|()| meet(&site.gateway()).unwrap());
    assert_eq!(methods, [Method::Signatures, Method::Psk, Method::Psk]);

    let gateway = site.gateway();
    gateway.control.reload(distrustful(&site), Domains::default());
    assert!(meet(&gateway).is_err());
}

#[test]
fn a_store_that_fails_gives_5_03_and_nothing_is_handed_on() {
    let site = Site::new();
    let gateway = site.gateway();
    let mut device = site.device(&gateway);
    let live = rusqlite::Connection::open(site.file()).unwrap();
    let fail =
        "CREATE TRIGGER full BEFORE INSERT ON pqair_gateways BEGIN SELECT RAISE(FAIL, 'full'); END";
    live.execute_batch(fail).unwrap();
    wait_for("the failure", || gateway.store.health().err());
    assert_eq!(device.ask(&OPEN), Err(client::Error::OutcomeUnknown(Code::UNAVAILABLE)));
    let mut newcomer =
        Connection::open(gateway.address, Settings::DEFAULT, &device.config).unwrap();
    assert!(newcomer.connect().unwrap_err().to_string().contains("5.03"));
    assert_eq!(site.taken().len(), 1);

    live.execute_batch("DROP TRIGGER full").unwrap();
    wait_for("the recovery", || gateway.store.health().ok());
    assert!(device.cost_of_a_reading() <= 400);
}

#[test]
fn one_credential_has_only_its_share_of_the_resumption_keys() {
    let mut site = Site { fleet: Fleet::new(2, Reference::Value), ..Site::new() };
    site.limits.resumptions_per_credential = 2;
    let gateway = site.gateway();
    for turn in [1, 1, 0, 0, 0] {
        site.device(&gateway);
        site.fleet.devices.rotate_left(turn);
    }
    let sql = "SELECT COUNT(*) FROM pqair_resumptions GROUP BY identity ORDER BY identity";
    let rows = gateway.store.read(move |tx| tx.query(sql, &[])).wait().unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.int(0))), [2, 1]);
}
