use pqair_lab::Error;
use pqair_studies::{Advice, AdviceOptions, Goal};
use pqair_testkit::in_checkout;
use serde_json::{Value, json};

use crate::support::{Workdir, assert_mentions, number, take_flag};

/// Every key that would be searched is pinned or listed.
const LISTED: &str = "protocol = 'ble-pair'\nkem = ['ml-kem-512', 'ml-kem-768']\nruns = 8\n\
    device.build = ['small', 'fast']\nhandshake.transfer = ['gatt', 'l2cap']\nusage.battery = 'cr2032'\n\
    [link]\nloss = '5%'\nmtu = 185\ninterval = ['15 ms', '45 ms']\n";

fn search(dir: &Workdir, line: &str) -> Result<Advice, Error> {
    let (mut options, mut settings) = (AdviceOptions::default(), line.replace(" --exhaustive", ""));
    options.exhaustive = settings != line;
    options.top = take_flag(&mut settings, "--top").map_or(options.top, |it| it.parse().unwrap());
    options.goal = take_flag(&mut settings, "--goal").map(|name| match name.as_str() {
        "time" => Goal::Time,
        "ram" => Goal::Ram,
        "flash" => Goal::Flash,
        "battery-life" => Goal::BatteryLife,
        _ => panic!("no test ranks by {name}"),
    });
    pqair_studies::advise(&dir.scenario(&settings)?, options, &|_, _| ())
}

/// Advice that meets its budget.
fn advise(dir: &Workdir, line: &str) -> Advice {
    let advice = search(dir, line).unwrap();
    assert!(advice.fits, "{line}: {}", advice.summary);
    advice
}

/// The rows of its choices.
fn choices(dir: &Workdir, line: &str) -> Vec<Value> {
    advise(dir, line).choices.iter().map(|choice| json!(choice)).collect()
}

/// Advice that does not, because one limit binds.
fn closest(dir: &Workdir, line: &str) -> Advice {
    let advice = search(dir, line).unwrap();
    assert!(!advice.fits && advice.binding.len() == 1, "{line}: {:?}", advice.binding);
    advice
}

/// All its sentences.
fn said(advice: &Advice) -> String {
    let choices = advice.choices.iter().flat_map(|it| it.reasons.iter().chain([&it.flags]));
    let sentences = choices.chain(advice.change.iter().map(|it| &it.text));
    sentences.fold(advice.summary.clone(), |text, sentence| text + "\n" + sentence)
}

#[test]
fn on_a_small_space_advice_is_the_best_of_compare() {
    let dir = Workdir::new().with_file("s.toml", LISTED);
    let mut rams: Vec<_> =
        dir.rows("compare s.toml").iter().map(|it| number(it, "ram_bytes")).collect();
    rams.sort_by(f64::total_cmp);
    let budgets =
        ["security_level=1".into(), "security_level=3".into(), format!("ram={}B", rams[3])];
    let goals = [
        ("time", "time_ms", 1.0),
        ("flash", "flash_bytes", 1.0),
        ("battery-life", "battery_days", -1.0),
    ];
    for budget in budgets {
        let all = dir.rows(&format!("compare s.toml --set budget.{budget}"));
        for (goal, field, sign) in goals {
            let fitting = all.iter().filter(|row| row["within_budget"] == true);
            let best = fitting.map(|row| sign * number(row, field)).min_by(f64::total_cmp).unwrap();
            let advice =
                advise(&dir, &format!("advise s.toml --set budget.{budget} --goal {goal}"));
            assert_eq!(sign * number(&json!(advice.choices[0]), field), best, "{budget} {goal}");
            assert!(advice.exhaustive);
            assert!(advice.choices.iter().all(|it| it.row.within_budget == Some(true)));
        }
    }
}

#[test]
fn a_search_of_a_large_space_finds_what_running_it_all_does() {
    let line = "advise --protocol edhoc,ble-pair --device host --runs 2 --kem ml-kem-512,ml-kem-768 \
                --signature ml-dsa-44,ml-dsa-65 --set budget.security_level=1 --set link.pdu=27,251";
    let [searched, whole] =
        [line, &format!("{line} --exhaustive")].map(|it| advise(&Workdir::new(), it));
    assert_eq!([searched.exhaustive, whole.exhaustive], [false, true]);
    assert!(2 * searched.cases_run < whole.cases_run);
    assert_eq!(searched.choices[0].row.time_ms, whole.choices[0].row.time_ms);
}

#[test]
fn advice_gives_reasons_todays_cost_a_change_and_what_is_a_draft() {
    let line =
        "advise --protocol bredr --runs 1 --set device.build=small --set handshake.transfer=lmp";
    let dir = Workdir::new();
    let advice = advise(&dir, line);
    let (first, today) = (&advice.choices[0], advice.today.as_ref().unwrap());
    assert!(today.baseline && today.kem == "p256");
    let time = first.row.time_ms.unwrap();
    let ratio = first.against_today.unwrap().time.unwrap();
    assert!((ratio - time / today.time_ms.unwrap()).abs() < 1e-5);
    assert!(advice.choices.iter().all(|it| it.row.settings["device.build"] == "small"));

    let change = advice.change.as_ref().unwrap();
    let flags = format!("{} --set {}={}", first.flags, change.key, change.to.replace(' ', ""));
    let changed = dir.rows(&format!("{} {flags}", line.replace("advise", "compare")));
    assert!(number(&changed[0], "time_ms") < 0.99 * time);
    let text = said(&advice);
    assert_mentions(text, &["Use bredr with ml-kem-512", "against today", "draft", "one change"]);
}

#[test]
fn when_nothing_fits_it_names_the_limit_and_the_closest() {
    let dir = Workdir::new().with_file("s.toml", LISTED);
    let least = advise(&dir, "advise s.toml --goal ram").choices[0].row.ram_bytes;
    let advice = closest(&dir, "advise s.toml --set budget.ram=2KiB --set budget.time=1min");
    assert_eq!((advice.choices[0].rank, advice.choices[0].row.ram_bytes), (None, least));
    assert_mentions(&advice.binding[0], &["budget.ram binds", "over the budget of 2048 B"]);

    let line = "advise --protocol bredr --runs 1 --device host --set budget.security_level=3";
    assert_mentions(
        &closest(&dir, line).binding[0],
        &["budget.security_level binds", "session key"],
    );
}

#[test]
fn what_is_unauthenticated_or_classical_is_advised_only_when_pinned() {
    let dir = Workdir::new();
    let base = "advise --runs 1 --device host --top 50 --set link.interval=30ms --set link.mtu=185";
    let open = format!(
        "{base} --protocol ble-sc,ble-pqke,ble-pair --kem p256,ml-kem-512 \
         --set handshake.association=just-works,passkey"
    );
    for row in choices(&dir, &open) {
        assert_eq!([&row["protocol"], &row["kem"]], ["ble-pair", "ml-kem-512"]);
        assert_eq!(row["detail"]["authenticated"], true);
    }
    let text = advise(&dir, &open).notes.join("\n");
    assert_mentions(text, &["just-works is unauthenticated", "p256 is not post-quantum"]);

    for pin in ["--protocol ble-pqke", "--protocol ble-pair --set handshake.association=just-works"]
    {
        assert_mentions(
            &choices(&dir, &format!("{base} {pin}"))[0]["reasons"],
            &["unauthenticated"],
        );
    }
    let message = dir.message(search(&dir, &format!("{base} --protocol ble-sc")));
    assert_mentions(message, &["not post-quantum"]);
}

#[test]
fn a_broken_algorithm_is_never_advised() {
    let (dir, line) = (Workdir::new(), "advise --protocol bredr --runs 1 --top 20 --kem sike-p434");
    assert_mentions(dir.message(search(&dir, line)), &["sike-p434 is broken"]);
    let rows = choices(&dir, &format!("{line},ml-kem-512"));
    assert!(rows.iter().all(|row| row["kem"] == "ml-kem-512"));
}

#[test]
fn a_baseline_of_the_scenarios_own_stands_for_today() {
    let cases =
        "[[case]]\nname = 'shipped'\nbaseline = true\nkem = 'x25519'\n[[case]]\nname = 'next'";
    let dir = Workdir::new().with_file("s.toml", format!("{LISTED}{cases}"));
    let advice = advise(&dir, "advise s.toml --top 1");
    let today = advice.today.unwrap();
    assert_eq!(
        [&advice.choices[0].row.name, &today.name, today.kem],
        ["next", "shipped", "x25519"]
    );
}

#[test]
fn each_example_has_an_answer_that_compare_confirms() {
    let examples = std::fs::read_dir(in_checkout("examples/scenarios"));
    let examples: Vec<_> = examples.unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(examples.len(), 5);
    for path in examples {
        let dir = Workdir::new().with_file("s.toml", std::fs::read(&path).unwrap());
        let best = choices(&dir, "advise s.toml --runs 1 --top 1").remove(0);
        let flags = best["flags"].as_str().unwrap();
        let confirmed = dir.rows(&format!("compare s.toml --runs 1 {flags}"));
        for field in ["time_ms", "ram_bytes", "battery_days", "within_budget"] {
            assert_eq!(confirmed[0][field], best[field], "{}: {field}", path.display());
        }
    }
}

#[test]
fn each_choice_stands_against_today_in_its_own_conditions() {
    let line = "advise --protocol edhoc --kem ml-kem-512 --runs 1 --set handshake.auth=kem \
                --set device.build=small --set handshake.credential=kid --set handshake.suite=paper \
                --set handshake.block_size=512 --set handshake.precompute=false --top 2 --link";
    let ratio_on = |links: &str, link: &str| {
        let rows = choices(&Workdir::new(), &format!("{line} {links}"));
        number(rows.iter().find(|row| row["link"] == link).unwrap(), "against_today.time")
    };
    assert_eq!(ratio_on("thread,wi-sun", "wi-sun"), ratio_on("wi-sun", "wi-sun"));
    let advice = advise(&Workdir::new(), &format!("{line} thread,wi-sun"));
    assert_mentions(said(&advice), &["same conditions"]);
}

const PHONES: &str = "protocol = 'ble-pair'\nkem = 'ml-kem-512'\nruns = 8\ndevice.build = 'small'\n\
    handshake.transfer = ['gatt', 'l2cap']\n[link]\ncentral = ['linux', 'iphone', 'android']\n\
    loss = ['0%', '20%']\ninterval = ['15 ms', '45 ms']\n";

#[test]
fn advice_meets_the_budget_under_every_phone_and_loss() {
    let dir = Workdir::new().with_file("s.toml", PHONES);
    let all = dir.rows("compare s.toml");
    let choice_of =
        |row: &Value| ["handshake.transfer", "link.interval"].map(|it| row["settings"][it].clone());
    let worst_of = |row: &Value| {
        let same = all.iter().filter(|other| choice_of(other) == choice_of(row));
        same.map(|it| number(it, "time_ms")).fold(0.0, f64::max)
    };
    let best = all.iter().map(worst_of).fold(f64::MAX, f64::min);

    let budget = format!("--set budget.time={}ms", best + 0.001);
    let first = choices(&dir, &format!("advise s.toml {budget}")).remove(0);
    assert_eq!(number(&first, "time_ms"), best);
    assert_eq!(first["conditions"].as_array().unwrap().len(), 6);
    let flags = first["flags"].as_str().unwrap();
    assert!(!flags.contains("central") && !flags.contains("loss"), "{flags}");
    assert_eq!(dir.rows(&format!("compare s.toml {budget} {flags}")).len(), 6);

    // The kindest condition alone would meet this one.
    assert!(all.iter().any(|row| number(row, "time_ms") < best - 1.0));
    let advice = closest(&dir, &format!("advise s.toml --set budget.time={}ms", best - 1.0));
    assert_mentions(&advice.binding[0], &["budget.time binds", "with link.central = "]);
}

#[test]
fn advice_leaves_alone_what_the_maker_does_not_control() {
    let pinned =
        "--kem ml-kem-512 --runs 1 --set device.build=fast --set handshake.precompute=true";
    let edhoc = "--protocol edhoc --set handshake.auth=kem --set handshake.suite=paper \
                 --set handshake.credential=kid --set handshake.block_size=1024";
    for line in [
        "--protocol ble-pair --set link.interval=15ms --set handshake.transfer=gatt".into(),
        "--protocol ble-pair --set link.central=iphone --set link.pdu=27".into(),
        format!("{edhoc} --link thread --set link.hops=4"),
        format!("{edhoc} --link lorawan --set link.data_rate=dr3"),
    ] {
        let advice = advise(&Workdir::new(), &format!("advise {pinned} {line}"));
        let advised = format!("{} {:?}", advice.choices[0].flags, advice.change.map(|it| it.key));
        for key in ["packets_per_event", "mtu", "pdu", "phy", "hops", "data_rate"] {
            assert!(!advised.contains(key), "{line}: {advised}");
        }
    }
}

#[test]
fn an_algorithm_without_code_is_never_advised() {
    let (dir, line) = (Workdir::new(), "advise --protocol bredr --runs 1 --top 20 --kem bike-l1");
    assert_mentions(dir.message(search(&dir, line)), &["bike-l1 has figures, and no code"]);
    let advice = advise(&dir, &format!("{line},ml-kem-512"));
    assert!(advice.choices.iter().all(|it| it.row.kem == "ml-kem-512"));
    assert_mentions(&advice.skipped[0].reason, &["bike-l1"]);
}

#[test]
fn advice_owns_up_where_our_falcon_signer_may_decide_it() {
    let dir = Workdir::new();
    let case = "advise --protocol edhoc --kem ml-kem-512 --link ble --runs 4 --top 1 \
                --set device.build=small --set handshake.auth=signature \
                --set handshake.credential=x5t --set handshake.block_size=512 \
                --set link.interval=45ms --set handshake.suite=paper";
    let of = |server: &str, device: &str, goal: &str| {
        let choice = format!("--signature {server} --set handshake.device_signature={device}");
        said(&advise(&dir, &format!("{case} {choice} --goal {goal}")))
    };
    let gain = "3 times faster than the library, in an eighth of the RAM";
    assert_mentions(
        of("falcon-512", "falcon-512", "time"),
        &["the device signs with Falcon", gain],
    );
    assert_mentions(of("falcon-512", "ml-dsa-44,falcon-512", "ram"), &["might come first", gain]);
    assert!(!of("falcon-512", "ml-dsa-44", "time").contains(gain));
}

#[test]
fn classic_is_advised_on_a_chip_without_its_radio_only_if_it_is_asked_for() {
    let line = "advise --runs 1 --kem ml-kem-512 --signature ml-dsa-44 --set device.build=small";
    assert!(choices(&Workdir::new(), line).iter().all(|row| row["protocol"] != "bredr"));
    let asked = advise(&Workdir::new(), &format!("{line} --protocol bredr --device nrf52840"));
    assert_mentions(said(&asked), &["no radio for Bluetooth Classic"]);
}
