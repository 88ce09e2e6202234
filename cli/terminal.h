// What the program says on standard error.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/errors.h"

namespace stowage::cli {

void print_message(std::string_view label, std::string_view text);
void print_warnings(const Warnings& warnings);
/// For `--strict`. Throws InputError if a warning is about something that is not modelled.
void require_all_modelled(const Warnings& warnings);

bool is_output_a_terminal();
/// Throws InputError if standard output is a terminal.
void require_binary_output();

/// Throws InputError if `output` is one of the files that would be read, under any name.
void refuse_to_overwrite_input(std::string_view flag, const std::string& output, std::vector<std::string> inputs,
                               const std::string& config);

/// Appears only on a terminal, and only once a run has taken a while. Erases itself.
class ProgressBar {
 public:
  /// The words must outlive it.
  explicit ProgressBar(std::string_view verb = "Placing", std::string_view noun = "pod");
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void update(std::uint64_t done, std::uint64_t total);

 private:
  std::string_view verb_;
  std::string_view noun_;
  bool is_terminal_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace stowage::cli
