#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string_view>

namespace stowage::kernels {

enum class Phase { kClassing, kPacking, kTransfer, kKernels, kMerge };
inline constexpr std::array<std::string_view, 5> kPhaseNames = {"classing", "packing", "transfer", "kernels", "merge"};

using PhaseSeconds = std::array<double, kPhaseNames.size()>;

/// Splits a run's time among its phases, and names them for NVTX and Kokkos Tools. Time goes to the innermost phase.
class PhaseClock {
 public:
  class Scope {
   public:
    /// `region` must be a string literal.
    Scope(PhaseClock& clock, Phase phase, const char* region);
    ~Scope();
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;

   private:
    PhaseClock& clock_;
    std::optional<Phase> outer_;
  };

  const PhaseSeconds& seconds() const { return seconds_; }

 private:
  void switch_to(std::optional<Phase> phase);

  PhaseSeconds seconds_{};
  std::optional<Phase> current_;
  std::chrono::steady_clock::time_point since_;
};

}  // namespace stowage::kernels
