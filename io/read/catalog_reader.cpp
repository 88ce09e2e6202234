#include "io/read/catalog_reader.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <tuple>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include "io/read/decode_rules.h"
#include "io/read/sheet_numbers.h"
#include "io/read/table_text.h"
#include "model/gpus.h"

namespace stowage::io {
namespace {

using whatif::InstanceType;

struct CatalogColumn {
  // clang-format off
  enum : std::uint8_t {
    kType, kPrice, kSpotPrice, kRegion, kZone,  // A price list has only these.
    kCores, kMemoryGib, kAccelerator, kAccelerators, kArch, kMaxPods, kResources, kReserved, kLabels, kTaints,
  };
  // clang-format on

  /// Headings are compared by their letters and digits.
  bool has_heading(std::string_view heading) const {
    const auto letters = [](std::string_view text) {
      std::string kept = absl::AsciiStrToLower(std::string(text));
      std::erase_if(kept, [](unsigned char c) { return !absl::ascii_isalnum(c); });
      return kept;
    };
    const std::string known = fmt::format(" {} {} ", letters(name), aliases);
    const auto has = [&](const std::string& word, char end) {
      return !word.empty() && known.find(' ' + word + end) != std::string::npos;
    };
    return has(letters(heading), ' ') || has(letters(heading.substr(0, heading.find_first_of("(["))), '(');
  }

  std::string_view name;
  /// Separated by spaces. One that ends in "(" takes any remark in brackets, as in "Price (EUR/h)".
  std::string_view aliases;
  bool is_required = false;
};

constexpr auto kCatalogColumns = std::to_array<CatalogColumn>({
    {"InstanceType", "type instance machinetype vmsize", true},
    {"Price", "price( cost cost( ondemandprice priceperhour hourlyprice", true},
    {"SpotPrice", "spotprice("},
    {"Region"},
    {"AvailabilityZone", "zone"},
    {"vCPUs", "vcpu cpu cpus", true},
    {"MemoryGiB", "memory", true},
    {"AcceleratorName"},
    {"AcceleratorCount", "gpu gpus"},
    {"Arch", "architecture"},
    {"MaxPods", "pods"},
    {"Resources"},
    {"Reserved"},
    {"Labels"},
    {"Taints"},
});

/// A table whose columns are named by their places in `kCatalogColumns`.
class CatalogSheet {
 public:
  CatalogSheet(const Source& source, std::span<const CatalogColumn> columns) : table_(find_header(source)) {
    const std::vector<std::string>& header = table_.header();
    for (std::size_t position = 0; position < header.size(); ++position) {
      const auto column =
          std::ranges::find_if(columns, [&](const auto& of) { return of.has_heading(header[position]); });
      if (column == columns.end()) {
        if (!header[position].empty()) unknown_headings_.emplace_back(table_.cells()[position]);
      } else if (const auto earlier = std::exchange(positions_.at(column - columns.begin()), position)) {
        table_.fail(fmt::format("columns {} and {} both mean {}", *earlier + 1, position + 1, column->name));
      }
    }
    for (std::size_t column = 0; column < columns.size(); ++column) {
      if (columns[column].is_required && !positions_.at(column))
        table_.fail(fmt::format("the header has no column {}", columns[column].name));
    }
    for (TableText ahead = table_; ahead.next_row();) {
      for (const auto position : std::span(positions_).subspan(CatalogColumn::kPrice))
        numbers_.note(ahead.text(position));
    }
  }

  /// Skips comments, and the headers of files that have been joined.
  bool next_row() {
    while (table_.next_row()) {
      if (!table_.cells().front().starts_with('#') && !kCatalogColumns.front().has_heading(text(CatalogColumn::kType)))
        return true;
    }
    return false;
  }

  std::size_t line() const { return table_.line(); }
  const std::vector<std::string>& unknown_headings() const { return unknown_headings_; }
  std::string text(std::size_t column) const { return std::string(table_.text(positions_.at(column))); }
  std::optional<double> number(std::size_t column, std::string_view unit = {}) const {
    return numbers_.read(table_, positions_.at(column), unit);
  }
  [[noreturn]] void fail(std::size_t column, std::string_view problem) const {
    table_.fail(positions_.at(column).value(), problem);
  }

  template <class Parser>
  auto parse(std::size_t column, Parser parser) const {
    try {
      return parser(text(column));
    } catch (const InputError& error) {
      table_.fail(fmt::format("{}: {}", kCatalogColumns.at(column).name, error.what()));
    }
  }

 private:
  static TableText find_header(const Source& source) {
    if (source.text.find('\0') != std::string::npos)
      throw InputError(source.name + ": is not text in UTF-8; save it as \"CSV UTF-8\"");
    const auto is_of_types = [](std::string_view heading) { return kCatalogColumns.front().has_heading(heading); };
    std::optional<TableText> table = TableText::with_header(source, ",;\t", is_of_types);
    if (!table) throw InputError(source.name + ": needs a header with the columns InstanceType and Price");
    return *std::move(table);
  }

  TableText table_;
  std::array<std::optional<std::size_t>, kCatalogColumns.size()> positions_;
  std::vector<std::string> unknown_headings_;
  SheetNumbers numbers_;
};

/// Of KEY=VALUE items, which commas, semicolons or spaces separate.
std::vector<std::pair<std::string, std::string>> pairs_in(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> pairs;
  const std::vector<std::string> items = absl::StrSplit(std::string(text), absl::ByAnyChar(",; \n"), absl::SkipEmpty());
  for (const std::string& item : items) {
    const std::size_t equals = std::min(item.find('='), item.size());
    if (equals == 0) throw InputError(in_quotes(item) + " has no key");
    pairs.emplace_back(item.substr(0, equals), item.substr(std::min(equals + 1, item.size())));
  }
  return pairs;
}

Labels parse_labels(std::string_view text) { return Labels::from(pairs_in(text)); }

/// As `kubectl taint` takes them.
std::vector<Taint> parse_taints(std::string_view text) {
  constexpr std::array<std::string_view, 3> kEffects = {":NoSchedule", ":PreferNoSchedule", ":NoExecute"};
  std::vector<Taint> taints;
  for (auto& [key, value] : pairs_in(text)) {
    std::string& last = value.empty() ? key : value;
    const auto* const effect =
        std::ranges::find_if(kEffects, [&](std::string_view each) { return last.ends_with(each); });
    if (effect == kEffects.end()) throw InputError(in_quotes(text) + " is not like dedicated=gpu:NoSchedule");
    last.resize(last.size() - effect->size());
    taints.push_back({key, value, static_cast<TaintEffect>(effect - kEffects.begin())});
  }
  return taints;
}

std::string resource_of_accelerator(std::string_view name) {
  constexpr std::array<std::array<std::string_view, 2>, 6> kMakers = {{{"tpu", "google.com/tpu"},
                                                                       {"mi", "amd.com/gpu"},
                                                                       {"radeon", "amd.com/gpu"},
                                                                       {"inferentia", "aws.amazon.com/neuron"},
                                                                       {"trainium", "aws.amazon.com/neuron"},
                                                                       {"gaudi", "habana.ai/gaudi"}}};
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  for (const auto& [prefix, resource] : kMakers) {
    if (lower.starts_with(prefix)) return std::string(resource);
  }
  return std::string(kNvidiaGpu);
}

InstanceType read_price_row(const CatalogSheet& row) {
  InstanceType type{row.text(CatalogColumn::kType), row.text(CatalogColumn::kRegion), row.text(CatalogColumn::kZone),
                    row.number(CatalogColumn::kPrice), row.number(CatalogColumn::kSpotPrice)};
  if (fault_in_name(type.name)) row.fail(CatalogColumn::kType, "is too long, or has a slash or a control character");
  return type;
}

void read_capacity(const CatalogSheet& row, InstanceType& type) {
  const auto set = [&](std::string_view resource, std::size_t column, double scale, std::string_view unit = {}) {
    const std::optional<double> amount = row.number(column, unit);
    if (kCatalogColumns.at(column).is_required && amount.value_or(0) == 0) row.fail(column, "must be above 0");
    if (amount.value_or(0) > 1e6) row.fail(column, "is past the limit of 1,000,000");
    if (amount) type.capacity[std::string(resource)] = std::llround(std::floor(*amount * scale + 1e-6));
  };
  set(kCpu, CatalogColumn::kCores, 1000);
  set(kMemory, CatalogColumn::kMemoryGib, 1 << 30, row.text(CatalogColumn::kMemoryGib).ends_with('i') ? "Gi" : "GiB");
  set(kPods, CatalogColumn::kMaxPods, 1);
  set(resource_of_accelerator(row.text(CatalogColumn::kAccelerator)), CatalogColumn::kAccelerators, 1);
  const auto amounts = [](std::string_view text) { return parse_amounts(text); };
  for (const auto& [name, amount] : row.parse(CatalogColumn::kResources, amounts)) type.capacity[name] = amount;
  type.reserved = row.parse(CatalogColumn::kReserved, amounts);
  type.labels = row.parse(CatalogColumn::kLabels, parse_labels);
  type.taints = row.parse(CatalogColumn::kTaints, parse_taints);
  const std::string arch = absl::AsciiStrToLower(row.text(CatalogColumn::kArch));
  if (!arch.empty()) {
    type.labels.set(kArchLabel, arch.starts_with("x86_64") ? "amd64" : arch == "aarch64" ? "arm64" : arch);
  }
}

/// `finish` says whether to keep a row. One that only repeats another is dropped.
template <class Finish>
std::vector<InstanceType> read_types(CatalogSheet& sheet, const Source& source, Finish finish) {
  std::vector<InstanceType> types;
  std::map<std::tuple<std::string, std::string, std::string, Labels>, std::pair<std::size_t, std::size_t>> earlier;
  while (sheet.next_row()) {
    // SkyPilot lists the accelerators that can be attached to a machine in rows without a type.
    InstanceType type = sheet.text(CatalogColumn::kType).empty() ? InstanceType() : read_price_row(sheet);
    if (!finish(type)) continue;
    const auto [known, is_new] =
        earlier.try_emplace({type.name, type.region, type.zone, type.labels}, types.size(), sheet.line());
    const auto terms = [](const InstanceType& of) {
      return std::tie(of.price, of.spot_price, of.capacity, of.reserved, of.taints);
    };
    if (is_new) {
      types.push_back(std::move(type));
    } else if (terms(type) != terms(types[known->second.first])) {
      sheet.fail(CatalogColumn::kType, fmt::format("is also on line {}, with other figures", known->second.second));
    }
  }
  if (types.empty()) throw InputError(source.name + ": has no row with an instance type and a price");
  return types;
}

}  // namespace

Amounts parse_amounts(std::string_view text, Amounts* permille) {
  Amounts amounts;
  for (const auto& [name, value] : pairs_in(text)) {
    if (name != kCpu && name != kMemory && name != kPods && name != kEphemeralStorage && !is_scalar_resource(name))
      throw InputError(in_quotes(name) + " is not a resource, such as cpu, memory, pods or nvidia.com/gpu");
    const bool is_percentage = permille != nullptr && value.ends_with('%');
    const auto quantity = parse_quantity(value.substr(0, value.size() - (is_percentage ? 1 : 0)));
    if (!quantity || *quantity < 0 || (is_percentage && *quantity > 100'000))
      throw InputError(
          fmt::format("{} of {} is not an amount, such as 500m or 1Gi", in_quotes(value), printable(name)));
    if (is_percentage) {
      (*permille)[name] = (to_thousandths(*quantity) + 99) / 100;
    } else {
      amounts[name] = name == kCpu ? to_thousandths(*quantity) : round_up_to_units(*quantity);
    }
  }
  return amounts;
}

std::vector<InstanceType> read_prices(const Source& source) {
  CatalogSheet sheet(source, std::span(kCatalogColumns).first(CatalogColumn::kCores));
  return read_types(sheet, source, [](const InstanceType& type) { return type.price || type.spot_price; });
}

std::vector<InstanceType> read_catalog(const Source& source, Warnings& warnings) {
  CatalogSheet sheet(source, kCatalogColumns);
  for (const std::string& heading : sheet.unknown_headings()) {
    if (heading != "GpuInfo") warnings.inform("these columns of the catalog are not read", printable(heading));
  }
  return read_types(sheet, source, [&](InstanceType& type) {
    if (!type.price && !type.spot_price) {
      warnings.inform("these rows of the catalog are left out, since they lack a type or a price",
                      fmt::format("{}{}line {}", printable(type.name), type.name.empty() ? "" : " on ", sheet.line()));
      return false;
    }
    read_capacity(sheet, type);
    return true;
  });
}

}  // namespace stowage::io
