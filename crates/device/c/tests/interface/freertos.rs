//! The sensors under FreeRTOS, beside a control loop that must run at each tick.

use std::path::{Path, PathBuf};

use pqair_testkit::tools_folder;

use crate::cmake;
use crate::mqtt::publish;
use crate::qemu::send_reading;

/// Each instruction takes 8 ns of the board's time, so that the host's load makes no tick late.
pub const COUNTED_TIME: &str = "-icount shift=3";

fn build(sensor: &str, keys: &Path, port: &str) -> PathBuf {
    let settings = [
        format!("-DKEYS={}", keys.display()),
        format!("-DGATEWAY_PORT={port}"),
        format!("-DFREERTOS={}", tools_folder().join("ports/freertos").display()),
    ];
    cmake("examples/c/freertos", &keys.join("device"), sensor, &settings)
}

fn assert_no_task_suffered(printed: &str) {
    println!("{printed}");
    let figure = |name: &str| {
        let mut figures = printed.lines().filter_map(|line| line.strip_prefix(name));
        figures.find_map(|it| it.trim().parse::<u32>().ok()).expect(name)
    };
    assert_eq!([figure("missed ticks"), figure("corrupted registers")], [0, 0]);
    assert!(figure("ticks that interrupted pqair") >= 10);
    assert!(figure("stack used") <= figure("stack in the header"));
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_edhoc_sensor_reaches_the_gateway_and_no_tick_is_missed() {
    let (_, printed) = send_reading("freertos", |keys, port| build("edhoc-sensor", keys, port));
    assert_no_task_suffered(&printed);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_mqtt_sensor_reaches_the_broker_and_no_tick_is_missed() {
    let (_, printed) =
        publish("freertos-mqtt", |keys| build("mqtt-sensor", keys, "0"), COUNTED_TIME);
    assert_no_task_suffered(&printed);
}
