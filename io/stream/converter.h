#pragma once

#include <memory>
#include <optional>
#include <tuple>

#include "io/read/cluster_reader.h"

namespace stowage::io {

/// Turns Kubernetes files into the requests of a stream file. Every method throws InputError.
class Converter {
 public:
  explicit Converter(Warnings& warnings);
  ~Converter();

  ClusterReader& reader() { return reader_; }
  void read_config(Source source);

  /// The serialised requests: a Hello, updates, and a Place of all that is pending or missing.
  std::vector<std::string> finish(const OperatorOptions& options = {}) &&;

 private:
  class Requests;

  void add(const Change& object, Field field);

  Warnings& warnings_;
  ClusterReader reader_;
  std::unique_ptr<Requests> requests_;
  std::vector<std::pair<std::string, std::string>> bound_pods_;  ///< Names, and serialised changes.
  /// The workloads that operators' objects imply come last, and belong where those stand. So from the first such object
  /// on, workloads and pending pods wait here: their positions, whether they are given, and their serialised changes.
  std::optional<std::vector<std::tuple<std::uint64_t, bool, std::string>>> held_;
  bool is_finishing_ = false;
};

}  // namespace stowage::io
