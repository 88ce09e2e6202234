// Tells whether two pod templates are the same, although only one of them has been through an API server.
#pragma once

#include <string>

#include "io/read/document.h"
#include "model/release.h"

namespace stowage::io {

/// Of a workload. An excerpt that `stowage snapshot` or `convert` wrote has that of the whole in an annotation.
TemplateDigest digest_of(Field workload);

/// The value of that annotation.
std::string spell(const TemplateDigest& digest);

}  // namespace stowage::io
