#pragma once

#include "io/read/decode_record.h"
#include "model/node_pool.h"

namespace stowage::io {

NodePool decode_as(As<NodePool>, Field object);

}  // namespace stowage::io
