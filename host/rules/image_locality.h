// Compiles ImageLocality for the kernels.
#pragma once

#include <optional>

#include "host/rules/resource_rules.h"

namespace stowage::host {

/// An image gets a column of bits only when it can raise some class's score above 0.
class ImageCompiler {
 public:
  ImageCompiler(const Backlog& backlog, const NodeTable& nodes, kernels::Columns& columns);

  void compile(const PodSpec& spec, const Profile& profile, DemandDraft& draft);

 private:
  struct Image {
    std::vector<NodeId> nodes;
    const Node* first_by_name = nullptr;  ///< Its size for the image holds in the whole cluster.
    std::int64_t bytes = 0;
    std::optional<std::uint32_t> column;
  };

  std::uint32_t column_of(Image& image);

  kernels::Columns& columns_;
  absl::flat_hash_map<std::string_view, Image> wanted_;
};

}  // namespace stowage::host
