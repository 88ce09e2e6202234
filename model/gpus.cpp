#include "model/gpus.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>

#include "model/node.h"
#include "model/pod.h"

namespace stowage {
namespace {

constexpr std::int64_t kMostCountedGpus = std::int64_t{1} << 32;

std::int32_t as_card_count(std::int64_t count) {
  return static_cast<std::int32_t>(std::min<std::int64_t>(count, kMostSharedGpus + 1));
}

std::int64_t whole_gpus_in(const Resources& resources) {
  return std::min(resources.amount(kNvidiaGpu), kMostCountedGpus);
}

bool has_part_among(const std::vector<std::string>& parts, const std::string& model) {
  const auto same_letter = [](char own, char upper) { return absl::ascii_toupper(own) == upper; };
  return std::ranges::any_of(
      parts, [&](const std::string& part) { return !std::ranges::search(model, part, same_letter).empty(); });
}

bool is_listed(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

bool GpuRequest::is_only_counted(const NodeGpus& node) const {
  if (scheme == GpuScheme::kFgd || scheme == GpuScheme::kKai) return false;
  return node.registered_by != (scheme == GpuScheme::kNone ? GpuScheme::kHami : scheme);
}

bool GpuRequest::accepts(const Gpu& card) const {
  if (!card.is_healthy || card.is_partitioned) return false;
  if (scheme == GpuScheme::kFgd) return models.empty() || is_listed(models, card.model);
  return (models.empty() || has_part_among(models, card.model)) && !has_part_among(avoided_models, card.model) &&
         (ids.empty() || is_listed(ids, card.id)) && !is_listed(avoided_ids, card.id);
}

std::int64_t GpuRequest::memory_of(const GpuAsk& ask, const Gpu& card) const {
  // A card of unknown size has room for no amount.
  if (ask.mebibytes > 0) return card.mebibytes > 0 ? ask.mebibytes * kWholeGpu : card.memory() + 1;
  const std::int64_t exact = ask.milli * card.thousandth();
  const bool rounds_down = (scheme == GpuScheme::kHami || scheme == GpuScheme::kVolcano) && card.mebibytes > 0;
  return rounds_down ? exact - exact % kWholeGpu : exact;
}

std::vector<std::uint32_t> GpuShares::cards() const {
  std::vector<std::uint32_t> numbers;
  numbers.reserve(shares.size());
  for (const GpuShare& share : shares) numbers.push_back(static_cast<std::uint32_t>(share.card));
  return numbers;
}

NodeGpus gpus_of(const Node& node) {
  if (node.registered_gpus) return *node.registered_gpus;
  const std::int64_t simulated = std::min(node.allocatable.amount(kFgdGpuCount), kMostCountedGpus);
  const std::int64_t count = simulated > 0 ? simulated : whole_gpus_in(node.allocatable);
  if (count == 0) return {};
  Gpu card;
  for (const std::string_view key : {std::string_view("nvidia.com/gpu.product"), kFgdGpuModel}) {
    if (const std::string* model = node.labels.find(key)) card.model = *model;
  }
  if (const std::string* label = node.labels.find("nvidia.com/gpu.memory")) {
    constexpr std::int64_t kStepOfKai = 100;
    const std::int64_t mebibytes = std::clamp<std::int64_t>(parse_integer(*label).value_or(0), 0, kMostGpuMebibytes);
    card.mebibytes = mebibytes - mebibytes % kStepOfKai;
  }
  const std::int64_t shared = std::min<std::int64_t>(count, kMostSharedGpus);
  return {.cards = std::vector(static_cast<std::size_t>(shared), card), .further = count - shared};
}

bool wants_gpus(const PodSpec& spec) { return spec.gpus || whole_gpus_in(spec.requests.held) > 0; }

GpuRequest gpu_request_of(const PodSpec& spec) {
  if (spec.gpus) return *spec.gpus;
  GpuRequest request{.whole = whole_gpus_in(spec.requests.held)};
  if (request.whole > 0) request.asks.push_back({.count = as_card_count(request.whole)});
  return request;
}

SharedValue<GpuRequest> gpu_request_of_containers(const Requests& requests, GpuRequest filters) {
  GpuRequest request = std::move(filters);
  request.asks.clear();
  request.whole = whole_gpus_in(requests.held);
  const bool has_filters = !request.models.empty() || !request.avoided_models.empty() || !request.ids.empty() ||
                           !request.avoided_ids.empty();
  for (const GpuResourceNames& names : kGpuResourceNames) {
    std::map<std::uint32_t, GpuAsk> by_container;
    bool is_of_scheme = has_filters;
    for (const auto& [resource, container, position, amount] : requests.extended) {
      const auto percent = static_cast<std::int32_t>(std::min<std::int64_t>(amount, 101));
      if (resource == names.count) {
        by_container[container].count = as_card_count(amount);
      } else if (resource == names.memory) {
        by_container[container].mebibytes = std::min(amount, kMostGpuMebibytes + 1);
      } else if (resource == names.percentage) {
        by_container[container].milli = percent * kWholeGpu / 100;
      } else if (resource == names.cores) {
        by_container[container].cores = std::min(percent, kAllGpuCores);
      } else {
        continue;
      }
      is_of_scheme |= resource != kNvidiaGpu;
    }
    if (!is_of_scheme || by_container.empty()) continue;
    request.scheme = names.scheme;
    for (const auto& [container, ask] : by_container) request.asks.push_back(ask);
    return SharedValue(std::move(request));
  }
  return {};
}

void update_gpu_request(PodSpec& spec) {
  if (spec.gpus && (spec.gpus->scheme == GpuScheme::kFgd || spec.gpus->scheme == GpuScheme::kKai)) return;
  if (!spec.requests.extended.empty())
    spec.gpus = gpu_request_of_containers(spec.requests, spec.gpus ? *spec.gpus : GpuRequest());
}

}  // namespace stowage
