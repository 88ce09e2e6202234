// Reads and places clusters for tests, and gives the results as plain text.
#pragma once

#include <string>
#include <vector>

#include "host/place.h"
#include "model/result.h"

namespace stowage::test {

struct Scenario {
  Cluster cluster;
  std::vector<Profile> profiles{1};
  Warnings warnings;
};

/// "NAMESPACE/NAME NODE" or "NAMESPACE/NAME: REASON", in queue order. Then come " -VICTIM" and " +CLAIM=VOLUME".
using Decisions = std::vector<std::string>;

struct Outcome {
  Decisions decisions;
  std::vector<std::string> violations;
  std::vector<PodIndex> bind_order;
  std::size_t withdrawals = 0;
  Warnings warnings;
  BackendKind backend{};
  std::size_t classes = 0;
  double pairs_scanned = 0;
  double pairs_opened = 0;
  std::size_t windows = 0;
  std::size_t windows_ahead = 0;
  PolicyReport report;

  bool warned_of(std::string_view words) const;
  std::vector<std::string> subjects_of(std::string_view words) const;
};

/// From the text of a file called "input", and that of a configuration if it is not empty.
Scenario parse(const std::string& objects, const std::string& config = "");

/// The message of the InputError that `parse` throws.
std::string parse_error(const std::string& objects, const std::string& config = "");

Outcome place(const Scenario& scenario, const host::PlaceOptions& options);

Decisions as_text(const Backlog& backlog, const Plan& plan);
Decisions as_text(const Result& result);

/// Places with the CPU backend, and fails the test unless the reference scheduler and the verifier agree.
Outcome place_checked(const std::string& objects, const std::string& config = "");

/// Why there is no GPU to test on, or nothing if there is one.
std::optional<std::string> missing_gpu();
bool gpu_is_emulated();

/// How many seeds a property test takes on a backend. STOWAGE_SEED_FACTOR multiplies it.
std::uint64_t seeds_for(BackendKind backend, int on_cpu);

// YAML documents. Each argument is the inside of a flow mapping.
std::string node(const std::string& name, const std::string& labels = "",
                 const std::string& allocatable = "cpu: 4, memory: 8Gi", const std::string& spec = "");
std::string pod(const std::string& name, const std::string& spec = "", const std::string& metadata = "",
                const std::string& requests = "cpu: 100m");
std::string workload(const std::string& kind, const std::string& name, const std::string& spec,
                     const std::string& pod_spec = "", const std::string& metadata = "");
std::string with_status(std::string pod, const std::string& status);
std::string config(const std::string& profile);
std::string pod_group(const std::string& name, int minimum, const std::string& topology_key = "");
std::string in_group(const std::string& name);
std::string owned_by(const std::string& kind, const std::string& name);
/// The value of a `podAffinity` or a `podAntiAffinity`.
std::string required_term(const std::string& topology_key, const std::string& app);

}  // namespace stowage::test

#define SKIP_WITHOUT_GPU(backend)                                     \
  if ((backend) == BackendKind::kCuda && missing_gpu()) {             \
    GTEST_SKIP() << "it needs a GPU: " << missing_gpu().value_or(""); \
  }
