#include "io/read/decode_gpus.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <simdjson.h>

namespace stowage::io {
namespace {
namespace gpu {

constexpr std::string_view kFgdMilli = "alibabacloud.com/gpu-milli";
constexpr std::string_view kKaiFraction = "gpu-fraction";
constexpr std::string_view kKaiMemory = "gpu-memory";
constexpr std::string_view kKaiCount = "gpu-fraction-num-devices";
constexpr std::string_view kKaiGroupLabel = "runai-gpu-group";
constexpr std::string_view kModels = "nvidia.com/use-gputype";
constexpr std::string_view kAvoidedModels = "nvidia.com/nouse-gputype";
constexpr std::string_view kIds = "nvidia.com/use-gpuuuid";
constexpr std::string_view kAvoidedIds = "nvidia.com/nouse-gpuuuid";
constexpr std::string_view kHamiShares = "hami.io/vgpu-devices-allocated";
constexpr std::string_view kHamiRegister = "hami.io/node-nvidia-register";
constexpr std::string_view kVolcanoShares = "volcano.sh/vgpu-ids-new";
constexpr std::string_view kVolcanoRegister = "volcano.sh/node-vgpu-register";
constexpr std::array kKeys = {kFgdGpuCount, kFgdMilli,   kFgdGpuModel,  kFgdGpuIndex,   kKaiFraction,
                              kKaiMemory,   kKaiCount,   kModels,       kAvoidedModels, kIds,
                              kAvoidedIds,  kHamiShares, kHamiRegister, kVolcanoShares, kVolcanoRegister};

constexpr auto kMostCards = static_cast<std::int32_t>(kMostSharedGpus);

/// Without white space, and without empty ones unless `keeps_empty`.
std::vector<std::string> split(std::string_view text, const char* separators, bool keeps_empty = false) {
  std::vector<std::string> parts = absl::StrSplit(std::string(text), absl::ByAnyChar(separators));
  for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
  if (!keeps_empty) std::erase(parts, "");
  return parts;
}

std::int64_t number_in(Field field, const std::string& text, std::int64_t most) {
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number || *number < 0 || *number > most)
    field.fail(fmt::format("has {} where it needs a whole number from 0 to {}", in_quotes(text), most));
  return *number;
}

std::int32_t small_number_in(Field field, const std::string& text) {
  constexpr std::int64_t kMost = 1'000'000;
  return static_cast<std::int32_t>(number_in(field, text, kMost));
}

std::vector<Gpu> decode_json_register(Field field) {
  simdjson::dom::parser parser;
  simdjson::dom::array list;
  if (parser.parse(simdjson::padded_string(field.text())).get(list) != simdjson::SUCCESS)
    field.fail("is not a JSON list of devices");
  std::vector<Gpu> cards;
  for (const simdjson::dom::element device : list) {
    if (!device.is_object()) field.fail("is not a JSON list of devices");
    // HAMi leaves out the members that are zero, empty or false.
    const auto member = [&](const char* key, std::string_view otherwise) {
      simdjson::dom::element value;
      if (device[key].get(value) != simdjson::SUCCESS) return std::string(otherwise);
      std::string_view text;
      return value.get(text) == simdjson::SUCCESS ? std::string(text) : simdjson::minify(value);
    };
    cards.push_back({member("id", ""), member("type", ""), number_in(field, member("devmem", "0"), kMostGpuMebibytes),
                     small_number_in(field, member("devcore", "0")), small_number_in(field, member("count", "0")),
                     member("health", "false") == "true", member("mode", "") == "mig"});
  }
  return cards;
}

std::vector<Gpu> decode_register(Field field, GpuScheme scheme) {
  const bool is_hami = scheme == GpuScheme::kHami;
  if (is_hami && field.text().find('[') == field.text().find_first_not_of(" \t\r\n"))
    return decode_json_register(field);
  std::vector<Gpu> cards;
  for (const std::string& device : split(field.text(), ":")) {
    const std::vector<std::string> parts = split(device, ",", true);
    if (parts.size() < (is_hami ? 7 : 5)) {
      field.fail(fmt::format("{} is not {}", in_quotes(device),
                             is_hami ? "UUID,count,MiB,cores,type,numa,healthy" : "UUID,count,MiB,type,healthy,mode"));
    }
    cards.push_back({parts[0], parts[is_hami ? 4 : 3], number_in(field, parts[2], kMostGpuMebibytes),
                     is_hami ? small_number_in(field, parts[3]) : kAllGpuCores, small_number_in(field, parts[1]),
                     parts[is_hami ? 6 : 4] == "true", parts.back() == "mig"});
  }
  return cards;
}

/// Its own scheduler does not check these as resources, and so a node need not list them.
void offer_totals(const GpuResourceNames& names, const NodeGpus& gpus, Resources& allocatable) {
  const auto offer = [&](std::string_view resource, auto of_one_card) {
    Thousandths total = 0;
    for (const Gpu& card : gpus.cards) total += std::invoke(of_one_card, card);
    allocatable.set(resource, 1000 * std::max<Thousandths>(total, allocatable.amount(resource)));
  };
  if (!allocatable.lists(names.count)) offer(names.count, &Gpu::slots);
  offer(names.memory, &Gpu::mebibytes);
  offer(names.percentage, [](const Gpu&) { return 100; });
  offer(names.cores, &Gpu::cores);
  if (names.scheme == GpuScheme::kHami) offer("nvidia.com/priority", &Gpu::slots);  // A setting, 0 or 1.
}

GpuRequest decode_fgd_request(Field annotations) {
  GpuRequest request{.scheme = GpuScheme::kFgd};
  const Field count = annotations[kFgdGpuCount];
  const Field milli = annotations[kFgdMilli];
  const GpuAsk ask{milli ? milli.int32(0, kWholeGpu) : kWholeGpu, count ? count.int32(0, kMostCards) : 1};
  if (ask.count == 0 || (ask.milli == 0 && !count)) return request;
  if (ask.milli == 0) milli.fail("must be from 1 to 1000 for a pod with GPUs");
  if (ask.milli < kWholeGpu && ask.count > 1) milli.fail("must be 1000 for a pod with several GPUs");
  request.asks = {ask};
  request.models = split(annotations[kFgdGpuModel].text(), "|");
  return request;
}

GpuRequest decode_kai_request(Field annotations) {
  const Field count = annotations[kKaiCount];
  const Field memory = annotations[kKaiMemory];
  const Field fraction = annotations[kKaiFraction];
  GpuAsk ask{.count = count ? count.int32(1, kMostCards) : 1};
  if (memory && fraction) memory.fail("cannot be given together with gpu-fraction");
  if (memory) {
    ask.mebibytes = memory.integer(1, kMostGpuMebibytes);
  } else {
    const std::string_view text = fraction.text();
    double part = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), part);
    if (error != std::errc() || end != text.end() || std::isnan(part) || part <= 0 || part > 1)
      fraction.fail("expected a number above 0 and at most 1, found " + in_quotes(text));
    constexpr double kSlack = 1e-6;  // So that 0.57 is not rounded down to 569.
    ask.milli = std::max(1, static_cast<std::int32_t>(part * kWholeGpu + kSlack));
  }
  return {.asks = {ask}, .scheme = GpuScheme::kKai};
}

GpuRequest decode_filters(Field annotations) {
  const auto parts_of_models = [&](std::string_view key) {
    return split(absl::AsciiStrToUpper(std::string(annotations[key].text())), ",");
  };
  return {.models = parts_of_models(kModels),
          .avoided_models = parts_of_models(kAvoidedModels),
          .ids = split(annotations[kIds].text(), ","),
          .avoided_ids = split(annotations[kAvoidedIds].text(), ",")};
}

bool has_any_key(Field annotations) {
  for (const Field each : annotations.members()) {
    if (is_gpu_annotation(each.key())) return true;
  }
  return false;
}

std::vector<GpuShare> decode_shares(Field field) {
  std::vector<GpuShare> shares;
  for (const std::string& device : split(field.text(), ":;")) {
    const std::vector<std::string> parts = split(device, ",", true);
    if (parts.size() < 4) field.fail(in_quotes(device) + " is not UUID,type,MiB,cores");
    if (parts[0].empty()) continue;  // It stands for a container without GPUs.
    shares.push_back({.id = parts[0],
                      .memory = kWholeGpu * number_in(field, parts[2], kMostGpuMebibytes),
                      .cores = small_number_in(field, parts[3])});
  }
  return shares;
}

/// A pod with several cards has a label for each, whose key ends in the group's name.
std::vector<GpuShare> decode_kai_groups(const Labels& labels) {
  std::vector<GpuShare> shares;
  for (const auto& [key, value] : labels) {
    const bool names_a_group = std::string_view(key).substr(0, key.find('/')) == kKaiGroupLabel;
    if (names_a_group && !value.empty() && std::ranges::count(shares, value, &GpuShare::id) == 0)
      shares.push_back({.id = value});
  }
  return shares;
}

}  // namespace gpu
}  // namespace

bool is_gpu_annotation(std::string_view key) { return std::ranges::find(gpu::kKeys, key) != gpu::kKeys.end(); }

void decode_registered_gpus(Field metadata, Node& node) {
  for (const GpuResourceNames& names : kGpuResourceNames) {
    const Field field =
        metadata["annotations"][names.scheme == GpuScheme::kHami ? gpu::kHamiRegister : gpu::kVolcanoRegister];
    if (field.text().empty()) continue;
    NodeGpus gpus{names.scheme, gpu::decode_register(field, names.scheme)};
    if (gpus.cards.empty()) continue;
    if (gpus.cards.size() > kMostSharedGpus)
      field.fail(fmt::format("has more than the limit of {} devices", kMostSharedGpus));
    gpu::offer_totals(names, gpus, node.allocatable);
    node.registered_gpus = SharedValue(std::move(gpus));
    return;
  }
}

void decode_gpu_request(Field metadata, PodSpec& spec) {
  const Field annotations = metadata["annotations"];
  const bool is_annotated = gpu::has_any_key(annotations);
  GpuRequest request;
  if (is_annotated && (annotations[gpu::kKaiFraction] || annotations[gpu::kKaiMemory])) {
    request = gpu::decode_kai_request(annotations);
  } else if (is_annotated && (annotations[kFgdGpuCount] || annotations[gpu::kFgdMilli])) {
    request = gpu::decode_fgd_request(annotations);
  }
  if (!request.asks.empty()) {
    spec.gpus = SharedValue(std::move(request));
  } else if (!spec.requests.extended.empty()) {
    spec.gpus =
        gpu_request_of_containers(spec.requests, is_annotated ? gpu::decode_filters(annotations) : GpuRequest());
  }
}

std::shared_ptr<const GpuShares> decode_gpus_of_bound_pod(Field metadata, const Labels& labels, PodSpec& spec) {
  decode_gpu_request(metadata, spec);
  if (!wants_gpus(spec)) return nullptr;
  const Field annotations = metadata["annotations"];
  // KAI keeps each shared card from other schedulers with a pod that requests all of it, and uses none.
  if (!spec.gpus && labels.contains(gpu::kKaiGroupLabel))
    spec.gpus = SharedValue(GpuRequest{.asks = {{.milli = 0}}, .scheme = GpuScheme::kKai});
  GpuShares recorded{spec.gpus ? spec.gpus->scheme : GpuScheme::kHami};
  if (recorded.scheme == GpuScheme::kKai) {
    recorded.shares = gpu::decode_kai_groups(labels);
  } else if (recorded.scheme == GpuScheme::kFgd) {
    const Field index = annotations[kFgdGpuIndex];
    for (const std::string& number : gpu::split(index.text(), "-"))
      recorded.shares.push_back({.card = gpu::small_number_in(index, number)});
  } else {
    recorded.shares =
        gpu::decode_shares(annotations[recorded.scheme == GpuScheme::kHami ? gpu::kHamiShares : gpu::kVolcanoShares]);
  }
  return recorded.shares.empty() ? nullptr : std::make_shared<const GpuShares>(std::move(recorded));
}

}  // namespace stowage::io
