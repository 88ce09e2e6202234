// The two ways in which an evaluation fails.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace stowage::cel {

/// A value like any other, which `&&`, `||`, `all` and `exists` may ignore.
struct Error {
  std::string message;
};

/// Ends the evaluation, as a panic does in Go.
class Abort : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bounds one evaluation's time and memory. A step is an operation, or eight bytes that are read or made.
class Budget {
 public:
  void spend(std::size_t steps) {
    if (steps > steps_left_) throw Abort("operation cancelled: actual cost limit exceeded");
    steps_left_ -= steps;
  }
  void spend_on_bytes(std::size_t bytes) { spend(bytes / 8); }
  void spend_on_elements(std::size_t elements) { spend(elements * 4); }

 private:
  /// Kubernetes allows a million of its own units, which are larger.
  std::size_t steps_left_ = 5'000'000;
};

}  // namespace stowage::cel
