#pragma once

#include "kernels/backend.h"

namespace stowage::kernels {

/// Reads `columns` in place. They and `clock` must outlive it.
std::unique_ptr<Backend> make_cpu_backend(const Columns& columns, int threads, PhaseClock& clock);

}  // namespace stowage::kernels
