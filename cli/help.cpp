#include "cli/help.h"

#include <utility>

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

namespace stowage::cli {
namespace {

constexpr std::string_view kPurpose = "stowage makes kube-scheduler's placement decisions, in bulk.";
constexpr std::string_view kExitStatuses =
    "0 if the answer is yes, 1 if it is no, 2 for bad input, 3 for any other failure.";

std::vector<std::string> lines_of(const std::string& text) { return absl::StrSplit(text, '\n', absl::SkipEmpty()); }

std::string first_example(const CommandWords& command) {
  for (const std::string& line : lines_of(command.notes)) {
    if (line.starts_with("  ") && line.find("stowage " + command.name) != std::string::npos) return line.substr(2);
  }
  return {};
}

/// The leading \& keeps a line that starts with a dot or a quote from being a request.
std::string roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"`", "\\(ga"}, {"'", "\\(aq"}});
}

std::string usage_of(const CommandWords::Option& option) {
  const std::string value = option.choices.empty() ? option.value : fmt::to_string(fmt::join(option.choices, "|"));
  if (option.spellings.empty()) return "\\fI" + roff(value) + (option.is_repeatable ? "...\\fR" : "\\fR");
  const std::string flag = "\\fB" + roff(fmt::to_string(fmt::join(option.spellings, ", "))) + "\\fR";
  return value.empty() ? flag : flag + " \\fI" + roff(value) + "\\fR";
}

std::string synopsis_of(const CommandWords& command) {
  std::string text = "\\fBstowage " + command.name + "\\fR";
  for (const CommandWords::Option& each : command.arguments)
    text += each.is_required ? ' ' + usage_of(each) : " [" + usage_of(each) + ']';
  for (const CommandWords::Option& each : command.flags) text += each.is_required ? ' ' + usage_of(each) : "";
  return text + " [\\fIOPTIONS\\fR]";
}

std::string section_of(const CommandWords& command) {
  std::string text =
      fmt::format(".SS {}\n{}\n.PP\n{}.\n", command.name, synopsis_of(command), roff(command.description));
  for (const auto* options : {&command.arguments, &command.flags}) {
    for (const CommandWords::Option& each : *options) {
      if (each.description.empty() || (!each.spellings.empty() && each.spellings.back() == "--help")) continue;
      text += fmt::format(".TP\n{}\n{}\n", usage_of(each), roff(each.description));
    }
  }
  for (const std::string& line : lines_of(command.notes))
    text += line.starts_with("  ") ? ".IP\n" + roff(line.substr(2)) + '\n' : ".PP\n" + roff(line) + '\n';
  return text;
}

}  // namespace

std::string overview(const std::vector<CommandWords>& commands) {
  std::string text = fmt::format("{}\nUsage: stowage COMMAND [OPTIONS]\n", kPurpose);
  std::string_view task;
  for (const CommandWords& command : commands) {
    if (std::exchange(task, command.task) != command.task) text += fmt::format("\n{}:\n", task);
    text += fmt::format("  {:<13}{}\n{:17}$ {}\n", command.name, command.description, "", first_example(command));
  }
  return text + fmt::format(
                    "\n`stowage COMMAND --help` lists a command's options, and `stowage --version` names the backends."
                    "\nExit status: {}\n",
                    kExitStatuses);
}

std::string manual_page(std::string_view version, const std::vector<CommandWords>& commands) {
  std::string text = fmt::format(R"(.TH STOWAGE 1 "" "stowage {}"
.nh
.ad l
.SH NAME
stowage \- make kube\-scheduler's placement decisions, in bulk
.SH SYNOPSIS
\fBstowage\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.SH DESCRIPTION
stowage reads Kubernetes objects, and says where kube\-scheduler would put each pending pod.
It is fast enough to answer questions that take thousands of such runs.
Only \fBstowage kube\fR changes a cluster.
Answers go to standard output, and warnings and errors to standard error.
)",
                                 version);
  std::string_view task;
  for (const CommandWords& command : commands) {
    if (std::exchange(task, command.task) != command.task) text += fmt::format(".SH \"{}\"\n", task);
    text += section_of(command);
  }
  return text + fmt::format(
                    R"(.SH ENVIRONMENT
.TP
.B KUBECONFIG
The kubeconfig of \fBsnapshot\fR and \fBkube\fR, unless \fB\-\-kubeconfig\fR is given.
.TP
.B CUDA_VISIBLE_DEVICES
Which GPU the cuda backend may use.
.SH "EXIT STATUS"
{}
.SH "SEE ALSO"
\fBkubectl\fR(1).
The full manual is installed in \fIshare/doc/stowage\fR.
)",
                    kExitStatuses);
}

}  // namespace stowage::cli
