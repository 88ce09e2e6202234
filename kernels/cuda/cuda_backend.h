#pragma once

#include <string>

#include "kernels/backend.h"

namespace stowage::kernels {

/// The name of the GPU that would be used. Throws DeviceError, saying why, if there is none.
std::string cuda_device_name();

/// Copies `columns` to the GPU. They and `clock` must outlive the backend. Throws DeviceError.
std::unique_ptr<Backend> make_cuda_backend(const Columns& columns, PhaseClock& clock);

}  // namespace stowage::kernels
