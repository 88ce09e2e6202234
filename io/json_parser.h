#pragma once

#include "io/source.h"

namespace stowage::io {

/// Takes one value or several in a row. See `for_each_document`.
void parse_json(Source& source, const ObjectVisitor& visit);

}  // namespace stowage::io
