#pragma once

#include <initializer_list>
#include <random>

namespace stowage::test {

/// Seeded choices. It avoids the standard distributions, so a seed means the same with every library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::int64_t between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(engine_() % static_cast<std::uint64_t>(most - least + 1));
  }
  int below(std::size_t bound) { return static_cast<int>(engine_() % bound); }
  bool chance(double probability) { return below(1000) < probability * 1000; }

  template <class T>
  T pick(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace stowage::test
