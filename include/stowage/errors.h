#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#define STOWAGE_API [[gnu::visibility("default")]]

namespace stowage {

/// The input or the options are at fault. The message names the file, the object and the field where it can.
class STOWAGE_API InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The GPU is missing, or a backend has failed.
class STOWAGE_API DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something that the user should know about a plan, and the objects that it concerns.
struct Warning {
  std::string message;
  std::vector<std::string> subjects;

  bool operator==(const Warning&) const = default;
};

}  // namespace stowage
