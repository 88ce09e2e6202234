#include "cel/pattern.h"

#include <algorithm>
#include <string_view>

#include <fmt/format.h>
#include <re2/re2.h>

namespace stowage::cel {
namespace {

constexpr int kMostPatternBytes = 2 << 20;

RE2::Options pattern_options() {
  RE2::Options options(RE2::Quiet);
  options.set_never_capture(true);
  options.set_max_mem(kMostPatternBytes);
  return options;
}

std::string_view go_wording(RE2::ErrorCode code) {
  switch (code) {
    case RE2::ErrorBadEscape: return "invalid escape sequence";
    case RE2::ErrorBadCharClass:
    case RE2::ErrorBadCharRange: return "invalid character class range";
    case RE2::ErrorMissingBracket: return "missing closing ]";
    case RE2::ErrorMissingParen: return "missing closing )";
    case RE2::ErrorUnexpectedParen: return "unexpected )";
    case RE2::ErrorTrailingBackslash: return "trailing backslash at end of expression";
    case RE2::ErrorRepeatArgument: return "missing argument to repetition operator";
    case RE2::ErrorRepeatSize: return "invalid repeat count";
    case RE2::ErrorRepeatOp: return "invalid nested repetition operator";
    case RE2::ErrorBadPerlOp: return "invalid or unsupported Perl syntax";
    case RE2::ErrorBadUTF8: return "invalid UTF-8";
    case RE2::ErrorBadNamedCapture: return "invalid named capture";
    default: return "expression too large";
  }
}

/// RE2 has `\C` for any byte, and Go does not.
bool has_byte_escape(std::string_view text) {
  for (std::size_t at = text.find('\\'); at != text.npos && at + 1 < text.size(); at = text.find('\\', at + 2)) {
    if (text[at + 1] == 'C') return true;
    if (text[at + 1] == 'Q') at = std::min(text.find("\\E", at), text.size());
  }
  return false;
}

}  // namespace

Pattern::Pattern(const std::string& text) : compiled_(std::make_unique<const RE2>(text, pattern_options())) {}

Pattern::~Pattern() = default;

std::string Pattern::fault() const {
  if (compiled_->ok()) {
    return has_byte_escape(compiled_->pattern()) ? "error parsing regexp: invalid escape sequence: `\\C`" : "";
  }
  return fmt::format("error parsing regexp: {}: `{}`", go_wording(compiled_->error_code()), compiled_->error_arg());
}

bool Pattern::may_be_valid_in_go() const {
  // Debian's RE2 knows named groups only as (?P<name>.
  return compiled_->error_code() == RE2::ErrorPatternTooLarge || compiled_->error_arg() == "(?<";
}

std::size_t Pattern::steps_to_compile() const {
  if (compiled_->error_code() == RE2::ErrorPatternTooLarge) return kMostPatternBytes / 2;
  return compiled_->pattern().size() + (compiled_->ok() ? compiled_->ProgramSize() : 0);
}

bool Pattern::is_found_in(const std::string& text, Budget& budget) const {
  budget.spend_on_bytes(text.size() * (compiled_->pattern().size() / 4 + 1));
  return RE2::PartialMatch(text, *compiled_);
}

}  // namespace stowage::cel
