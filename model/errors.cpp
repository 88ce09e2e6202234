#include "model/errors.h"

#include <algorithm>

namespace stowage {

void Warnings::add(std::string_view message, std::string subject) {
  auto warning = std::ranges::find(list_, message, &Warning::message);
  if (warning == list_.end()) warning = list_.insert(warning, {std::string(message), {}});
  if (!subject.empty()) warning->subjects.push_back(std::move(subject));
}

}  // namespace stowage
