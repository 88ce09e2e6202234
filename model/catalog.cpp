#include "model/catalog.h"

namespace stowage {

const std::string& key_of(const Record& record) {
  return std::visit([](const auto& each) -> const std::string& { return each.key; }, record);
}

// Out of line, since they are slow to compile.
Catalog::Catalog() = default;
Catalog::Catalog(const Catalog& other) = default;
Catalog::Catalog(Catalog&& other) noexcept = default;
Catalog& Catalog::operator=(const Catalog& other) = default;
Catalog& Catalog::operator=(Catalog&& other) noexcept = default;
Catalog::~Catalog() = default;

void Catalog::put(Record record) {
  Record& stored = tables_.at(record.index())[key_of(record)];
  stored = std::move(record);
}

void Catalog::erase(std::size_t kind, const std::string& key) { tables_.at(kind).erase(key); }

const Record* Catalog::find(std::size_t kind, const std::string& key) const {
  const auto found = tables_.at(kind).find(key);
  return found == tables_.at(kind).end() ? nullptr : &found->second;
}

std::vector<Record> Catalog::take_all() && {
  std::vector<Record> records;
  for (auto& table : tables_) {
    for (auto& [key, record] : table) records.push_back(std::move(record));
  }
  return records;
}

}  // namespace stowage
