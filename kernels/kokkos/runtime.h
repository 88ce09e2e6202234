// The one place that includes Kokkos, which is slow to compile.
#pragma once

#include <cstddef>
#include <functional>

namespace stowage::kernels {

/// The cores that this process may use.
int available_threads();

/// Runs `body` on the calling thread, with a team standing by. Outside it, `parallel_for` may use that one thread only.
void with_threads(int threads, const std::function<void()>& body);

/// The threads of the enclosing `with_threads`, or 1.
int team_size();

/// Calls `work(item, worker)` for each item below `count`, on workers numbered below `threads` that take the items in
/// order. Rethrows the first exception.
void parallel_for(const char* label, int threads, std::size_t count, const std::function<void(std::size_t, int)>& work);

void push_kokkos_region(const char* label);
void pop_kokkos_region();

}  // namespace stowage::kernels
