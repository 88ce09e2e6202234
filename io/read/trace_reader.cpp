#include "io/read/trace_reader.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "io/read/parse_all_of.h"
#include "io/read/table_text.h"
#include "io/read/traces/clock_check.h"
#include "io/read/traces/formats.h"

namespace stowage::io {
namespace {

using simulate::Trace;

constexpr std::string_view kCsvSeparators = ",;\t";
constexpr std::string_view kSacctSeparators = "|,;\t";
constexpr std::string_view kArrivalAnnotation = "stowage.io/arrival";
constexpr std::string_view kDurationAnnotation = "stowage.io/duration";

/// A spreadsheet that loses the format of a date writes its days since 1900.
bool arrive_on_serial_days(const Trace& trace, TableText table) {
  constexpr Time kYear1990 = 32'874;
  constexpr Time kYear2050 = 54'789;
  const auto is_in_range = [](const Trace::Row& row) {
    return row.timing.arrival >= kYear1990 && row.timing.arrival <= kYear2050;
  };
  return !trace.rows.empty() && std::ranges::all_of(trace.rows, is_in_range) && table.next_row() &&
         parse_all_of<double>(table.text(table.column({"arrival", "submit"})));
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
    const Time moment = table->moment(time);
    // 0 is before the start by either clock.
    if (const auto clash = moment == 0 ? std::nullopt : clock.note(moment, describe)) table->fail(time, *clash);
    events.push_back({moment, static_cast<simulate::NodeEvent::Kind>(kind - kEventNames.begin()),
                      std::string(table->text(node)), table->place()});
  }
  return events;
}

}  // namespace stowage::io
