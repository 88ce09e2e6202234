#pragma once

#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/write/json.h"
#include "io/write/plan_writers.h"

namespace stowage::cli {

/// Prints the warnings, and then the answer as a table or as JSON.
template <class Answer, class... TableOptions>
void give(const Answer& answer, const PlanningCommand& command, const Warnings& warnings, TableOptions... options) {
  print_warnings(warnings);
  if (command.strict) require_all_modelled(warnings);
  io::write_file("-", [&](io::Output& out) {
    if (command.format == "table") return write_table(answer, options..., out);
    io::Json::Members members = members_of(answer);
    members.emplace_back("warnings", io::json_of(warnings));
    out.write_verbatim(io::Json::object(members).text() + '\n');
  });
}

}  // namespace stowage::cli
