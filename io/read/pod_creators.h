#pragma once

#include "io/read/document.h"

namespace stowage::io {

inline constexpr std::string_view kUnknownCreatorWarning =
    "these objects would create pods, but their kinds are not supported, so they are skipped";

/// Whether a controller would make pods for this object, whose kind stowage does not read. An empty group stands for
/// any.
bool creates_pods(Field object, std::string_view group, std::string_view kind);

}  // namespace stowage::io
