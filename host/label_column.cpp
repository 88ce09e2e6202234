#include "host/label_column.h"

#include <algorithm>

#include "host/group_by.h"

namespace stowage::host {

LabelColumn::LabelColumn(std::vector<ValueId> by_node, std::vector<std::string_view> texts, const Tuning& tuning)
    : by_node_(std::move(by_node)), texts_(std::move(texts)) {
  group_by(
      by_node_, texts_.size(), [](NodeId node) { return node; }, members_, starts_);
  for (ValueId domain = 0; domain < domain_count(); ++domain) {
    largest_domain_ = std::max(largest_domain_, nodes_in(domain).size());
  }
  coarse_ = domain_count() <= tuning.coarse_domains.value_or(std::max<std::size_t>(4, largest_domain_ / 2));
}

ValueId LabelColumn::find(std::string_view text) const {
  if (ids_.empty()) {
    ids_.reserve(texts_.size());
    for (ValueId id = 0; id < texts_.size(); ++id) ids_.emplace(texts_[id], id);
  }
  const auto found = ids_.find(text);
  return found == ids_.end() ? kNoValue : found->second;
}

}  // namespace stowage::host
