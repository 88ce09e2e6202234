// The forms in which the answer of `check` is written.
#pragma once

#include <string>

#include "io/write/json.h"
#include "io/write/report.h"
#include "whatif/check.h"
#include "whatif/seeds.h"

namespace stowage::whatif {

/// The sentences that every form starts with.
std::string headline_of(const CheckAnswer& answer);

/// Unless `lists_all`, it leaves out what is unchanged, the new pods and the end of long lists.
void write_table(const CheckAnswer& answer, bool lists_all, io::Output& out);
io::Json::Members members_of(const CheckAnswer& answer);
io::Report report_of(const CheckAnswer& answer);
/// For a comment on a pull request, or a job's summary.
void write_markdown(const CheckAnswer& answer, const Luck& luck, const Warnings& warnings, bool lists_all,
                    io::Output& out);
/// A test case for each object, and one for preemption.
void write_junit(const CheckAnswer& answer, const Luck& luck, const Warnings& warnings, io::Output& out);

}  // namespace stowage::whatif
