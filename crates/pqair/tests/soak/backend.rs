//! The application behind the broker, made of Mosquitto's own clients.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::{Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use pqair_testkit::{Daemon, Seeded, tool, wait_for};

use crate::cluster::Cluster;
use crate::history::{Event, Item};
use crate::{DEVICES, Run};

const LAST_TOPIC: &str = "devices/none/last";
const MOST_WAITING: usize = 30;

pub struct Backend {
    port: u16,
    _subscriber: Daemon,
    inbox: Mutex<Inbox>,
    commanding: Mutex<()>,
}

/// What the subscriber has printed.
struct Inbox {
    file: BufReader<File>,
    line: String,
    /// A message that the broker itself repeats has its old packet identifier, and so its old line.
    seen: HashSet<String>,
    has_last: bool,
}

fn client(name: &str, port: u16, line: &str) -> Command {
    let mut command = tool(name);
    command.args(format!("-h 127.0.0.1 -p {port} -V 5 -q 1 {line}").split(' '));
    command
}

impl Backend {
    /// Its session outlasts a restart of the broker.
    pub fn start(cluster: &Cluster) -> Self {
        let (home, port) = (cluster.home(), cluster.addresses.broker.port());
        let topics = format!("-t devices/+/reading -t devices/+/command-status -t {LAST_TOPIC}");
        let line = format!("-i backend -c -x 86400 {topics} -F %m|%t|%D|%P|%p");
        let log = home.join("backend.log");
        let _subscriber = Daemon::start(&mut client("mosquitto_sub", port, &line), log.clone());
        wait_for("the subscriptions of the back end and of a gateway", || {
            let log = fs::read_to_string(home.join("broker.log")).unwrap();
            (log.contains(LAST_TOPIC) && log.contains("/commands/#")).then_some(())
        });
        let file = BufReader::new(File::open(log).unwrap());
        let inbox = Inbox { file, line: String::new(), seen: HashSet::new(), has_last: false };
        Self { port, _subscriber, inbox: inbox.into(), commanding: Mutex::new(()) }
    }

    /// Whether the broker has acknowledged it.
    fn publish(&self, line: &str) -> bool {
        let done = client("mosquitto_pub", self.port, line).output().unwrap();
        done.status.success() && done.stderr.is_empty()
    }

    /// No command is published until the guard is dropped.
    pub fn hold_commands(&self) -> MutexGuard<'_, ()> {
        self.commanding.lock().unwrap()
    }

    pub fn send_commands(&self, run: &Run, mut random: Seeded) {
        for number in (0..).take_while(|_| run.goes_on()) {
            thread::sleep(Duration::from_millis(20 + random.below(200) as u64));
            // A busy machine must not fill a queue.
            while run.goes_on() && run.history.commands_waiting() >= MOST_WAITING {
                thread::sleep(Duration::from_millis(20));
            }
            let (_turn, command) =
                (self.hold_commands(), Item { device: random.below(DEVICES), number });
            let topic = format!("devices/d{}/commands/set", command.device);
            if run.goes_on() {
                run.history.add(Event::Commanding(command));
                if self.publish(&format!(
                    "-t {topic} -m {command} -D publish correlation-data {command}"
                )) {
                    run.history.add(Event::Commanded(command));
                }
            }
        }
    }

    pub fn record_messages(&self, run: &Run) {
        while run.goes_on() {
            self.inbox.lock().unwrap().read(run);
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// Records all that the broker has taken so far, which it delivers in order.
    pub fn catch_up(&self, run: &Run) {
        assert!(self.publish(&format!("-t {LAST_TOPIC} -n")));
        let mut inbox = self.inbox.lock().unwrap();
        wait_for("the broker's last message", || {
            inbox.read(run);
            inbox.has_last.then_some(())
        });
    }
}

impl Inbox {
    fn read(&mut self, run: &Run) {
        while self.file.read_line(&mut self.line).unwrap() > 0 && self.line.ends_with('\n') {
            let line = std::mem::take(&mut self.line);
            self.has_last |= line.contains(LAST_TOPIC);
            let event = event_of(line.trim_end());
            event.filter(|_| self.seen.insert(line)).into_iter().for_each(|it| run.history.add(it));
        }
    }
}

fn event_of(line: &str) -> Option<Event> {
    let [_, topic, correlation, properties, payload] = line.splitn(5, '|').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    match topic.split('/').collect::<Vec<_>>()[1..] {
        [under, "reading"] => {
            let id =
                properties.split(' ').find_map(|it| it.strip_prefix("id:")).unwrap_or_default();
            let reading = Item::parse(payload).expect(line);
            Some(Event::Delivered { reading, under: under.into(), id: id.into() })
        }
        [_, "command-status"] => {
            let receipt: serde_json::Value = serde_json::from_str(payload).expect(line);
            let status = receipt["status"].as_str().expect(line);
            Some(Event::Receipt(Item::parse(correlation).expect(line), status.into()))
        }
        _ => None,
    }
}
