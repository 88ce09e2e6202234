// A stream file holds framed messages, of which the first is a Hello with the format's version. A cluster is stored as
// the requests that build it and then a Place, and a plan as the replies to that.
#pragma once

#include "io/read/source_reader.h"
#include "model/change.h"

namespace stowage::io {

bool is_stream_file(const Source& source);

/// The objects that the file's requests leave in a cluster, and the pods of its Place. Pods and workloads come in order
/// of position. Throws InputError.
std::vector<Change> read_stream_file(const Source& source, Warnings& warnings, const Inspector& inspect = {});

}  // namespace stowage::io
