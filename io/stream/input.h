#pragma once

#include <functional>

#include "io/read/cluster_reader.h"
#include "model/cluster.h"
#include "model/errors.h"
#include "model/input.h"
#include "model/profile.h"

namespace stowage::io {

/// The functions may be empty.
struct ReadOptions {
  Inspector inspect;
  OperatorOptions operators;
  std::function<void(ClusterReader&)> read_further;  ///< After the paths.
};

/// Reads each path as `ClusterReader::read_path` does, and stream files too. The profiles are the `configured` ones if
/// there are any, else those of a stream file, else the default. `threads` is as for ClusterReader.
Input read_input(const std::vector<std::string>& paths, const std::optional<std::vector<Profile>>& configured,
                 Warnings& warnings, int threads = 0, const ReadOptions& options = {});

}  // namespace stowage::io
