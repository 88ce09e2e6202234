#pragma once

#include "io/source.h"

namespace stowage::io {

/// Resolves anchors, aliases and merge keys. See `for_each_document`.
void parse_yaml(const Source& source, const ObjectVisitor& visit);

}  // namespace stowage::io
