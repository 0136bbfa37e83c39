//! Runs: two endpoints and a link on a virtual clock, with each step priced in the emulator.

pub mod cache;
mod costs;
#[cfg(test)]
mod day;
mod emulated;
mod input;
pub mod loopback;
mod metered;
mod native;
mod node;
mod replay;
#[cfg(test)]
mod residue;
mod signing;
mod simulation;
mod traps;
mod user;

use bumpalo::Bump;
use costs::CostTable;
pub(crate) use emulated::Memory;
use pqair_radio::{Loss, PerSide, Side};
pub(crate) use signing::SignatureSample;

use crate::common::Error;
use crate::model::Trace;
use crate::plan::Case;

/// The runs of one case that share their keys, and so the costs of their steps.
#[derive(Debug, Clone)]
pub(crate) struct Sample {
    pub number: u64,
    tables: PerSide<CostTable>,
    replays: PerSide<replay::Replays>,
}

impl Sample {
    /// Emulates both ends of the case's [reference](Case::reference) without loss. The result
    /// serves every case with the same [`Case::sample_key`].
    pub fn emulate(case: &Case, number: u64) -> Result<Self, Error> {
        let mut sample = Self { number, tables: PerSide::default(), replays: PerSide::default() };
        sample.run_with(case.reference(), number, Loss::new(PerSide::default(), 0))?;
        Ok(sample)
    }

    /// The run with this number, among all the runs of the case.
    pub fn run(&mut self, case: &Case, run: u64) -> Result<Trace, Error> {
        self.run_with(case, run, Loss::new(case.link.loss, case.link_seed(run)))
    }

    fn run_with(&mut self, case: &Case, run: u64, loss: Loss) -> Result<Trace, Error> {
        let mut simulation = simulation::Run::new(case, case.link.open(loss));
        while let Some(handshake) = simulation.next_handshake() {
            let logs =
                PerSide::from_fn(|side| metered::OperationLog::new(self.replays[side].clone()));
            let arena = Bump::new();
            let PerSide { device, peer } = &mut self.tables;
            // Each handshake of a run draws its own signing attempts.
            let numbers = (self.number, handshake << 32 | run);
            let node =
                |side, table| node::Node::new(case, side, numbers, table, &arena, &logs[side]);
            let mut nodes =
                PerSide { device: node(Side::Device, device)?, peer: node(Side::Peer, peer)? };
            if let Some(earlier_use) = case.plan.earlier_use {
                simulation.prime(&mut nodes, earlier_use)?;
            }
            if simulation.next_handshake().is_some() {
                simulation.handshake(&mut nodes)?;
            }
        }
        Ok(simulation.into_trace())
    }

    /// The most memory that the device has needed, if it is emulated.
    pub fn device_memory(&self) -> Option<Memory> {
        self.tables.device.memory
    }
}
