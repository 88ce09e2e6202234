#include "cli/terminal.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include <unistd.h>

#include "io/read/cluster_reader.h"
#include "io/write/output.h"

namespace stowage::cli {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void print_message(std::string_view label, std::string_view text) {
  std::fputs(fmt::format("stowage: {}: {}\n", label, io::escape_controls(text)).c_str(), stderr);
}

void print_warnings(const Warnings& warnings) {
  constexpr std::size_t kMostNamed = 50;
  for (const auto& [message, subjects] : warnings.list()) {
    std::string text = message;
    const auto named = std::span(subjects).first(std::min(subjects.size(), kMostNamed));
    if (!named.empty()) text += fmt::format(": {}", fmt::join(named, ", "));
    if (named.size() < subjects.size()) {
      text += fmt::format(" and {} more", io::with_commas(subjects.size() - named.size()));
    }
    print_message("warning", text);
  }
}

void require_all_modelled(const Warnings& warnings) {
  std::vector<std::string_view> messages;
  for (const Warning& warning : warnings.list()) {
    if (warnings.sort_of(warning.message) == Warnings::Sort::kNotModelled) messages.push_back(warning.message);
  }
  if (messages.empty()) return;
  throw InputError(fmt::format("--strict: no answer is given, because of {} about what is not modelled: \"{}\"",
                               io::counted(messages.size(), "warning"), fmt::join(messages, "\", \"")));
}

bool is_output_a_terminal() { return isatty(STDOUT_FILENO) != 0; }

void require_binary_output() {
  if (is_output_a_terminal()) throw InputError("the output is binary; send it to a file or a pipe");
}

void refuse_to_overwrite_input(std::string_view flag, const std::string& output, std::vector<std::string> inputs,
                               const std::string& config) {
  std::error_code absent;
  if (output == "-" || !std::filesystem::is_regular_file(output, absent)) return;
  inputs.push_back(config);
  for (const std::string& input : inputs) {
    for (const std::filesystem::path& file : io::files_in(input)) {
      if (std::filesystem::equivalent(file == "-" ? "/dev/stdin" : file, output, absent))
        throw InputError(fmt::format("{}: would overwrite the input {}", flag, file.string()));
    }
  }
}

ProgressBar::ProgressBar(std::string_view verb, std::string_view noun)
    : verb_(verb), noun_(noun), is_terminal_(isatty(STDERR_FILENO) != 0), next_draw_(Clock::now() + 300ms) {}

ProgressBar::~ProgressBar() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::update(std::uint64_t done, std::uint64_t total) {
  if (!is_terminal_ || total == 0 || Clock::now() < next_draw_) return;
  constexpr std::uint64_t kWidth = 30;
  const std::string line = fmt::format("\r{} [{:{}}] {:3}%  {} of {}", verb_, std::string(kWidth * done / total, '='),
                                       kWidth, 100 * done / total, io::with_commas(done), io::counted(total, noun_));
  std::fputs(line.c_str(), stderr);
  is_shown_ = true;
  next_draw_ = Clock::now() + 100ms;
}

}  // namespace stowage::cli
