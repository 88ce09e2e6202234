#include "cel/names_read.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace stowage::cel {
namespace {

/// Follows the parts of `device` through an expression. A map of them must end in a look-up with a literal.
class NameFinder {
 public:
  enum class Part { kNone, kDevice, kDomains, kNames };

  void require_plain(const Expression& expression) {
    if (part_of(expression) != Part::kNone) names.reset();
  }

  std::optional<std::vector<std::string>> names{std::in_place};

 private:
  static const std::string* literal_text(const Expression& key) {
    return key.form == Form::kLiteral && key.literal.is(Kind::kString) ? &key.literal.as_string() : nullptr;
  }

  /// `tests` if it asks whether the key is there.
  Part look_up(const Expression& object, const Expression& key, bool tests) {
    const Part part = part_of(object);
    require_plain(key);
    const std::string* text = literal_text(key);
    if (part == Part::kDomains && !tests) return Part::kNames;
    if (part == Part::kNone) return Part::kNone;
    if (part == Part::kDomains || text == nullptr) {
      names.reset();
    } else if (part == Part::kDevice) {
      return *text == "attributes" || *text == "capacity" ? Part::kDomains : Part::kNone;
    } else if (names) {
      names->push_back(*text);
    }
    return Part::kNone;
  }

  Part part_of(const Expression& expression) {
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.form) {
      case Form::kVariable: {
        const auto declared = std::find_if(scopes_.rbegin(), scopes_.rend(),
                                           [&](const auto& each) { return each.first == expression.name; });
        return declared != scopes_.rend() ? declared->second : Part::kDevice;
      }
      case Form::kSelect:
      case Form::kIndex: return look_up(operands[0], operands[1], expression.is_optional);
      case Form::kHas: return look_up(operands[0], operands[1], true);
      case Form::kBind:
      case Form::kAll:
      case Form::kExists:
      case Form::kExistsOne:
      case Form::kFilter:
      case Form::kTransform: {
        const Part first = part_of(operands[0]);
        if (expression.form != Form::kBind && first != Part::kNone) names.reset();
        scopes_.emplace_back(expression.name, first);
        for (std::size_t i = 1; i < operands.size(); ++i) require_plain(operands[i]);
        scopes_.pop_back();
        return Part::kNone;
      }
      default:
        if (expression.form == Form::kCall && expression.name == "@in") return look_up(operands[1], operands[0], true);
        for (const Expression& operand : operands) require_plain(operand);
        return Part::kNone;
    }
  }

  std::vector<std::pair<std::string_view, Part>> scopes_;
};

}  // namespace

std::optional<std::vector<std::string>> find_names_read(const Expression& root) {
  NameFinder finder;
  finder.require_plain(root);
  return std::move(finder.names);
}

}  // namespace stowage::cel
