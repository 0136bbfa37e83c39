//! pqair-crypto's code for each core, run in the emulator.

#![allow(clippy::duplicate_mod, reason = "the same tests run on each core")]

/// A module of all the tests, whose `TIMING` chooses the image.
macro_rules! on_each_core {
    ($($module:ident: $core:ident { $($own:item)* })*) => {$(
        #[path = "."]
        mod $module {
            const TIMING: pqair_mcu::Timing =
                pqair_mcu::Timing::ZERO_WAIT.with_core(pqair_mcu::Core::$core);

            mod arithmetic;
            mod constant_time;
            mod curves;
            mod expanded;
            mod hqc;
            mod hygiene;
            mod kem;
            mod ml_dsa;
            mod support;
            mod symmetric;
            $($own)*
        }
    )*};
}

on_each_core! {
    cortex_m4: CortexM4 { mod compression; mod limits; mod memory; mod records; }
    cortex_m33: CortexM33 { mod compression; mod memory; }
    cortex_m0plus: CortexM0Plus {}
    hazard3: Hazard3 {}
}

mod portable;
mod targets;
