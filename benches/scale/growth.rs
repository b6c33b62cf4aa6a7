//! The same measures at three sizes.

use kubetf_testkit::{ControlPlane, tools};

use crate::headline::watching;
use crate::measure::{self, Samples, ms};
use crate::shop::{FILE, Shop, TYPO};

pub fn run(plane: &ControlPlane) {
    measure::table(&["Objects", "`check`", "its memory", "edit, median", "edit, p95", "server's memory"]);
    for count in [50, 500, 5000] {
        let shop = Shop::applied(plane, count);
        let check = Samples::of(3, |_| measure::cold_check(&shop.project, count)).median();
        let check_memory = measure::memory_of(shop.project.command(tools::kubetf()).arg("check"));
        let mut client = watching(&shop);
        let edits = measure::edits(&mut client, FILE, TYPO, "unknown-field", 100);
        let memory = measure::peak_memory(client.pid()).unwrap();
        println!(
            "| {count} | {} | {check_memory} MB | {} | {} | {memory} MB |",
            ms(check),
            ms(edits.median()),
            ms(edits.p95())
        );
    }
}
