#pragma once

namespace stowage {

/// Changes the speed and never the plan. `kAuto` takes the GPU if there is one and the work is large.
enum class BackendKind { kAuto, kCuda, kCpu, kReference };

}  // namespace stowage
