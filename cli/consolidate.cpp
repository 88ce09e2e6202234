#include "cli/consolidate.h"

#include "cli/give.h"
#include "cli/verification.h"
#include "io/read/marks_collector.h"
#include "io/write/consolidation_writers.h"

namespace stowage::cli {

ExitStatus ConsolidateCommand::run() const {
  Warnings warnings;
  io::MarksCollector collector;
  Input input =
      read(warnings, {.inspect = [&](const Change& object, io::Field field) { collector.inspect(object, field); }});
  whatif::Supply for_sale = supply.read(input.cluster, {}, warnings);
  if (for_sale.prices.are_cpu() && !for_sale.catalog.empty())
    for_sale.prices = {supply.catalog, for_sale.catalog, supply.region};

  Verification verification;
  whatif::DisruptionOptions how{.rehearsal = {options}, .lists_moves = lists_all || format == "json"};
  if (verify) how.rehearsal.check = [&](const host::Placement& placement) { verification.check(placement); };
  const whatif::ConsolidationAnswer answer = [&] {
    ProgressBar bar("Trying a plan:", "step");
    how.report_progress = [&](std::uint64_t done, std::uint64_t total) { bar.update(done, total); };
    return whatif::consolidate(std::move(input), collector.marks(), std::move(for_sale), settings, how, warnings);
  }();
  if (verify && !verification.report()) return kFailure;

  print_warnings(warnings);
  if (strict) require_all_modelled(warnings);
  if (write_report(report, warnings, [&] { return report_of(answer); })) {
    io::write_file("-", [&](io::Output& out) {
      if (format == "table") return write_table(answer, lists_all, out);
      if (format == "script") return write_script(answer, out);
      io::Json::Members members = members_of(answer);
      members.emplace_back("warnings", io::json_of(warnings));
      out.write_verbatim(io::Json::object(members).text() + '\n');
    });
  }
  return answer.passes() ? kSuccess : kSomePodsUnplaced;
}

}  // namespace stowage::cli
