#include "kernels/kokkos/runtime.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include <Kokkos_Core.hpp>
#include <omp.h>

namespace stowage::kernels {
namespace {

using HostSpace = Kokkos::DefaultHostExecutionSpace;

/// Starts Kokkos, unless the program has, and stops it at exit.
class Session {
 public:
  Session() : owns_kokkos_(!Kokkos::is_initialized()) {
    if (owns_kokkos_) Kokkos::initialize();
  }
  ~Session() {
    if (owns_kokkos_) Kokkos::finalize();
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

 private:
  bool owns_kokkos_;
};

void start_kokkos() { static const Session session; }

}  // namespace

int available_threads() { return omp_get_max_threads(); }

void parallel_for(const char* label, int threads, std::size_t count,
                  const std::function<void(std::size_t, int)>& work) {
  start_kokkos();
  std::atomic<std::size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto run_worker = [&](int worker) {
    try {
      for (std::size_t item = next++; item < count; item = next++) work(item, worker);
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };

  if (count < 2) threads = 1;
  if (threads == 1 || HostSpace().concurrency() > 1) {
    Kokkos::parallel_for(label, Kokkos::RangePolicy<HostSpace>(0, threads).set_chunk_size(1), run_worker);
    HostSpace().fence();
  } else {
    // Debian's Kokkos has no threaded host space.
    push_kokkos_region(label);
#pragma omp parallel num_threads(threads)
    run_worker(omp_get_thread_num());
    pop_kokkos_region();
  }
  if (failure) std::rethrow_exception(failure);
}

void push_kokkos_region(const char* label) {
  start_kokkos();
  if (Kokkos::Profiling::profileLibraryLoaded()) Kokkos::Profiling::pushRegion(label);
}

void pop_kokkos_region() {
  if (Kokkos::Profiling::profileLibraryLoaded()) Kokkos::Profiling::popRegion();
}

}  // namespace stowage::kernels
