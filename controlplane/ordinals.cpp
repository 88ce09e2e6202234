#include "controlplane/ordinals.h"

#include <algorithm>

#include "controlplane/ordinal_labels.h"
#include "model/quantity.h"

namespace stowage {
namespace {

std::optional<std::uint32_t> parse_ordinal(std::string_view text) {
  const auto number = parse_integer(text);
  if (!number || *number < 0 || *number >= UINT32_MAX) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

}  // namespace

std::optional<std::uint32_t> ordinal_in_name(std::string_view name, std::string_view stem) {
  if (name.size() <= stem.size() || name[stem.size()] != '-' || !name.starts_with(stem)) return std::nullopt;
  return parse_ordinal(name.substr(stem.size() + 1));
}

std::optional<std::uint32_t> ordinal_of(const Pod& pod, const Workload& workload) {
  const std::string_view name = pod.name;
  if (!workload.indexed) return ordinal_in_name(name, workload.pod_name());
  if (const std::string* index = pod.labels.find(kCompletionIndex)) return parse_ordinal(*index);
  // Before the label came, the index was only in an annotation and in the name, JOB-INDEX-RANDOM.
  return ordinal_in_name(name.substr(0, name.find('-', workload.pod.name.size() + 1)), workload.pod.name);
}

Ordinals lowest_free_ordinals(Ordinals taken, std::uint32_t first, std::uint32_t end, std::uint32_t count) {
  taken.emplace_back(end, UINT32_MAX);
  std::ranges::sort(taken);
  Ordinals free;
  std::uint32_t next = first;
  for (const auto& [first_taken, end_of_taken] : taken) {
    if (first_taken > next && count > 0) {
      free.emplace_back(next, next + std::min(count, first_taken - next));
      count -= free.back().second - next;
    }
    next = std::max(next, end_of_taken);
  }
  return free;
}

}  // namespace stowage
