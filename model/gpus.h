// GPUs that pods share, as KAI, HAMi, Volcano and the FGD simulator describe them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace stowage {

inline constexpr std::string_view kNvidiaGpu = "nvidia.com/gpu";
/// The prefix of the FGD simulator's keys is alibabacloud.com.
inline constexpr std::string_view kFgdGpuCount = "alibabacloud.com/gpu-count";
inline constexpr std::string_view kFgdGpuModel = "alibabacloud.com/gpu-card-model";
inline constexpr std::string_view kFgdGpuIndex = "alibabacloud.com/gpu-index";

/// Of one node. Any further ones are only given away whole.
inline constexpr std::size_t kMostSharedGpus = 64;
inline constexpr std::int64_t kMostGpuMebibytes = 1'000'000'000;
/// Shares of a card are in thousandths.
inline constexpr std::int32_t kWholeGpu = 1000;
inline constexpr std::int32_t kAllGpuCores = 100;

/// Whose keys a pod or a node uses. `kNone` has only `nvidia.com/gpu`.
enum class GpuScheme : std::uint8_t { kNone, kFgd, kKai, kHami, kVolcano };

enum class GpuPolicy : std::uint8_t { kProfile, kBestFit, kSpread, kFgd };
inline constexpr std::array<std::string_view, 4> kGpuPolicyNames = {"profile", "best-fit", "spread", "fgd"};

/// The container resources of a scheme whose nodes register their cards.
struct GpuResourceNames {
  GpuScheme scheme{};
  std::string_view count;
  std::string_view memory;
  std::string_view percentage;
  std::string_view cores;
};

inline constexpr std::array<GpuResourceNames, 2> kGpuResourceNames = {{
    {GpuScheme::kHami, kNvidiaGpu, "nvidia.com/gpumem", "nvidia.com/gpumem-percentage", "nvidia.com/gpucores"},
    {GpuScheme::kVolcano, "volcano.sh/vgpu-number", "volcano.sh/vgpu-memory", "volcano.sh/vgpu-memory-percentage",
     "volcano.sh/vgpu-cores"},
}};

/// A shared pointer, perhaps null, that is compared as what it points to.
template <class T>
struct SharedValue : std::shared_ptr<const T> {
  SharedValue() = default;
  explicit SharedValue(T value) : std::shared_ptr<const T>(std::make_shared<const T>(std::move(value))) {}

  friend bool operator==(const SharedValue& a, const SharedValue& b) {
    return a.get() == b.get() || (a.get() != nullptr && b.get() != nullptr && *a == *b);
  }
};

struct Gpu {
  std::string id;  ///< Empty unless it is registered.
  std::string model;
  std::int64_t mebibytes = 0;  ///< 0 if unknown.
  std::int32_t cores = kAllGpuCores;
  std::int32_t slots = INT32_MAX;  ///< The most users that it may have.
  bool is_healthy = true;
  bool is_partitioned = false;  ///< HAMi's MIG mode, which is not modelled.

  /// Memory is counted in thousandths of a MiB, so that every share of a card is a whole number.
  std::int64_t thousandth() const { return mebibytes > 0 ? mebibytes : 1; }
  std::int64_t memory() const { return kWholeGpu * thousandth(); }

  bool operator==(const Gpu&) const = default;
};

struct NodeGpus {
  GpuScheme registered_by = GpuScheme::kNone;
  std::vector<Gpu> cards;
  std::int64_t further = 0;  ///< Beyond `kMostSharedGpus`.

  bool operator==(const NodeGpus&) const = default;
};

/// The same share of each of several cards.
struct GpuAsk {
  std::int32_t milli = kWholeGpu;  ///< Unless `mebibytes` is set.
  std::int32_t count = 1;
  std::int64_t mebibytes = 0;
  std::int32_t cores = 0;

  auto operator<=>(const GpuAsk&) const = default;
};

struct GpuRequest {
  std::vector<GpuAsk> asks;  ///< One for the pod, or one for each container that asks.
  /// Whole names for the FGD simulator, and otherwise parts of names in upper case. Empty for any model.
  std::vector<std::string> models;
  std::vector<std::string> avoided_models;
  std::vector<std::string> ids;
  std::vector<std::string> avoided_ids;
  GpuScheme scheme = GpuScheme::kNone;
  std::int64_t whole = 0;  ///< What it takes on a node where it `is_only_counted`.

  /// Whether the pod takes whole GPUs of the node, and no scheduler says which.
  bool is_only_counted(const NodeGpus& node) const;
  /// By its health, model and id.
  bool accepts(const Gpu& card) const;
  std::int64_t memory_of(const GpuAsk& ask, const Gpu& card) const;

  auto operator<=>(const GpuRequest&) const = default;
};

/// A pod's part of one card, as its annotations or a plan record it.
struct GpuShare {
  std::int32_t card = -1;    ///< Negative if only `id` is known.
  std::string id;            ///< A registered card's, or the name of a group of KAI. May be empty.
  std::int64_t memory = -1;  ///< Negative if it is what the pod asks for.
  std::int32_t cores = 0;

  bool operator==(const GpuShare&) const = default;
};

struct GpuShares {
  GpuScheme scheme = GpuScheme::kNone;
  std::vector<GpuShare> shares;

  /// Of a plan's shares: the numbers of their cards.
  std::vector<std::uint32_t> cards() const;
  bool operator==(const GpuShares&) const = default;
};

inline constexpr std::string_view kUnrecordedGpusWarning =
    "these running pods are taken to be on the fullest GPUs with room, since they do not say which they have";

struct Node;
struct PodSpec;
struct Requests;

/// Those that it registers, or else those that it counts among its resources.
NodeGpus gpus_of(const Node& node);

bool wants_gpus(const PodSpec& spec);
/// It has no asks if the pod wants no GPU.
GpuRequest gpu_request_of(const PodSpec& spec);

/// What the containers ask of HAMi or Volcano. `filters` has the models and ids of the pod's annotations. Null for a
/// pod that asks for nothing, or for no more than `nvidia.com/gpu`.
SharedValue<GpuRequest> gpu_request_of_containers(const Requests& requests, GpuRequest filters);
/// After admission has changed the spec's requests.
void update_gpu_request(PodSpec& spec);

}  // namespace stowage
