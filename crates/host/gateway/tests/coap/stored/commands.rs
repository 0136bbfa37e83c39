use pqair_edhoc::command::{Command, CommandId, FETCH};
use pqair_testkit::wait_for;

use super::*;

fn push(gateway: &Running, payload: &[u8]) -> bool {
    block_on(gateway.commands.push("device-0", "commands/door", payload)).unwrap()
}

impl Device {
    fn command(&self) -> Option<(CommandId, Vec<u8>)> {
        let command = Command::parse(self.client.response().unwrap().payload()).unwrap()?;
        assert_eq!(command.topic, "commands/door");
        Some((command.id, command.payload.to_vec()))
    }

    fn is_told_that_commands_wait(&mut self) -> bool {
        assert_eq!(self.post("/t", b"21.5"), Ok(Code::CHANGED));
        self.client.response().unwrap().commands_wait()
    }

    fn observe(&mut self) {
        self.client.observe(&mut self.observation).unwrap();
        assert_eq!(self.finish(), Ok(Code::CONTENT));
        assert!(self.client.response().unwrap().option(option::OBSERVE).is_some());
    }
}

#[test]
fn a_sleeper_learns_of_its_commands_and_gets_each_until_it_has_acknowledged_it() {
    let site = Site::new();
    let first = site.gateway();
    let mut device = site.device(&first);
    assert!(!device.is_told_that_commands_wait());
    assert_eq!([b"1", b"2", b"3", b"4"].map(|it| push(&first, it)), [true, true, true, false]);
    assert!(block_on(first.commands.push("device-1", "commands/door", b"other")).unwrap());
    drop(first);

    let second = site.gateway();
    device.gateway = second.address;
    assert!(device.is_told_that_commands_wait());
    for payload in [b"1", b"2", b"3"] {
        let [once, again] =
            [(); 2].map(|()| device.ask(&FETCH).map(|_| device.command().unwrap()).unwrap());
        assert_eq!((&once.1[..], &once), (&payload[..], &again));
        for _ in 0..2 {
            assert_eq!(device.ask(&once.0.acknowledgement()), Ok(Code::DELETED));
            assert_eq!(device.client.response().unwrap().commands_wait(), payload != b"3");
        }
    }
    assert_eq!(device.ask(&FETCH).map(|_| device.command()), Ok(None));
    assert!(!device.is_told_that_commands_wait());
    assert!(!push(&second, &[0; 16_000]));
    assert!(push(&second, b"5"));
    wait_for("the mark", || device.is_told_that_commands_wait().then_some(()));
}

#[test]
fn an_observer_gets_commands_of_any_size_from_any_gateway() {
    let site = Site::new();
    let (own, other) = (site.gateway(), site.gateway());
    let mut device = site.device(&own);
    // From a new address it must first answer a demand for Echo.
    device.reset();
    device.observe();
    assert_eq!(device.command(), None);
    // More than one reservation of the gateway's sequence numbers holds.
    for round in 0..70 {
        let payload = vec![round; if round % 10 == 1 { 1500 } else { 4 }];
        assert!(push(if round < 2 { &other } else { &own }, &payload));
        assert_eq!(device.finish(), Ok(Code::CONTENT));
        let (id, got) = device.command().unwrap();
        assert_eq!(got, payload);
        assert_eq!(device.ask(&id.acknowledgement()), Ok(Code::DELETED));
    }
    device.assert_no_nonce_came_twice();
}

#[test]
fn a_notification_is_sent_again_and_opens_only_once() {
    let site = Site::new();
    let gateway = site.gateway();
    let mut device = site.device(&gateway);
    device.observe();
    assert!(push(&gateway, b"1") && push(&gateway, b"2"));
    let mut lost = device.receive();
    assert_eq!(device.finish(), Ok(Code::CONTENT));
    let (id, first) = device.command().unwrap();
    assert_eq!(device.ask(&id.acknowledgement()), Ok(Code::DELETED));
    device.client.receive_observing(&mut device.observation, &mut lost, pqair_time::Instant::ZERO);
    assert_eq!(device.finish(), Ok(Code::CONTENT));
    assert_eq!([first, device.command().unwrap().1], [b"1", b"2"]);
}

#[test]
fn a_device_refuses_a_command_that_would_block_its_queue() {
    let site = Site::new();
    let gateway = site.gateway();
    let mut device = site.device(&gateway);
    assert!(push(&gateway, &[0; 15_000]) && push(&gateway, &[1; 51]));
    assert!(!block_on(gateway.commands.push(&"x".repeat(4000), "commands", b"")).unwrap());
    assert_eq!(device.ask(&FETCH), Err(client::Error::BufferTooSmall));
    for _ in 0..2 {
        assert_eq!(device.ask(&Request::new(Code::DELETE, "/commands/over/64")), Ok(Code::DELETED));
    }
    assert_eq!(device.ask(&FETCH).map(|_| device.command().unwrap().1), Ok(vec![1; 51]));
}

#[test]
fn all_queues_together_are_bounded_and_so_are_the_refusals() {
    let (store, mut limits) = (Store::open(&Location::Memory, None).unwrap(), Limits::default());
    limits.space = 20_000;
    let (commands, runtime) = (Commands::new(store.clone(), limits), Runtime::new().unwrap());
    let push = |n| runtime.block_on(commands.push(&format!("{n:04}"), "commands", &[0; 732]));
    assert_eq!((0..100).filter(|n| push(*n).unwrap()).count(), 20);
    let rows = store.read(|tx| tx.query("SELECT COUNT(*) FROM pqair_commands", &[]));
    assert_eq!(rows.wait().unwrap()[0].int(0), 20 + 5);
}
