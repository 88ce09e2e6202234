#include "host/rules/devices/kinds.h"

#include <algorithm>

#include "model/change.h"
#include "model/device_lookup.h"

namespace stowage::host {

void DeviceKinds::note(const DeviceClaimSpec& spec) {
  for (const auto& alternatives : spec.requests) {
    for (const DeviceRequest& request : alternatives) {
      note(request.selectors);
      if (const auto* device_class = catalog_.find<DeviceClass>(request.device_class)) note(device_class->selectors);
    }
  }
  for (const DeviceConstraint& constraint : spec.constraints) {
    if (std::ranges::count(constrained_, constraint.attribute) == 0) constrained_.push_back(constraint.attribute);
  }
}

void DeviceKinds::note(const std::vector<DeviceSelector>& selectors) {
  for (const DeviceSelector& selector : selectors) {
    if (!names_read_ || !selector.compiled || !expressions_.insert(selector.expression).second) continue;
    if (const auto& names = selector.compiled->names_read()) {
      names_read_->insert(names->begin(), names->end());
    } else {
      names_read_.reset();
    }
  }
}

bool DeviceKinds::is_read(std::string_view qualified_name) const {
  return !names_read_ || names_read_->contains(qualified_name.substr(qualified_name.find('/') + 1));
}

void DeviceKinds::spell(std::string_view text) {
  const std::size_t size = text.size();
  spelling_.append(reinterpret_cast<const char*>(&size), sizeof size).append(text);
}

void DeviceKinds::spell(std::optional<Thousandths> amount) {
  spelling_ += amount ? '+' : '-';
  if (amount) spelling_.append(reinterpret_cast<const char*>(&*amount), sizeof *amount);
}

void DeviceKinds::spell(const cel::Attribute& value) {
  spelling_ += static_cast<char>(value.index());
  std::visit(Overloaded{[&](const std::string& text) { spell(std::string_view(text)); },
                        [&](const cel::Version& version) { spell(std::string_view(version.text)); },
                        [&](std::integral auto number) { spell(std::optional<Thousandths>(number)); }},
             value);
}

const DeviceKind* DeviceKinds::kind_of(const Device& device, const ResourceSlice& slice) {
  const auto spell_text = [&](char tag, std::string_view text) {
    spelling_ += tag;
    spell(text);
  };
  spelling_.clear();
  spell_text(device.is_shareable() ? 's' : 'd', slice.driver);
  if (!names_read_ || !names_read_->empty()) {
    for (const auto& [name, value] : device.traits.attributes) {
      if (!is_read(name)) continue;
      spell_text('a', name);
      spell(value);
    }
    for (const auto& [name, text] : device.traits.capacity) {
      if (!is_read(name)) continue;
      spell_text('q', name);
      spell_text('=', text);
    }
  }
  for (const DeviceCapacity& each : device.capacities) {
    spell_text('c', each.name);
    for (const auto& amount : {std::optional(each.value), each.by_default, each.least, each.most, each.step})
      spell(amount);
    for (const Thousandths amount : each.valid_values) spell(std::optional(amount));
  }
  std::vector<Taint> taints = taints_of(device, slice, catalog_);
  for (const Taint& taint : taints) {
    spell_text('t', taint.key);
    spell_text(static_cast<char>(taint.effect), taint.value);
  }
  const auto [known, is_new] = kinds_.try_emplace(spelling_);
  if (is_new) known->second = {&device, std::move(taints)};
  return &known->second;
}

bool DeviceKinds::judge(const std::vector<DeviceSelector>& selectors, const DeviceKind& kind, DeviceFit& fit) {
  for (fit.selector = 0; fit.selector < selectors.size(); ++fit.selector) {
    const DeviceSelector& selector = selectors[fit.selector];
    const auto [known, is_new] = verdicts_.try_emplace({selector.expression, &kind});
    if (is_new) known->second = selector.compiled->judge(kind.sample->traits);
    fit.error = known->second.error;
    if (!known->second.matches) return false;
  }
  return true;
}

const DeviceFit& DeviceKinds::fit(const DeviceRequest& request, const DeviceKind& kind) {
  const auto [known, is_new] = fits_.try_emplace({&request, &kind});
  DeviceFit& fit = known->second;
  if (!is_new) return fit;
  fit.is_of_class = !judge(catalog_.find<DeviceClass>(request.device_class)->selectors, kind, fit);
  fit.matches = !fit.is_of_class && judge(request.selectors, kind, fit);
  fit.is_tolerated = request.tolerates(kind.taints);
  fit.consumes = kind.sample->consumed_by(request);
  return fit;
}

}  // namespace stowage::host
