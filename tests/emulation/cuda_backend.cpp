// The CUDA backend as plain C++. This folder is first on the include path, so its device.cuh replaces the real one.
#include "kernels/cuda/cuda_backend.cu"  // NOLINT(bugprone-suspicious-include)
