#include "whatif/seeds.h"

#include <algorithm>

#include <absl/container/flat_hash_set.h>

namespace stowage::whatif {

std::size_t Luck::passed() const { return std::ranges::count(trials, true, &Trial::passes); }

bool Luck::decides() const {
  return std::ranges::any_of(trials, [&](const Trial& each) {
    return each.passes != trials.front().passes || (!is_yes_or_no && each.outcome != trials.front().outcome);
  });
}

std::optional<std::uint64_t> seed_of_trial(std::optional<std::uint64_t> given, std::uint32_t trial) {
  return trial == 0 ? given : given.value_or(0) + trial;
}

void add_new_warnings(const Warnings& others, Warnings& warnings) {
  for (const Warning& warning : others.list()) {
    absl::flat_hash_set<std::string> named;
    const auto known = std::ranges::find(warnings.list(), warning.message, &Warning::message);
    if (known != warnings.list().end()) named.insert(known->subjects.begin(), known->subjects.end());
    warnings.add(warning.message, {}, others.sort_of(warning.message));
    for (const std::string& subject : warning.subjects) {
      if (named.insert(subject).second) warnings.add(warning.message, subject);
    }
  }
}

}  // namespace stowage::whatif
