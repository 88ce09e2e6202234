#include "io/read/trace_reader.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <span>

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/read/table_text.h"
#include "model/gpus.h"
#include "model/quantity.h"

namespace stowage::io {
namespace {

using simulate::JobShape;
using simulate::kMostPodsInAJob;
using simulate::Timing;
using simulate::Trace;

constexpr std::string_view kCsvSeparators = ",;\t";
constexpr std::string_view kSacctSeparators = "|,;\t";
constexpr std::string_view kArrivalAnnotation = "stowage.io/arrival";
constexpr std::string_view kDurationAnnotation = "stowage.io/duration";
constexpr std::size_t kSwfFields = 18;

/// Tells when dates are mixed with durations since the start. A date may be written as its seconds since 1970, so only
/// the values count.
class ClockCheck {
 public:
  /// Returns how the time clashes with an earlier one, or nothing. `describe` names it, for a later message.
  std::optional<std::string> note(Time time, absl::FunctionRef<std::string()> describe) {
    const bool is_date = time >= 2 * kDecade;
    if (!is_date && time >= kDecade) return std::nullopt;
    if (!first_) first_.emplace(time, describe());
    if (is_date == (first_->first >= kDecade)) return std::nullopt;
    return fmt::format("is {} years {} {}; write all times as dates, or all as durations since the start",
                       (std::abs(time - first_->first) + kYear / 2) / kYear, is_date ? "after" : "before",
                       first_->second);
  }

 private:
  static constexpr Time kYear = 31'557'600;
  static constexpr Time kDecade = 10 * kYear;

  std::optional<std::pair<Time, std::string>> first_;
};

/// Numbers the shapes, users and queues, and counts the rows that are skipped.
class TraceBuilder {
 public:
  TraceBuilder(const TableText& table, Warnings& warnings) : table_(table), warnings_(warnings) {}

  /// Rows with the same cells in `shape_columns` have the same shape.
  void add(std::string name, Timing timing, std::string_view user, std::string_view queue,
           std::span<const std::size_t> shape_columns, absl::FunctionRef<JobShape()> read_shape) {
    if (trace.rows.size() == kMostPendingPods) table_.fail("is past the limit of 50,000,000 jobs");
    const auto describe = [&] { return fmt::format("that of line {}", table_.line()); };
    if (const auto clash = clock_.note(timing.arrival, describe)) table_.fail("the arrival " + *clash);
    key_.clear();
    for (const std::size_t column : shape_columns) (key_ += table_.cells()[column]) += '\0';
    const auto [shape, is_new] = shapes_.try_emplace(key_, trace.shapes.size());
    if (is_new) trace.shapes.push_back(read_shape());
    trace.rows.push_back({std::move(name), timing, shape->second, number_of(user, users_, trace.users),
                          number_of(queue, queues_, trace.queues)});
  }

  void skip(std::string_view why) {
    ++trace.skipped_rows;
    warnings_.inform(fmt::format("these rows of the trace are skipped, since {}", why), table_.place());
  }

  Trace trace;

 private:
  using Numbers = absl::flat_hash_map<std::string, std::uint32_t>;

  std::uint32_t number_of(std::string_view name, Numbers& numbers, std::vector<std::string>& names) {
    const auto [entry, is_new] = numbers.try_emplace(key_ = name, names.size());
    if (is_new) names.push_back(key_);
    return entry->second;
  }

  const TableText& table_;
  Warnings& warnings_;
  ClockCheck clock_;
  Numbers shapes_;
  Numbers users_;
  Numbers queues_;
  std::string key_;
};

std::optional<double> as_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

bool is_swf(const Source& source) {
  constexpr std::size_t kMostBytes = 4096;
  const Source start{.text = source.text.substr(0, kMostBytes)};
  TableText table(start, TableText::kWhiteSpace);
  const auto is_number = [](std::string_view cell) { return as_number(cell).has_value(); };
  return table.next_row() && (table.cells().front().starts_with(';') ||
                              (table.cells().size() > 1 && std::ranges::all_of(table.cells(), is_number)));
}

/// The number of a header line such as "; MaxProcs: 100".
std::optional<std::int64_t> swf_header_value(const std::vector<std::string_view>& words, std::string_view name) {
  const std::string line = fmt::to_string(fmt::join(words, ""));
  const std::string start = fmt::format(";{}:", name);
  if (!line.starts_with(start)) return std::nullopt;
  return parse_integer(line.substr(start.size(), line.find_first_not_of("0123456789", start.size()) - start.size()));
}

std::array<std::int64_t, kSwfFields> read_swf_row(const TableText& table) {
  if (table.cells().size() != kSwfFields)
    table.fail(fmt::format("has {} fields, and a job of the Standard Workload Format has 18", table.cells().size()));
  std::array<std::int64_t, kSwfFields> fields{};
  for (std::size_t i = 0; i < kSwfFields; ++i) {
    const std::optional<double> number = as_number(table.cells()[i]);
    if (!number || !(*number >= -1 && *number <= static_cast<double>(simulate::kMostSeconds)))
      table.fail(i, "is not a number from -1 to 100,000,000,000");
    fields.at(i) = std::llround(*number);
  }
  return fields;
}

/// On a cluster, a job has a pod for each processor. On the header's machine, it is one pod.
JobShape swf_shape(std::int64_t processors, std::int64_t kibibytes, bool has_cluster) {
  if (!has_cluster) return {{{std::string(kCpu), Thousandths{1000} * processors}}, 1};
  JobShape shape{{{std::string(kCpu), Thousandths{1000}}}, static_cast<std::uint32_t>(processors)};
  if (kibibytes > 0) shape.requests.emplace_back(kMemory, Thousandths{1024'000} * kibibytes);
  return shape;
}

Trace read_swf(const Source& source, bool has_cluster, Warnings& warnings) {
  enum : std::size_t {
    kId,
    kSubmit,
    kRun = 3,
    kGiven,
    kAsked = 7,
    kLimit,
    kKibibytes,
    kStatus,
    kUser,
    kQueue = 14,
    kAfter = 16
  };
  TableText table(source, TableText::kWhiteSpace);
  TraceBuilder builder(table, warnings);
  std::optional<std::int64_t> processors;
  std::optional<std::int64_t> nodes;
  while (table.next_row()) {
    if (table.cells().front().starts_with(';')) {
      processors = processors ? processors : swf_header_value(table.cells(), "MaxProcs");
      nodes = nodes ? nodes : swf_header_value(table.cells(), "MaxNodes");
      continue;
    }
    const auto fields = read_swf_row(table);
    const std::size_t size_field = fields[kAsked] > 0 ? kAsked : kGiven;
    const std::int64_t size = fields.at(size_field);
    if (fields[kStatus] >= 2 && fields[kStatus] <= 4) {
      builder.skip("they are parts of a job that has a row of its own");
      continue;
    }
    if (fields[kSubmit] < 0 || fields[kRun] <= 0 || size <= 0) {
      builder.skip("they have no submit time, run time or size");
      continue;
    }
    if (has_cluster && size > kMostPodsInAJob) table.fail(size_field, "is past the limit of 1,000,000 pods in a job");
    if (fields[kAfter] > 0) warnings.add("these jobs do not wait for their preceding jobs", table.place());
    const auto read_shape = [&] { return swf_shape(size, fields[kKibibytes], has_cluster); };
    const auto name_in = [&](std::size_t field) { return fields.at(field) < 0 ? "" : table.cells()[field]; };
    builder.add(std::string(table.cells()[kId]), {fields[kSubmit], fields[kRun], std::max<Time>(fields[kLimit], 0)},
                name_in(kUser), name_in(kQueue),
                std::array<std::size_t, 2>{size_field, has_cluster ? kKibibytes : size_field}, read_shape);
  }
  if (has_cluster) return std::move(builder.trace);
  const std::int64_t size = processors.value_or(nodes.value_or(0));
  if (size <= 0 || size > INT32_MAX)
    throw InputError(source.name + ": the header has no MaxProcs to give the size of the machine; name a cluster");
  builder.trace.machine = {.name = "machine", .allocatable = {.cpu = 1000 * size, .pods = size}};
  return std::move(builder.trace);
}

/// Slurm's amounts have binary suffixes, and memory without one is in mebibytes.
Thousandths read_tres_amount(const TableText& table, std::size_t column, std::string_view name, std::string text) {
  const bool has_suffix = !text.empty() && std::string_view("KMGTP").find(text.back()) != std::string_view::npos;
  const auto amount = parse_quantity(text + (has_suffix ? "i" : name == "mem" ? "Mi" : ""));
  if (!amount || *amount < 0) table.fail(column, fmt::format("has no valid amount of {}", printable(name)));
  return *amount;
}

JobShape read_tres(const TableText& table, std::size_t column, std::int64_t nodes, Warnings& warnings) {
  std::map<std::string_view, Thousandths> totals;
  Thousandths typed_gpus = 0;
  const std::vector<std::string> items = absl::StrSplit(std::string(table.text(column)), ',', absl::SkipEmpty());
  for (const std::string& item : items) {
    const std::size_t equals = item.find('=');
    if (equals == std::string::npos) table.fail(column, "is not a list such as cpu=8,mem=32G,node=2,gres/gpu=4");
    const std::string_view name = std::string_view(item).substr(0, equals);
    const Thousandths amount = read_tres_amount(table, column, name, item.substr(equals + 1));
    if (name == "cpu" || name == "mem" || name == "gres/gpu") {
      totals[name == "cpu" ? kCpu : name == "mem" ? kMemory : kNvidiaGpu] = amount;
    } else if (name == "node") {
      nodes = nodes > 0 ? nodes : std::min<std::int64_t>(round_up_to_units(amount), kMostPodsInAJob);
    } else if (name.starts_with("gres/gpu:")) {
      typed_gpus += amount;
      warnings.add("these jobs may get any model of GPU, although they name one", table.place());
    } else if (name != "billing" && name != "energy") {
      warnings.add(fmt::format("these jobs' requests for {} are ignored", printable(name)), table.place());
    }
  }
  if (typed_gpus > 0) totals.try_emplace(kNvidiaGpu, typed_gpus);
  JobShape shape{.pods = static_cast<std::uint32_t>(std::max<std::int64_t>(nodes, 1))};
  for (const auto& [resource, total] : totals) {
    const Thousandths step = resource == kCpu ? 1 : 1000;
    shape.requests.emplace_back(resource, (total + shape.pods * step - 1) / (shape.pods * step) * step);
  }
  return shape;
}

/// The column Submit alone does not say that the table is meant to be sacct's.
void require_columns_of_sacct(const TableText& table) {
  std::vector<std::string_view> missing;
  if (!table.find_column({"jobidraw", "jobid"})) missing.emplace_back("JobIDRaw");
  if (!table.find_column({"elapsedraw", "elapsed"})) missing.emplace_back("ElapsedRaw");
  if (!table.find_column({"reqtres", "alloctres"})) missing.emplace_back("ReqTRES");
  if (missing.empty()) return;
  table.fail(
      fmt::format("the header lacks the columns arrival and duration, which a CSV trace needs; if this is the output "
                  "of sacct, add {} to its -o",
                  fmt::join(missing, ",")));
}

Trace read_sacct(TableText table, Warnings& warnings) {
  require_columns_of_sacct(table);
  const std::size_t id = table.column({"jobidraw", "jobid"});
  const std::size_t submit = table.column({"submit"});
  const std::size_t elapsed = table.column({"elapsedraw", "elapsed"});
  const std::size_t tres = table.column({"reqtres", "alloctres"});
  const auto limit = table.find_column({"timelimitraw", "timelimit"});
  const auto nodes = table.find_column({"nnodes"});
  const auto start = table.find_column({"start"});
  const auto state = table.find_column({"state"});
  const auto user = table.find_column({"user"});
  const auto partition = table.find_column({"partition"});
  const Time limit_unit = limit && table.header()[*limit] == "timelimitraw" ? 60 : 1;
  const auto is_given = [&](std::optional<std::size_t> column) {
    constexpr std::array<std::string_view, 6> kNotGiven = {"",          "Unknown",         "None",
                                                           "UNLIMITED", "Partition_Limit", "INVALID"};
    return std::ranges::count(kNotGiven, table.text(column)) == 0;
  };
  constexpr std::array<std::string_view, 3> kUnfinished = {"PENDING", "RUNNING", "SUSPENDED"};

  TraceBuilder builder(table, warnings);
  while (table.next_row()) {
    if (table.text(id) == "JobIDRaw" || table.text(id) == "JobID") continue;  // Several outputs have been joined.
    if (table.text(id).find('.') != std::string_view::npos) {
      builder.skip("they are steps of jobs");
    } else if (std::ranges::count(kUnfinished, table.text(state)) > 0) {
      builder.skip("their jobs had not ended");
    } else if (!is_given(submit) || (start && !is_given(start)) || table.duration(elapsed) == 0) {
      builder.skip("their jobs never ran");
    } else {
      const Time estimate = is_given(limit) ? std::min(table.duration(*limit) * limit_unit, simulate::kMostSeconds) : 0;
      const auto read_shape = [&] {
        // From 1,024 on, sacct may write a count as 1K or 1.50K.
        const bool is_counted = is_given(nodes) && !table.text(nodes).ends_with('K');
        return read_tres(table, tres, is_counted ? table.integer(*nodes, 0, kMostPodsInAJob) : 0, warnings);
      };
      builder.add(std::string(table.text(id)), {table.moment(submit), table.duration(elapsed), estimate},
                  table.text(user), table.text(partition), std::array{tres, nodes.value_or(tres)}, read_shape);
    }
  }
  return std::move(builder.trace);
}

Labels read_node_selector(const TableText& table, std::size_t column) {
  Labels selector;
  const std::vector<std::string> pairs =
      absl::StrSplit(std::string(table.text(column)), absl::ByAnyChar(",; "), absl::SkipEmpty());
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string::npos || equals == 0 || pair[equals - 1] == '!' || equals != pair.rfind('='))
      table.fail(column, "is not a list of KEY=VALUE");
    selector.set(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return selector;
}

/// Empty if the column is not one of a resource.
std::string_view resource_in_column(std::string_view name) {
  if (name == "gpu") return kNvidiaGpu;
  return name == kCpu || name == kMemory || name == kEphemeralStorage || is_extended_resource(name) ? name : "";
}

JobShape read_csv_shape(const TableText& table, std::span<const std::size_t> columns) {
  JobShape shape;
  for (const std::size_t column : columns) {
    const std::string& name = table.header()[column];
    if (table.text(column).empty()) continue;
    if (name == "pods") {
      shape.pods = static_cast<std::uint32_t>(table.integer(column, 1, kMostPodsInAJob));
    } else if (name == "priority") {
      shape.priority = static_cast<std::int32_t>(table.integer(column, INT32_MIN, INT32_MAX));
    } else if (name == "node_selector") {
      shape.node_selector = read_node_selector(table, column);
    } else if (name == "topology") {
      shape.topology_key = table.text(column);
    } else {
      const std::string_view resource = resource_in_column(name);
      const std::optional<Thousandths> amount = parse_quantity(table.text(column));
      if (!amount || *amount < 0) table.fail(column, "is not a quantity, such as 2, 500m or 16Gi");
      if (is_extended_resource(resource) && *amount % 1000 != 0) table.fail(column, "is not a whole number");
      if (*amount > 0) shape.requests.emplace_back(resource, *amount);
    }
  }
  return shape;
}

Trace read_csv(TableText table, Warnings& warnings) {
  const std::size_t arrival = table.column({"arrival"});
  const std::size_t duration = table.column({"duration"});
  const auto job = table.find_column({"job"});
  const auto estimate = table.find_column({"estimate"});
  const auto user = table.find_column({"user"});
  const auto queue = table.find_column({"queue"});
  if (table.find_column({"gpu"}) && table.find_column({kNvidiaGpu}))
    table.fail("the header has both gpu and nvidia.com/gpu");
  std::vector<std::size_t> of_shape;
  for (std::size_t column = 0; column < table.header().size(); ++column) {
    const std::string& name = table.header()[column];
    if (name == "pods" || name == "priority" || name == "node_selector" || name == "topology" ||
        !resource_in_column(name).empty()) {
      of_shape.push_back(table.column({name}));
    } else if (!name.empty() && std::ranges::count(std::to_array<std::optional<std::size_t>>(
                                                       {arrival, duration, job, estimate, user, queue}),
                                                   column) == 0) {
      warnings.add("these columns of the trace are not known, and are ignored", name);
    }
  }

  TraceBuilder builder(table, warnings);
  while (table.next_row()) {
    if (table.cells().front().starts_with('#') && table.text(duration).empty()) continue;
    builder.add(
        table.text(job).empty() ? std::to_string(builder.trace.rows.size() + 1) : std::string(table.text(job)),
        {table.moment(arrival), table.duration(duration), table.text(estimate).empty() ? 0 : table.duration(*estimate)},
        table.text(user), table.text(queue), of_shape, [&] { return read_csv_shape(table, of_shape); });
  }
  return std::move(builder.trace);
}

/// A spreadsheet that loses the format of a date writes its days since 1900.
bool arrive_on_serial_days(const Trace& trace, TableText table) {
  constexpr Time kYear1990 = 32'874;
  constexpr Time kYear2050 = 54'789;
  const auto is_in_range = [](const Trace::Row& row) {
    return row.timing.arrival >= kYear1990 && row.timing.arrival <= kYear2050;
  };
  return !trace.rows.empty() && std::ranges::all_of(trace.rows, is_in_range) && table.next_row() &&
         as_number(table.text(table.column({"arrival", "submit"})));
}

bool is_named_as_table(const Source& source) {
  const std::string name = absl::AsciiStrToLower(source.name);
  return std::ranges::any_of(std::array{".csv", ".tsv", ".swf", ".csv.gz", ".tsv.gz", ".swf.gz"},
                             [&](const char* ending) { return name.ends_with(ending); });
}

/// Whether its first line is a list of plain words, as no YAML, JSON or stream file's is.
bool starts_with_header(const Source& source) {
  const std::string_view text = without_byte_order_mark(source.text);
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view(" _./-\",;|\t").find(c) != std::string_view::npos;
  };
  return line.find_first_of(",;|") != std::string_view::npos && std::ranges::all_of(line, is_plain) &&
         !line.starts_with('-');
}

}  // namespace

bool is_table_of_jobs(const Source& source) {
  return is_named_as_table(source) || is_swf(source) || starts_with_header(source) ||
         TableText::with_header(source, kSacctSeparators, "submit") || TableText::with_header(source, " ", "submit") ||
         TableText::with_header(source, kCsvSeparators, "arrival") ||
         TableText::with_header(source, kCsvSeparators, "duration");
}

Trace read_table_of_jobs(const Source& source, bool has_cluster, Warnings& warnings) {
  auto csv = TableText::with_header(source, kCsvSeparators, "arrival");
  if (!csv) csv = TableText::with_header(source, kCsvSeparators, "duration");
  const auto sacct = csv ? std::nullopt : TableText::with_header(source, kSacctSeparators, "submit");
  if (!sacct && !csv && is_swf(source)) return read_swf(source, has_cluster, warnings);
  if (!sacct && !csv) {
    throw InputError(source.name +
                     ": is no trace; a CSV file in UTF-8 needs a header with arrival and duration, and sacct needs -P");
  }
  if (!has_cluster) throw InputError(source.name + ": the trace does not describe its machine; name a cluster too");
  Trace trace = sacct ? read_sacct(*sacct, warnings) : read_csv(*csv, warnings);
  if (arrive_on_serial_days(trace, sacct ? *sacct : *csv))
    warnings.add("the arrivals of this trace are taken as seconds, but look like a spreadsheet's numbers of days",
                 source.name);
  return trace;
}

bool is_timed(Field object) {
  const Field annotations = object["metadata"]["annotations"];
  return annotations[kArrivalAnnotation] || annotations[kDurationAnnotation];
}

void note_timed_object(const Change& change, Field object, Trace& trace) {
  const auto* workload = std::get_if<Workload>(&change);
  const Pod* pod = workload != nullptr ? &workload->pod : std::get_if<Pod>(&change);
  if (pod == nullptr || !is_timed(object)) return;
  const Field annotations = object["metadata"]["annotations"];
  const Field arrival = annotations[kArrivalAnnotation];
  const Field duration = annotations[kDurationAnnotation];
  if (workload != nullptr && workload->kind == Workload::Kind::kDaemonSet) duration.fail("a DaemonSet cannot be a job");
  const std::optional<Time> seconds = parse_duration(duration.required_text());
  if (!seconds) duration.fail(fmt::format("{} {}", in_quotes(duration.text()), kNoDuration));
  const std::optional<Time> moment = !arrival && pod->created ? pod->created : parse_moment(arrival.required_text());
  if (!moment || *moment < 0 || *moment > simulate::kMostSeconds)
    arrival.fail(fmt::format("{} {}", in_quotes(arrival.text()), kNoMoment));
  trace.objects[{workload != nullptr ? std::string(name_of(workload->kind)) : "Pod", pod->ns, pod->name}] = {*moment,
                                                                                                             *seconds};
}

void require_one_clock(const Trace& trace, const std::string& source) {
  ClockCheck clock;
  for (const auto& [name, timing] : trace.objects) {
    const std::string title =
        printable(fmt::format("{} {}/{}", std::get<0>(name), std::get<1>(name), std::get<2>(name)));
    if (const auto clash = clock.note(timing.arrival, [&] { return "that of " + title; }))
      throw InputError(
          fmt::format("{}: {}: its {} or creationTimestamp {}", source, title, kArrivalAnnotation, *clash));
  }
}

std::vector<simulate::NodeEvent> read_node_events(const Source& source, const Trace& trace) {
  std::optional<TableText> table = TableText::with_header(source, kCsvSeparators, "event");
  if (!table) throw InputError(source.name + ": needs a header with the columns time, node and event");
  const std::size_t time = table->column({"time"});
  const std::size_t node = table->column({"node"});
  const std::size_t event = table->column({"event"});
  constexpr std::array<std::string_view, 3> kEventNames = {"join", "fail", "return"};
  ClockCheck clock;
  const auto of_trace = [] { return std::string("the trace's arrivals"); };
  if (!trace.rows.empty()) clock.note(trace.rows.front().timing.arrival, of_trace);
  if (!trace.objects.empty()) clock.note(trace.objects.begin()->second.arrival, of_trace);
  std::vector<simulate::NodeEvent> events;
  while (table->next_row()) {
    const auto* kind = std::ranges::find(kEventNames, absl::AsciiStrToLower(std::string(table->text(event))));
    if (kind == kEventNames.end()) table->fail(event, "is not join, fail or return");
    const auto describe = [&] { return fmt::format("that of line {}", table->line()); };
    if (const auto clash = clock.note(table->moment(time), describe)) table->fail(time, *clash);
    events.push_back({table->moment(time), static_cast<simulate::NodeEvent::Kind>(kind - kEventNames.begin()),
                      std::string(table->text(node)), table->place()});
  }
  return events;
}

}  // namespace stowage::io
