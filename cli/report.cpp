#include "cli/report.h"

#include <algorithm>
#include <filesystem>

#include <sys/stat.h>

#include "cli/terminal.h"
#include "io/read/cluster_reader.h"

namespace stowage::cli {
namespace {

/// Of its newest file. A pipe has none.
std::optional<std::int64_t> modification_time_of(const std::string& path) {
  std::optional<std::int64_t> newest;
  for (const std::filesystem::path& file : io::files_in(path)) {
    struct stat status {};
    if (stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      newest = std::max<std::int64_t>(status.st_mtime, newest.value_or(status.st_mtime));
  }
  return newest;
}

void warn_of_absent_labels(const io::Report& report, const std::vector<std::string>& labels) {
  for (const std::string& label : labels) {
    const auto has_it = [&](const io::Report::State& state) {
      return std::ranges::any_of(state.nodes, [&](const auto& node) { return node.labels.contains(label); });
    };
    if (std::ranges::none_of(report.states, has_it))
      print_message("warning", "--group-by: no node has the label " + in_quotes(label));
  }
}

}  // namespace

void name_sources(const std::vector<std::string>& paths, io::ReportRequest& request) {
  refuse_to_overwrite_input("--report", request.path, paths, "");
  for (const std::string& path : paths) {
    request.sources.push_back(path == "-" ? io::ReportRequest::Source{"standard input"}
                                          : io::ReportRequest::Source{path, modification_time_of(path)});
  }
}

bool write_report(const io::ReportRequest& request, const Warnings& warnings, absl::FunctionRef<io::Report()> make) {
  if (request.path.empty()) return true;
  const io::Report report = make();
  warn_of_absent_labels(report, request.group_by);
  io::write_file(request.path, [&](io::Output& out) { io::write_report(report, request, warnings, out); });
  return request.path != "-";
}

}  // namespace stowage::cli
