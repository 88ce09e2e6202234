// Node selectors and NodeAffinity, over columns of interned label values.
#pragma once

#include "kernels/types.h"

namespace stowage::kernels {

/// A label value, numbered within its column.
using ValueId = std::uint32_t;
inline constexpr ValueId kNoValue = UINT32_MAX;

/// Every operator is a test for membership. `Gt` and `Lt` list the values that pass.
struct LabelTest {
  std::uint32_t column = 0;
  bool any_value = false;
  bool negated = false;
  Range values;  ///< Ascending.
};

struct SelectorTerm {
  Range tests;
  std::uint32_t weight = 0;
};

struct NodeSelectors {
  const ValueId* labels = nullptr;
  std::size_t stride = 0;
  const SelectorTerm* terms = nullptr;
  const LabelTest* tests = nullptr;
  const ValueId* values = nullptr;

  STOWAGE_PORTABLE bool passes(const LabelTest& test, NodeId node) const {
    const ValueId value = labels[test.column * stride + node];
    return (test.any_value ? value != kNoValue : contains(test.values, value)) != test.negated;
  }

  STOWAGE_PORTABLE bool matches(const SelectorTerm& term, NodeId node) const {
    for (std::uint32_t i = term.tests.first; i < term.tests.end(); ++i) {
      if (!passes(tests[i], node)) return false;
    }
    return true;
  }

  /// No terms is no constraint.
  STOWAGE_PORTABLE bool allows(Range required, NodeId node) const {
    for (std::uint32_t i = required.first; i < required.end(); ++i) {
      if (matches(terms[i], node)) return true;
    }
    return required.size == 0;
  }

  STOWAGE_PORTABLE std::uint32_t preference(Range preferred, NodeId node) const {
    std::uint32_t sum = 0;
    for (std::uint32_t i = preferred.first; i < preferred.end(); ++i)
      sum += matches(terms[i], node) ? terms[i].weight : 0;
    return sum;
  }

  STOWAGE_PORTABLE bool contains(Range list, ValueId value) const {
    while (list.size > 1) {
      const std::uint32_t half = list.size / 2;
      list.first += values[list.first + half] <= value ? half : 0;
      list.size -= half;
    }
    return list.size == 1 && values[list.first] == value;
  }
};

}  // namespace stowage::kernels
