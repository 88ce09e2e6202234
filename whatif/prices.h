#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "whatif/instance_types.h"

namespace stowage::whatif {

/// What nodes cost, in the user's own currency and period.
class Prices {
 public:
  /// A node then costs its allocatable cpu, in cores.
  Prices() = default;
  /// `file` is for messages. `region` is that of the nodes whose labels name none.
  Prices(std::string file, std::span<const InstanceType> rows, std::string region = {});

  bool are_cpu() const { return file_.empty(); }
  bool lists(const std::string& type) const { return by_type_.contains(type); }

  /// From the row of its name or else of its type that says most about its zone and region. A spot node costs the spot
  /// price if the row has one. Throws InputError, naming the type, if there is no price or several.
  double of(const Node& node) const;

 private:
  std::string file_;
  std::string region_;
  std::map<std::string, std::vector<InstanceType>, std::less<>> by_type_;
};

}  // namespace stowage::whatif
