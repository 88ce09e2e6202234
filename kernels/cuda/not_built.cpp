// Stands in for the CUDA backend in a build without nvcc.
#include "kernels/cuda/cuda_backend.h"
#include "model/errors.h"

namespace stowage::kernels {

constexpr const char* kNotBuilt = "this build has no CUDA backend, since nvcc 13 was not found or STOWAGE_CUDA was off";

std::string cuda_device_name() { throw DeviceError(kNotBuilt); }

std::unique_ptr<Backend> make_cuda_backend(const Columns& /*columns*/, PhaseClock& /*clock*/) {
  throw DeviceError(kNotBuilt);
}

}  // namespace stowage::kernels
