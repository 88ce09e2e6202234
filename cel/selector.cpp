#include "cel/selector.h"

#include <utility>

#include <fmt/format.h>

#include "cel/checker.h"
#include "cel/device_variable.h"
#include "cel/evaluator.h"
#include "cel/names_read.h"
#include "cel/parser.h"

namespace stowage::cel {
namespace {

/// What cel-go says when it is asked for the value as a bool.
std::string conversion_fault(const Value& value) {
  switch (value.kind()) {
    case Kind::kInt:
    case Kind::kUint: return fmt::format("unsupported type conversion from '{}' to bool", name_of(value.kind()));
    case Kind::kString: return "unsupported native conversion from string to 'bool'";
    case Kind::kDouble: return "type conversion error from Double to 'bool'";
    case Kind::kQuantity: return "type conversion error from 'Quantity' to 'bool'";
    case Kind::kVersion: return "type conversion error from 'Semver' to 'bool'";
    case Kind::kOptional: return "optional.none() dereference";
    case Kind::kError: return value.as_error().message;
    default: return fmt::format("type conversion error from {} to 'bool'", name_of(value.kind()));
  }
}

Verdict verdict_of(const Value& result) {
  if (result.is(Kind::kError)) return {.error = result.as_error().message};
  const Value* inner = &result;
  while (inner->is(Kind::kOptional) && inner->content() != nullptr) inner = inner->content();
  if (inner->is(Kind::kBool)) return {.matches = inner->as_bool()};
  return {.error = fmt::format("CEL result of type {} could not be converted to bool: {}", name_of(result.kind()),
                               conversion_fault(*inner))};
}

}  // namespace

std::shared_ptr<const Selector> Selector::compile(std::string_view expression) {
  if (expression.size() > kMostBytes) {
    throw CompileError(fmt::format("the expression has more than {} bytes", kMostBytes), false);
  }
  const Source source{expression};
  Expression root = parse(source);
  check(root, source);
  return std::shared_ptr<const Selector>(new Selector(std::make_shared<const Expression>(std::move(root))));
}

Selector::Selector(std::shared_ptr<const Expression> root)
    : root_(std::move(root)), names_read_(find_names_read(*root_)) {}

Verdict Selector::judge(const Device& device) const {
  try {
    const DeviceVariable variable(device);
    return verdict_of(evaluate(*root_, variable));
  } catch (const Abort& abort) {
    return {.error = abort.what()};
  }
}

}  // namespace stowage::cel
