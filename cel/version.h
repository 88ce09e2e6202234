// Semantic versions, with the error texts of the Go library that Kubernetes uses.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cel/failure.h"

namespace stowage::cel {

struct SemanticVersion {
  std::string text;
  std::array<std::uint64_t, 3> numbers{};  ///< Major, minor and patch.
  std::vector<std::variant<std::uint64_t, std::string>> prerelease;
};

std::variant<SemanticVersion, Error> parse_version(std::string_view text);

/// Also accepts a leading `v`, leading zeros, and a missing minor or patch number.
std::variant<SemanticVersion, Error> parse_loose_version(std::string_view text);

std::strong_ordering compare_precedence(const SemanticVersion& a, const SemanticVersion& b);

}  // namespace stowage::cel
