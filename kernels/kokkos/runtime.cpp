#include "kernels/kokkos/runtime.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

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

thread_local int team = 1;

bool kokkos_has_threads() { return HostSpace().concurrency() > 1; }

}  // namespace

int team_size() { return team; }

int available_threads() { return omp_get_max_threads(); }

// Debian's Kokkos has no threaded host space, so OpenMP lends the threads. They wait in one long region and take tasks.
// A region for each loop would make every loop wait for every thread, even one that a busy machine is not running.
void with_threads(int threads, const std::function<void()>& body) {
  start_kokkos();
  std::exception_ptr failure;
  const auto lead = [&] {
    const int outer_team = std::exchange(team, threads);
    try {
      body();
    } catch (...) {
      failure = std::current_exception();
    }
    team = outer_team;
  };
  if (threads == 1 || kokkos_has_threads()) {
    lead();
  } else {
#pragma omp parallel num_threads(threads)
#pragma omp master
    lead();
  }
  if (failure) std::rethrow_exception(failure);
}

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
  if (omp_in_parallel() != 0 && threads > 1 && !kokkos_has_threads()) {
    push_kokkos_region(label);
    for (int worker = 1; worker < threads; ++worker) {
#pragma omp task default(shared) firstprivate(worker)
      run_worker(worker);
    }
    run_worker(0);
#pragma omp taskwait
    pop_kokkos_region();
  } else {
    Kokkos::parallel_for(label, Kokkos::RangePolicy<HostSpace>(0, threads).set_chunk_size(1), run_worker);
    HostSpace().fence();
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
