#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "host/rules/devices/stock.h"
#include "model/catalog.h"

namespace stowage::host {

/// What one request makes of one kind of device, whatever is allocated.
struct DeviceFit {
  bool matches = false;
  bool is_tolerated = false;
  std::optional<std::vector<Thousandths>> consumes;  ///< By capacity. Absent if no such device can serve the request.
  // Set if a selector fails.
  std::string_view error;
  std::uint32_t selector = 0;
  bool is_of_class = false;
};

/// Sorts devices into kinds by what the run's claims read of them, and judges each kind once for each selector.
class DeviceKinds {
 public:
  explicit DeviceKinds(const Catalog& catalog) : catalog_(catalog) {}

  /// For each claim of the run, before any device is sorted. It must outlive this.
  void note(const DeviceClaimSpec& spec);
  /// Those that constraints name.
  const std::vector<std::string_view>& constrained_attributes() const { return constrained_; }

  const DeviceKind* kind_of(const Device& device, const ResourceSlice& slice);
  /// The request's class must exist, and the request must outlive this.
  const DeviceFit& fit(const DeviceRequest& request, const DeviceKind& kind);

 private:
  void note(const std::vector<DeviceSelector>& selectors);
  bool is_read(std::string_view qualified_name) const;
  /// Returns whether all of them match.
  bool judge(const std::vector<DeviceSelector>& selectors, const DeviceKind& kind, DeviceFit& fit);

  void spell(std::string_view text);
  void spell(std::optional<Thousandths> amount);
  void spell(const cel::Attribute& value);

  const Catalog& catalog_;
  absl::flat_hash_set<std::string_view> expressions_;
  std::optional<absl::flat_hash_set<std::string_view>> names_read_{std::in_place};  ///< Absent if they may be any.
  std::vector<std::string_view> constrained_;
  std::string spelling_;
  absl::node_hash_map<std::string, DeviceKind> kinds_;
  absl::node_hash_map<std::pair<std::string_view, const DeviceKind*>, cel::Verdict> verdicts_;
  absl::node_hash_map<std::pair<const DeviceRequest*, const DeviceKind*>, DeviceFit> fits_;
};

}  // namespace stowage::host
