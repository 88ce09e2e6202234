#pragma once

#include <vector>

#include "io/source.h"
#include "model/errors.h"
#include "model/profile.h"

namespace stowage::io {

/// The profiles of the one KubeSchedulerConfiguration in `source`. Like kube-scheduler, it refuses fields and plugins
/// that it does not know. Throws InputError.
std::vector<Profile> read_config(Source source, Warnings& warnings);

/// The same from a file, or the default profile if `path` is empty.
std::vector<Profile> read_profiles(const std::string& path, Warnings& warnings);

}  // namespace stowage::io
