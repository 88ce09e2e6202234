#pragma once

#include "cli/commands.h"
#include "cli/report.h"
#include "cli/terminal.h"
#include "io/write/json.h"
#include "io/write/luck.h"
#include "io/write/plan_writers.h"

namespace stowage::cli {

/// Prints the warnings, writes the report if one is wanted, and then gives the answer as a table or as JSON.
template <class Answer, class... TableOptions>
ExitStatus give_and_report(const Answer& answer, bool passes, const whatif::Luck& luck, const QuestionCommand& command,
                           const Warnings& warnings, absl::FunctionRef<io::Report()> make_report,
                           TableOptions... options) {
  const ExitStatus status = passes ? kSuccess : kSomePodsUnplaced;
  print_warnings(warnings);
  if (command.strict) require_all_modelled(warnings);
  if (!write_report(command.report, warnings, [&] { return with_luck(make_report(), luck); })) return status;
  io::write_file("-", [&](io::Output& out) {
    if (command.format == "table") {
      write_table(answer, options..., out);
      return write_table(luck, out);
    }
    io::Json::Members members = members_of(answer);
    members.emplace(members.begin(), "passes", passes);
    if (luck.trials.size() > 1) members.emplace_back("trials", json_of(luck));
    members.emplace_back("warnings", io::json_of(warnings));
    out.write_verbatim(io::Json::object(members).text() + '\n');
  });
  return status;
}

}  // namespace stowage::cli
