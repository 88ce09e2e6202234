// `--report`, for every question.
#pragma once

#include <string>
#include <vector>

#include <absl/functional/function_ref.h>

#include "io/write/report.h"

namespace stowage::cli {

/// Notes the files' names and dates. Throws InputError if the report would overwrite one of them.
void name_sources(const std::vector<std::string>& paths, io::ReportRequest& request);

/// Does nothing if no report is wanted. Returns whether standard output is still free for the usual answer.
bool write_report(const io::ReportRequest& request, const Warnings& warnings, absl::FunctionRef<io::Report()> make);

}  // namespace stowage::cli
