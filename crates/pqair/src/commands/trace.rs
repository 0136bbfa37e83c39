use std::path::PathBuf;

use pqair_lab::{Cases, names};
use pqair_report::{html, tables};
use pqair_studies::Details;

use crate::failure::{Failure, Outcome};
use crate::files::Draft;
use crate::html_flag::HtmlFlag;
use crate::output::{Output, note};
use crate::scenario_flags::{ScenarioFlags, cases_of};

/// Show one handshake of one case, as a timeline of packets and computation
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair trace --protocol bredr --kem ml-kem-512 --pcap pairing.pcap
  pqair trace scenario.toml --case 2 --run 17 --html run.html")]
pub struct Args {
    /// A scenario file
    scenario: Option<PathBuf>,
    /// The case's name, or its place among the rows of `compare`; the first by default
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
    /// Which run, as `compare --samples` numbers them
    #[arg(long, value_name = "N", default_value_t = 0)]
    run: u64,
    /// Write the packets to a file that Wireshark reads
    #[arg(long, value_name = "FILE")]
    pcap: Option<PathBuf>,
    #[command(flatten)]
    flags: ScenarioFlags,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    html: HtmlFlag,
}

impl Args {
    pub fn run(self) -> Outcome {
        let scenario = self.flags.over_file(self.scenario.as_deref())?;
        let cases = cases_of(&scenario)?;
        self.html.check(scenario.files(), &[("--pcap", self.pcap.as_deref())])?;
        let capture = self.pcap.as_deref().map(Draft::create).transpose()?;
        let case = self.choose(&cases)?;
        let timeline = pqair_lab::trace(&cases, case, self.run)?;
        if let Some(mut capture) = capture {
            capture.append(&timeline.capture);
            capture.finish()?;
        }
        self.output.show(tables::timeline(&timeline))?;
        self.html.write(|| {
            let case = cases.only(case)?;
            let rows = pqair_lab::compare(&case)?.rows;
            Ok(html::trace(&case, &rows, self.run, &timeline, &Details::of(&case, &[0])?))
        })
    }

    fn choose(&self, cases: &Cases) -> Outcome<usize> {
        let known: Vec<_> = cases.names().collect();
        let Some(wanted) = &self.case else {
            if known.len() > 1 {
                note(format!("tracing the first of {} cases; --case chooses another", known.len()));
            }
            return Ok(0);
        };
        let by_name = known.iter().position(|name| names::same(name, wanted));
        let by_place =
            || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&it| it < known.len());
        by_name.or_else(by_place).ok_or_else(|| match wanted.parse::<usize>() {
            Ok(_) => Failure::refused(format!(
                "unknown case {wanted}; the numbers go from 1 to {}",
                known.len()
            )),
            Err(_) => Failure::refused(names::Unknown::new("case", wanted, &known)),
        })
    }
}
