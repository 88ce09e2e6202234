#include "model/topology.h"

#include <algorithm>

#include <fmt/format.h>

namespace stowage {

static constexpr char kBetweenLevels = '\0';

std::optional<std::string> TopologyLevel::domain_of(const Labels& node_labels) const {
  std::string name;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::string* value = node_labels.find(labels[i]);
    if (value == nullptr) return std::nullopt;
    if (i >= depth) continue;
    if (i > 0) name += kBetweenLevels;
    name += *value;
  }
  return name;
}

std::string TopologyLevel::describe(std::string_view domain) const {
  std::string text;
  for (const std::string& label : labels.first(depth)) {
    const std::string_view value = domain.substr(0, domain.find(kBetweenLevels));
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", label, value);
    domain.remove_prefix(std::min(domain.size(), value.size() + 1));
  }
  return text;
}

}  // namespace stowage
