#pragma once

#include <functional>
#include <optional>

#include "model/plan.h"

namespace stowage::reference {

/// `report_progress`, unless empty, is told how many pods the first pass has tried.
Plan schedule(const Backlog& backlog, std::optional<std::uint64_t> seed,
              const std::function<void(PodIndex)>& report_progress = {});

}  // namespace stowage::reference
