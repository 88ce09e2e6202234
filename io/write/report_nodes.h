// The part of a report that shows how full the nodes are.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/write/report.h"

namespace stowage::io {

inline constexpr std::string_view kNodeStyle =
    R"(.nodes tr>:first-child{width:190px}.nodes tr>:nth-child(2){width:130px}
u{display:block;height:5px;margin-top:2px;background:linear-gradient(90deg,var(--c) var(--w),#edf1f6 0);--c:#9aa7b8}
.nodes{margin-top:12px;min-width:720px}u:last-child{--c:#2d6cb5}.later>*{border:0;padding-top:0}
.map{display:flex;flex-wrap:wrap;gap:1px}i{display:inline-block;width:12px;height:12px;vertical-align:-1px}
.few i{width:26px;height:26px}
.l0{background:#edf1f6}.l1{background:#cfe0f2}.l2{background:#9cc2e6}.l3{background:#5f9bd3}.l4{background:#2d6cb5}
.l5{background:#123c78}.l6{background:#c8401e}i.none{box-shadow:inset 0 0 0 1px #d9dfe7}
.out{background:repeating-linear-gradient(45deg,#e0a596 0 2px,#fff 0 4px)}
)";

/// A table for each label that the nodes are grouped by, and a heat map.
void write_node_states(const Report& report, const std::vector<std::string>& group_by, Output& out);

}  // namespace stowage::io
