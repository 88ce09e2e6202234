// Device selectors: the CEL expressions of DeviceClasses and ResourceClaims. docs/selectors.md lists the subset.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace stowage::cel {

struct Version {
  std::string text;
  auto operator<=>(const Version&) const = default;
};

using Attribute = std::variant<std::int64_t, bool, std::string, Version>;

/// Names are qualified, DOMAIN/NAME. A capacity is a Kubernetes quantity as written.
struct Device {
  std::string driver;
  std::map<std::string, Attribute> attributes;
  std::map<std::string, std::string> capacity;
  bool allows_multiple_allocations = false;
  auto operator<=>(const Device&) const = default;
};

struct Verdict {
  bool matches = false;
  std::string error;  ///< What kube-scheduler says after "CEL runtime error: ", or empty.
};

class CompileError : public std::runtime_error {
 public:
  CompileError(const std::string& message, bool unsupported)
      : std::runtime_error(message), is_unsupported(unsupported) {}

  bool is_unsupported;  ///< Valid CEL outside the subset, which what() names. Otherwise invalid CEL.
};

struct Expression;

class Selector {
 public:
  /// Throws CompileError.
  static std::shared_ptr<const Selector> compile(std::string_view expression);

  /// The attributes and capacities on which a verdict can depend, without their domains. Absent if they may be any.
  [[nodiscard]] const std::optional<std::vector<std::string>>& names_read() const { return names_read_; }

  /// Thread-safe.
  [[nodiscard]] Verdict judge(const Device& device) const;

 private:
  explicit Selector(std::shared_ptr<const Expression> root);

  std::shared_ptr<const Expression> root_;
  std::optional<std::vector<std::string>> names_read_;
};

/// Whether the text is a strict semantic version, as a device's `version` attribute must be.
bool is_version(std::string_view text);

}  // namespace stowage::cel
