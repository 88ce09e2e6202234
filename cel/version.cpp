#include "cel/version.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "cel/selector.h"
#include "cel/text.h"

namespace stowage::cel {
namespace {

std::vector<std::string> three_parts_of(std::string_view text) {
  return absl::StrSplit(std::string(text), absl::MaxSplits('.', 2));
}

/// Cuts off what follows `mark`, and returns its dotted parts.
std::vector<std::string> take_identifiers(std::string& text, char mark) {
  const std::size_t at = text.find(mark);
  if (at == text.npos) return {};
  std::vector<std::string> identifiers = absl::StrSplit(text.substr(at + 1), '.');
  text.resize(at);
  return identifiers;
}

bool is_numeric(const std::string& text) { return std::ranges::all_of(text, absl::ascii_isdigit); }

std::optional<Error> check_identifier(const std::string& text, std::string_view role) {
  if (std::ranges::all_of(text, [](char byte) { return absl::ascii_isalnum(byte) || byte == '-'; })) return {};
  return Error{fmt::format("Invalid character(s) found in {} {}", role, go_quoted(text))};
}

std::optional<Error> read_number(const std::string& digits, std::string_view role, std::uint64_t& number) {
  if (digits.size() > 1 && digits[0] == '0') {
    return Error{fmt::format("{} must not contain leading zeroes \"{}\"", role, digits)};
  }
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc()) return {};
  return Error{fmt::format("strconv.ParseUint: parsing \"{}\": {}", digits,
                           digits.empty() ? "invalid syntax" : "value out of range")};
}

std::optional<Error> read_prerelease(const std::string& identifier, SemanticVersion& version) {
  if (identifier.empty()) return Error{"Prerelease is empty"};
  if (is_numeric(identifier)) {
    return read_number(identifier, "Numeric PreRelease version",
                       std::get<std::uint64_t>(version.prerelease.emplace_back()));
  }
  version.prerelease.emplace_back(identifier);
  return check_identifier(identifier, "prerelease");
}

}  // namespace

std::variant<SemanticVersion, Error> parse_version(std::string_view text) {
  if (text.empty()) return Error{"Version string empty"};
  std::vector<std::string> parts = three_parts_of(text);
  if (parts.size() != 3) return Error{"No Major.Minor.Patch elements found"};
  const std::vector<std::string> build = take_identifiers(parts[2], '+');
  const std::vector<std::string> prerelease = take_identifiers(parts[2], '-');

  SemanticVersion version{.text = std::string(text)};
  constexpr std::array kRoles = {"Major number", "Minor number", "Patch number"};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!is_numeric(parts[i])) {
      return Error{
          fmt::format("Invalid character(s) found in {} {}", absl::AsciiStrToLower(kRoles[i]), go_quoted(parts[i]))};
    }
    if (auto error = read_number(parts[i], kRoles[i], version.numbers[i])) return *error;
  }
  for (const std::string& identifier : prerelease) {
    if (auto error = read_prerelease(identifier, version)) return *error;
  }
  for (const std::string& identifier : build) {
    if (identifier.empty()) return Error{"Build meta data is empty"};
    if (auto error = check_identifier(identifier, "build meta data")) return *error;
  }
  return version;
}

std::variant<SemanticVersion, Error> parse_loose_version(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  std::vector<std::string> parts = three_parts_of(text);
  for (std::string& part : parts) {
    if (part.size() <= 1) continue;
    part.erase(0, part.find_first_not_of('0'));
    if (part.empty() || !absl::ascii_isdigit(part[0])) part.insert(part.begin(), '0');
  }
  if (parts.size() < 3 && parts.back().find_first_of("+-") != std::string::npos) {
    return Error{"short version cannot contain PreRelease/Build meta data"};
  }
  parts.resize(3, "0");
  return parse_version(absl::StrJoin(parts, "."));
}

std::strong_ordering compare_precedence(const SemanticVersion& a, const SemanticVersion& b) {
  if (a.numbers != b.numbers) return a.numbers <=> b.numbers;
  if (a.prerelease.empty() || b.prerelease.empty()) return a.prerelease.empty() <=> b.prerelease.empty();
  return a.prerelease <=> b.prerelease;
}

bool is_version(std::string_view text) { return std::holds_alternative<SemanticVersion>(parse_version(text)); }

}  // namespace stowage::cel
