#include "host/rules/image_locality.h"

#include <algorithm>

namespace stowage::host {

ImageCompiler::ImageCompiler(const Backlog& backlog, const NodeTable& nodes, kernels::Columns& columns)
    : columns_(columns) {
  const auto scope = nodes.time_packing();
  if (std::ranges::all_of(backlog.nodes(), [](const Node& node) { return node.images.empty(); })) return;
  for (const QueueEntry& entry : backlog.queue()) {
    for (const std::string& name : entry.pod->spec->images) wanted_.try_emplace(name);
  }
  nodes.for_each([&](NodeId id, const Node& node) {
    for (const auto& [name, bytes] : node.images) {
      const auto wanted = wanted_.find(name);
      if (wanted == wanted_.end()) continue;
      Image& image = wanted->second;
      image.nodes.push_back(id);
      if (image.first_by_name != nullptr && image.first_by_name->name < node.name) continue;
      image.first_by_name = &node;
      image.bytes = bytes;
    }
  });
}

void ImageCompiler::compile(const PodSpec& spec, const Profile& profile, DemandDraft& draft) {
  if (wanted_.empty() || spec.images.empty() || profile.weight(Plugin::kImageLocality) == 0) return;
  const double most_bytes = kernels::kMostImageBytesPerContainer * static_cast<double>(spec.images.size());
  const auto scaled_bytes = [&](const Image& image) {
    const double share = static_cast<double>(image.nodes.size()) / static_cast<double>(columns_.nodes);
    return std::min(most_bytes, std::trunc(static_cast<double>(image.bytes) * share));
  };

  double with_all = 0;
  for (const std::string& name : spec.images) with_all += scaled_bytes(wanted_.at(name));
  if (kernels::image_score(with_all, most_bytes) == 0) return;

  for (const std::string& name : spec.images) {
    Image& image = wanted_.at(name);
    const auto bytes = static_cast<std::int64_t>(scaled_bytes(image));
    if (bytes > 0) draft.images.push_back({.column = column_of(image), .amount = bytes});
  }
  draft.demand.image_weight = static_cast<double>(profile.weight(Plugin::kImageLocality));
  draft.demand.most_image_bytes = most_bytes;
}

std::uint32_t ImageCompiler::column_of(Image& image) {
  if (!image.column) {
    const std::size_t first = columns_.image_bits.size();
    image.column = first / columns_.words_per_image();
    columns_.image_bits.resize(first + columns_.words_per_image());
    for (const NodeId node : image.nodes) columns_.image_bits[first + node / 32] |= 1U << node % 32;
  }
  return *image.column;
}

}  // namespace stowage::host
