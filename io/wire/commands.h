// Requests, decoded and checked. That needs no cluster, so it is done whole before anything changes.
#pragma once

#include <optional>
#include <variant>

#include "host/session/batch.h"
#include "io/read/source_reader.h"
#include "model/change.h"
#include "model/errors.h"

namespace stowage::io {

struct Command {
  struct Hello {};
  struct Update {};
  struct Release {
    std::vector<std::string> pods;
  };
  struct Rank {
    Pod pod;
    std::size_t best = 0;
  };
  struct Status {};
  struct ListUnconfirmed {};

  std::uint64_t id = 0;
  std::optional<std::uint64_t> if_revision;
  std::optional<std::uint64_t> if_epoch;
  std::vector<Change> changes;  ///< Of an update, or to be made before a batch is placed.
  std::variant<std::monostate, Hello, Update, host::Batch, Release, Rank, Status, ListUnconfirmed> body;

  /// As in the .proto, or "unknown".
  std::string_view name() const;
};

/// From a serialised `v1::Request`. Throws InputError, after setting as much of `command` as it could.
void decode_request(std::string_view message, Command& command, Warnings& warnings, const Inspector& inspect = {});

}  // namespace stowage::io
