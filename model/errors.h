#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace stowage {

/// The input or the options are at fault. The message names the file, the object and the field where it can.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The GPU is missing, or a backend has failed.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Something that the user should know about a plan, and the objects that it concerns.
struct Warning {
  std::string message;
  std::vector<std::string> subjects;

  bool operator==(const Warning&) const = default;
};

class Warnings {
 public:
  /// Warnings with one message become one warning.
  void add(std::string_view message, std::string subject = {});

  const std::vector<Warning>& list() const { return list_; }

 private:
  std::vector<Warning> list_;
};

}  // namespace stowage
