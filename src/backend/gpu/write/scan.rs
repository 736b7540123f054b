//! The two loops of a scan, and how the slices learn between them what state each starts from.

use super::Writer;
use crate::backend::gpu::plan::{Scan, Space};
use crate::ir::Loop;

impl Writer<'_> {
    /// Each slice makes a run of turns, in order.
    pub(super) fn runs(&mut self, counted: &Loop, run: i32) {
        let [from, to] = self.enter(counted);
        let bounds = if counted.reversed {
            [format!("max({from}, {to} - (slice + 1) * {run})"), format!("{to} - slice * {run}")]
        } else {
            [format!("{from} + slice * {run}"), format!("min({to}, {from} + (slice + 1) * {run})")]
        };
        self.in_order(counted, bounds, |writer| writer.block(&counted.body));
    }

    /// The first slice summarises its run from the true state, and the others from zero. Then they compose their maps
    /// in rounds that each reach twice as far (Hillis and Steele, 1986).
    pub(super) fn summary(&mut self, counted: &Loop, scan: Scan) {
        let number = self.facts.numbers.memory(scan.state);
        let ([state, slope, last], p) = ([scan.state, scan.slope, scan.last].map(|cell| cell.0), number.prefix());
        put!(self, "let start{state} = m{state};");
        put!(self, "m{state} = select({}(), m{state}, slice == 0);", number.type_name());
        self.runs(counted, scan.run);
        put!(self, "put_{p}(0, slice, m{state});");
        self.nest("for (var reach = 1; reach < SLICES; reach *= 2)", |writer| {
            put!(writer, "put_{p}(2, slice, m{slope});");
            writer.line("workgroupBarrier();");
            writer.nest("if slice >= reach", |writer| {
                put!(writer, "m{state} = {p}_add(m{state}, {p}_scale(exchanged_{p}(0, slice - reach), m{slope}));");
                put!(writer, "m{slope} = {p}_scale(exchanged_{p}(2, slice - reach), m{slope});");
            });
            writer.line("workgroupBarrier();");
            put!(writer, "put_{p}(0, slice, m{state});");
        });
        self.barrier(Space::Workgroup);
        put!(self, "m{last} = exchanged_{p}(0, SLICES - 1);");
        put!(self, "m{state} = select(exchanged_{p}(0, max(slice - 1, 0)), start{state}, slice == 0);");
        self.barrier(Space::Workgroup);
    }
}
