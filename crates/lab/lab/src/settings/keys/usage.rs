//! What a product does in a day.

use super::*;

keys! {
    /// The cell. With one, results give the battery's life.
    BATTERY: Arc<Profile> = "usage.battery", one_of(ProfileKind::Batteries), choice(), example("cr2032");
    /// How many cells there are.
    CELLS: u64 = "usage.cells", range("1", "100"), otherwise("as many as make the supply voltage"), choice();
    /// Uses that make new keys. `0.033` is once a month.
    HANDSHAKES_PER_DAY: DailyRate = "usage.handshakes_per_day", range("0", "1000000"), shown_default("1"), example("1");
    /// Uses that build on an earlier handshake.
    RECONNECTS_PER_DAY: DailyRate = "usage.reconnects_per_day", range("0", "1000000"), shown_default("0"), example("20");
    /// How often it loses its RAM, as in a reset or the deepest sleep.
    RESETS_PER_DAY: DailyRate = "usage.resets_per_day", range("0", "1000000"), shown_default("0");
    /// With resets: whether it keeps its OSCORE context or TLS ticket in flash.
    STORES_STATE: bool = "usage.stores_state", shown_default("true"), choice();
    /// The product's own energy in each reset, such as its start-up.
    EXTRA_ENERGY_PER_RESET: Energy = "usage.extra_energy_per_reset", range("0", "2000000 J"), shown_default("0");
    /// How long it takes to store a record: two erases and a write, at the processor's current. The
    /// default is an assumption, so take yours from the data sheet.
    FLASH_WRITE_TIME: Duration = "device.flash_write_time", range("0", "60 s"), shown_default("50 ms"), changes(Nothing);
    /// Check-ins that renew the device's certificate. Only `edhoc` prices them.
    RENEWALS_PER_YEAR: DailyRate = "usage.renewals_per_year", range("0", "3650"), default("0");
    /// How often it advertises between uses. On Classic, how often it listens for a page.
    ADVERTISING_INTERVAL: Duration = "usage.advertising_interval", range("20 ms", "10.24 s"), otherwise("never"), choice(), example("2 s");
    /// What the device sends in each use.
    PAYLOAD: usize = "usage.payload", range("0", "65535"), shown_default("8");
    /// The product's own energy in each use, such as a sensor's reading or a lock's motor.
    EXTRA_ENERGY_PER_USE: Energy = "usage.extra_energy_per_use", range("0", "2000000 J"), shown_default("0");
    /// The whole product's current between uses.
    SLEEP_CURRENT: Current = "device.sleep_current", range("0", "10 A"), otherwise("`device.idle_current`"), changes(Nothing);
}
