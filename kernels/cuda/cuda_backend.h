#pragma once

#include <optional>
#include <string>

#include "kernels/backend.h"
#include "model/errors.h"

namespace stowage::kernels {

/// The name of the GPU that would be used. Throws DeviceError, saying why, if there is none.
std::string cuda_device_name();

inline std::optional<std::string> find_cuda_device() {
  try {
    return cuda_device_name();
  } catch (const DeviceError&) {
    return std::nullopt;
  }
}

/// Copies `columns` to the GPU. They and `clock` must outlive the backend. Throws DeviceError.
std::unique_ptr<Backend> make_cuda_backend(const Columns& columns, PhaseClock& clock);

}  // namespace stowage::kernels
