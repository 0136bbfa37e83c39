//! A desktop in place of a board: a controller on a TCP port, a terminal for a display and buttons,
//! and a file for flash.

use std::fmt::Debug;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::{env, process, thread};

use bt_hci::controller::ExternalController;
use bt_hci_serial::SerialTransport;
use embassy_futures::select::{Either, select};
use embassy_sync::blocking_mutex::raw::{CriticalSectionRawMutex, NoopRawMutex};
use embassy_sync::channel::Channel;
use embedded_io_adapters::tokio_1::FromTokio;
use pqair_bluetooth::ble_pair::{Bond, BondTable, PSM, Pairing, PrintedSecret};
use pqair_bluetooth::{Handshake, IoCapability, OobData, Policy};
use pqair_crypto::{Random, RandomError};
use pqair_storage::{MemoryStorage, Slot, Storage};
use pqair_time::Duration;
use pqair_trouble::{Command, Notice};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use trouble_host::prelude::*;

const USAGE: &str = "usage: trouble-peripheral HOST:PORT just-works|numeric|passkey|keyboard|printed|oob [DIRECTORY]";
/// C0:50:51:41:49:52, least significant byte first.
const ADDRESS: [u8; 6] = [0x52, 0x49, 0x41, 0x51, 0x50, 0xc0];
const FLASH_LEN: usize = BondTable::slots(crate::PHONES) as usize * BondTable::SLOT_LEN;

static LINES: Channel<CriticalSectionRawMutex, String, 4> = Channel::new();

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
type Transport = SerialTransport<NoopRawMutex, FromTokio<Paced>, FromTokio<OwnedWriteHalf>>;

pub struct Board {
    pub controller: String,
    pub policy: Policy,
    label: Option<PrintedSecret>,
    /// What a phone has written to the NFC tag.
    tag: Option<OobData>,
}

/// Reads the arguments, or ends the program.
pub fn start() -> (Board, Flash) {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let started = match &arguments[..] {
        [controller, method, directory @ ..] if directory.len() <= 1 => {
            let directory = directory.first().map(Path::new);
            Board::new(controller, method, directory)
                .and_then(|board| Ok((board, Flash::open(directory)?)))
        }
        _ => Err(USAGE.into()),
    };
    thread::spawn(|| {
        // embassy's own `block_on` would spin while the channel is full.
        let runtime = tokio::runtime::Builder::new_current_thread().build()?;
        io::stdin().lines().try_for_each(|line| line.map(|it| runtime.block_on(LINES.send(it))))
    });
    started.unwrap_or_else(|error| {
        eprintln!("{error}");
        process::exit(2)
    })
}

/// Runs `service` beside the host stack, until either stops.
pub fn with_stack<T: Debug>(
    controller: String,
    service: impl AsyncFnOnce(&Stack<'_, ExternalController<Transport, 10>, DefaultPacketPool>) -> T,
) -> Outcome {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let socket = tokio::net::TcpStream::connect(&controller).await;
        let socket = socket.map_err(|error| format!("cannot reach {controller}: {error}"))?;
        socket.set_nodelay(true)?;
        let (reader, writer) = socket.into_split();
        let transport = Transport::new(
            FromTokio::new(Paced { reader, may_read: true }),
            FromTokio::new(writer),
        );
        let mut resources = HostResources::<DefaultPacketPool, 1, 3>::new();
        let stack = trouble_host::new(ExternalController::new(transport), &mut resources)
            .set_random_address(Address::random(ADDRESS))
            .register_l2cap_spsm(PSM)
            .build();
        Err(match select(stack.runner().run(), service(&stack)).await {
            Either::First(ended) => format!("the host stack stopped: {ended:?}").into(),
            Either::Second(ended) => format!("the service stopped: {ended:?}").into(),
        })
    })
}

/// Lets the service run between two packets, as a radio's timing does. trouble refuses a request for
/// a channel that it reads before the service has seen the connection.
pub struct Paced {
    reader: OwnedReadHalf,
    may_read: bool,
}

impl AsyncRead for Paced {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if !std::mem::replace(&mut self.may_read, true) {
            task.waker().wake_by_ref();
            return Poll::Pending;
        }
        let read = Pin::new(&mut self.reader).poll_read(task, out);
        self.may_read = read.is_pending();
        read
    }
}

impl Board {
    fn new(controller: &str, method: &str, directory: Option<&Path>) -> Outcome<Self> {
        let policy = Policy::new(match method {
            "just-works" | "printed" => IoCapability::NoInputNoOutput,
            "numeric" | "oob" => IoCapability::DisplayYesNo,
            "passkey" => IoCapability::DisplayOnly,
            "keyboard" => IoCapability::KeyboardOnly,
            _ => return Err(USAGE.into()),
        });
        let mut board = Self { controller: controller.into(), policy, label: None, tag: None };
        if method == "printed" {
            let mut secret = PrintedSecret::generate(&mut board)?;
            if let Some(path) = directory.map(|it| it.join("label")) {
                secret = first_label(&path, secret)
                    .map_err(|error| format!("{}: {error}", path.display()))?;
            }
            println!("label: {}", secret.text());
            board.label = Some(secret);
        }
        Ok(board)
    }

    pub async fn next_input(&mut self) -> Command {
        loop {
            let line = LINES.receive().await;
            let mut data = OobData::zeroed();
            return match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["pair"] => Command::OpenWindow(Duration::from_secs(60)),
                ["reset"] => Command::Reset,
                ["forget", place] if let Ok(place) = place.parse() => Command::Remove(place),
                [answer @ ("y" | "n")] => Command::Confirm(answer == "y"),
                [digits] if let Ok(digits) = digits.parse() => Command::Passkey(digits),
                ["oob", text] if hex::decode_to_slice(text, data.expose_mut()).is_ok() => {
                    self.tag = Some(data);
                    println!("oob: the next central may use it");
                    continue;
                }
                _ => {
                    println!("type pair, forget PLACE, reset, y, n, a passkey, or oob HEX");
                    continue;
                }
            };
        }
    }

    pub fn show(&self, notice: Notice) {
        match notice {
            Notice::Advertising => println!("advertising"),
            Notice::ShowPasskey(passkey) => println!("passkey: {passkey}"),
            Notice::EnterPasskey => println!("type the passkey that the central shows"),
            Notice::Compare(number) => {
                println!("compare, and type y if the central shows the same: {number}");
            }
            Notice::Paired(place, _) => println!("paired: bond {place}"),
            Notice::Reconnected(place, _) => println!("reconnected: bond {place}"),
            Notice::Failed(error) => println!("failed: {error}"),
            Notice::Done(_, Err(error)) => println!("refused: {error}"),
            Notice::Done(Command::OpenWindow(_), _) => {
                println!("pairing mode: one central may pair")
            }
            Notice::Done(Command::Remove(place), _) => println!("forgotten: bond {place}"),
            Notice::Done(Command::Reset, _) => println!("reset: every bond is erased"),
            _ => {}
        }
    }

    pub fn give_label_or_tag(
        &mut self,
        pairing: &mut Pairing,
    ) -> Result<(), pqair_bluetooth::Error> {
        match (&self.label, self.tag.take()) {
            (Some(label), _) => pairing.use_printed_secret(label),
            (_, Some(mut data)) => pairing.accept_oob(&mut data),
            _ => Ok(()),
        }
    }
}

/// A product gets its secret once, at the factory. Here the first start stands for that.
fn first_label(path: &Path, new: PrintedSecret) -> Outcome<PrintedSecret> {
    let mut file = open_private(path)?;
    let text = io::read_to_string(&file)?;
    if !text.is_empty() {
        return Ok(text.trim().parse()?);
    }
    file.write_all(format!("{}\n", new.text()).as_bytes())?;
    file.sync_data()?;
    Ok(new)
}

fn open_private(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).open(path)
}

impl Random for Board {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        getrandom::fill(out).map_err(|_| RandomError)
    }
}

/// Slots in RAM, and in the file `flash` if there is a directory for it.
pub struct Flash {
    slots: MemoryStorage<Vec<u8>>,
    file: Option<(File, PathBuf)>,
}

impl Flash {
    fn open(directory: Option<&Path>) -> Outcome<Self> {
        let mut bytes = Vec::new();
        let open = |directory: &Path| {
            let file = open_private(&directory.join("flash")).and_then(|mut file| {
                file.set_len(FLASH_LEN as u64)?;
                file.read_to_end(&mut bytes).map(|_| file)
            });
            file.map_err(|error| format!("{}: {error}", directory.display()))
                .map(|it| (it, directory.to_owned()))
        };
        let file = directory.map(open).transpose()?;
        bytes.resize(FLASH_LEN, 0xff);
        Ok(Self { slots: MemoryStorage::new(bytes, BondTable::SLOT_LEN), file })
    }

    /// Firmware without a table kept one bond, as its 44 bytes.
    pub fn move_single_bond_into(&mut self, table: &mut BondTable) -> Outcome {
        let Some(path) = self.file.as_ref().map(|(_, it)| it.join("bond")).filter(|it| it.exists())
        else {
            return Ok(());
        };
        table.insert(self, &Bond::from_bytes(&fs::read(&path)?)?)?;
        Ok(fs::remove_file(path)?)
    }
}

impl Storage for Flash {
    fn read(
        &mut self,
        slot: Slot,
        offset: usize,
        out: &mut [u8],
    ) -> Result<(), pqair_storage::Error> {
        self.slots.read(slot, offset, out)
    }

    fn erase(&mut self, slot: Slot) -> Result<(), pqair_storage::Error> {
        self.slots.erase(slot).and_then(|()| self.flush(slot))
    }

    fn write(
        &mut self,
        slot: Slot,
        offset: usize,
        bytes: &[u8],
    ) -> Result<(), pqair_storage::Error> {
        self.slots.write(slot, offset, bytes)
    }

    fn flush(&mut self, slot: Slot) -> Result<(), pqair_storage::Error> {
        let mut bytes = [0; BondTable::SLOT_LEN];
        self.slots.read(slot, 0, &mut bytes)?;
        let Some((file, _)) = &mut self.file else { return Ok(()) };
        let start = SeekFrom::Start(u64::from(slot.0) * bytes.len() as u64);
        let written = file.seek(start).and_then(|_| file.write_all(&bytes));
        written.and_then(|()| file.sync_data()).or(Err(pqair_storage::Error::Failed))
    }
}
