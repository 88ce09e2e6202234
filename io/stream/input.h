#pragma once

#include <functional>

#include "io/read/cluster_reader.h"
#include "model/cluster.h"
#include "model/errors.h"
#include "model/input.h"
#include "model/profile.h"

namespace stowage::io {

/// Reads more after the paths. May be empty.
using FurtherInput = std::function<void(ClusterReader&)>;

/// Reads each path as `ClusterReader::read_path` does, and stream files too. The profiles are the `configured` ones if
/// there are any, else those of a stream file, else the default. `threads` is as for ClusterReader.
Input read_input(const std::vector<std::string>& paths, const std::optional<std::vector<Profile>>& configured,
                 Warnings& warnings, int threads = 0, const Inspector& inspect = {},
                 const OperatorOptions& operators = {}, const FurtherInput& further = {});

}  // namespace stowage::io
