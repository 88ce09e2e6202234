// Reads the objects of one source of YAML or JSON, a large one on several threads.
#pragma once

#include <functional>
#include <optional>

#include "io/read/object_lists.h"
#include "io/read/object_reader.h"

namespace stowage::io {

/// Why an object cannot join those before it.
struct Conflict {
  std::string_view field;  ///< Of the metadata.
  std::string problem;
};

/// Sees each object at least once, on any thread and in any order. May be empty.
using Inspector = std::function<void(const Change&, Field)>;

/// Its functions but `inspect` are called on the calling thread, in the order of the source.
struct Destination {
  ObjectLists& lists;
  /// Gets the objects that `lists` does not take.
  std::function<std::optional<Conflict>(Change&&)> declare;
  /// Sees every object first. May be empty.
  std::function<void(const Change&, Field)> observe;
  Warnings& warnings;
  std::uint64_t& position;  ///< That of the next pod or workload.
  Inspector inspect;
  /// With `observe`, is told of each custom object in its turn. May be empty.
  std::function<void()> observe_custom;
};

/// Uses up to `threads`, or one for each core if that is 0. No result depends on their number. Throws InputError.
void read_source(Source source, ObjectReader::Setting setting, int threads, const Destination& destination);

}  // namespace stowage::io
