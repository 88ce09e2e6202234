// A large source is cut into pieces. Threads first parse and decode each piece as if it were the first, and change
// nothing else. If all of them parse, their objects are then delivered in order. A piece is read a second time, in its
// turn, where that needs its fields or the count of the objects before it: to word an error, for one.
#include "io/read/source_reader.h"

#include <algorithm>
#include <atomic>

#include "io/read/dumps.h"
#include "io/read/json_parser.h"
#include "io/read/json_splitter.h"
#include "io/read/yaml_parser.h"
#include "io/read/yaml_splitter.h"
#include "kernels/cpu/runtime.h"

namespace stowage::io {
namespace {

/// Less is not worth starting a thread for.
constexpr std::size_t kLeastBytesPerThread = 512 << 10;
/// When pieces are read again, each thread parses this many between two turns of the calling thread.
constexpr std::size_t kPiecesPerTurn = 4;

[[noreturn]] void refuse(const Conflict& conflict, Field object) {
  object["metadata"][conflict.field].fail(conflict.problem);
}

/// All that was decoded from a piece but its ObjectLists.
struct DecodedPiece {
  bool is_usable = false;
  ObjectReader::Tally tally;
  Warnings warnings;
  std::vector<Change> declared;
  std::vector<std::uint64_t> generated_names;  ///< The positions of the pods and workloads whose names end in them.

  void move_on(Pod& pod, std::uint64_t positions) const {
    if (std::ranges::binary_search(generated_names, pod.position)) {
      pod.name.resize(pod.name.size() - std::to_string(pod.position).size());
      pod.name += std::to_string(pod.position + positions);
    }
    pod.position += positions;
  }
};

class SourceReader {
 public:
  SourceReader(Source source, ObjectReader::Setting setting, const Destination& destination)
      : source_(std::move(source)),
        setting_(setting),
        destination_(destination),
        reader_(source_.name, setting, destination.warnings,
                [this](Change&& object, Field field) { deliver(std::move(object), field); }) {
    reader_.position = destination.position;
    reader_.custom_sink = [this](CustomObject object) {
      if (destination_.observe_custom) destination_.observe_custom();
      lists_->custom_objects.push_back(std::move(object));
    };
  }

  void read(int threads) {
    remove_logs(source_);
    defuse_redactions(source_);
    try {
      read_objects(threads);
      if (reader_.found_nothing()) destination_.warnings.inform("these files hold no objects", source_.name);
    } catch (const SyntaxError& error) {
      if (!skip_broken_file(error)) throw;
    }
    destination_.position = reader_.position;
    if (reader_.tally().has_kindless) {
      destination_.warnings.add("these files hold something other than Kubernetes objects, which is skipped",
                                source_.name);
    }
  }

 private:
  bool skip_broken_file(const SyntaxError& error) const {
    using enum ObjectReader::Setting;
    if (setting_ != kFolder && setting_ != kGathered) return false;
    const bool matters = may_hold_objects(source_.text);
    if (matters && setting_ != kGathered) return false;
    destination_.warnings.add(matters ? "these files are damaged, so objects that bear on placement may be missing"
                                      : "these files are skipped, since they are not valid YAML or JSON",
                              error.what());
    return true;
  }

  void read_objects(int most_threads) {
    const std::size_t threads_worth_starting = source_.text.size() / kLeastBytesPerThread;
    bool is_read = false;
    if (threads_worth_starting > 1) {
      const auto threads = static_cast<int>(std::min<std::size_t>(
          threads_worth_starting, most_threads > 0 ? most_threads : kernels::available_threads()));
      // An observer has every piece parsed twice, which only other threads make up for.
      if (threads > 1 || !destination_.observe) kernels::with_threads(threads, [&] { is_read = read_in_pieces(); });
    }
    if (!is_read) for_each_document(source_, [&](Field object, ListType implied) { reader_.read(object, implied); });
  }

  void deliver(Change&& object, Field field) {
    if (destination_.observe) destination_.observe(object, field);
    if (destination_.inspect) destination_.inspect(object, field);
    if (lists_->take(object)) return;
    if (const auto conflict = destination_.declare(std::move(object))) refuse(*conflict, field);
  }

  /// False, with nothing delivered, if the source has to be parsed whole.
  bool read_in_pieces() {
    text_ = without_byte_order_mark(source_.text);
    is_json_ = is_json(source_);
    const Pieces pieces = is_json_ ? split_json(text_) : split_yaml(text_);
    if (pieces.in_order.size() < 2) return false;
    std::vector<DecodedPiece> decoded(pieces.in_order.size());
    std::vector<ObjectLists> lists(pieces.in_order.size());
    if (!decode_all(pieces.in_order, decoded, lists)) return false;
    deliver_all(pieces.in_order, decoded, lists);
    std::string().swap(source_.text);  // Makes room for the joined lists.
    destination_.lists.append(lists);
    return true;
  }

  std::vector<std::unique_ptr<PieceParser>> make_parsers(std::size_t count) const {
    std::vector<std::unique_ptr<PieceParser>> parsers(count);
    std::ranges::generate(parsers, is_json_ ? make_json_piece_parser : make_yaml_piece_parser);
    return parsers;
  }

  bool decode_all(std::span<const Piece> pieces, std::span<DecodedPiece> decoded, std::span<ObjectLists> lists) const {
    const auto parsers = make_parsers(kernels::team_size());
    std::atomic<bool> all_parse = true;
    std::atomic<std::size_t> aliased_values = 0;
    kernels::parallel_for("stowage::decode", kernels::team_size(), pieces.size(), [&](std::size_t i, int worker) {
      if (!all_parse) return;
      try {
        const ParsedObjects& parsed = parsers[worker]->parse(pieces[i], 0);
        if ((aliased_values += parsed.aliased_values) > kMostAliasedValues) all_parse = false;
        if (all_parse && !destination_.observe) decode(parsed, decoded[i], lists[i]);
      } catch (const InputError&) {
        all_parse = false;
      }
    });
    return all_parse;
  }

  void decode(const ParsedObjects& parsed, DecodedPiece& decoded, ObjectLists& lists) const try {
    ObjectReader reader(source_.name, setting_, decoded.warnings, [&](Change&& object, Field field) {
      const auto* workload = std::get_if<Workload>(&object);
      const Pod* pod = workload != nullptr ? &workload->pod : std::get_if<Pod>(&object);
      if (pod != nullptr && !field["metadata"]["name"]) decoded.generated_names.push_back(pod->position);
      if (destination_.inspect) destination_.inspect(object, field);
      if (!lists.take(object)) decoded.declared.push_back(std::move(object));
    });
    reader.custom_sink = [&](CustomObject object) { lists.custom_objects.push_back(std::move(object)); };
    parsed.visit_each([&](Field object, ListType implied) { reader.read(object, implied); });
    lists.shrink_to_fit();
    decoded.tally = reader.tally();
    decoded.is_usable = !reader.has_warned_by_number();
  } catch (const InputError&) {
    decoded.is_usable = false;
  }

  void deliver_all(std::span<const Piece> pieces, std::span<DecodedPiece> decoded, std::span<ObjectLists> lists) {
    const auto parsers = make_parsers(kPiecesPerTurn * kernels::team_size());
    for (std::size_t next = 0; next < pieces.size();) {
      if (decoded[next].is_usable) {
        adopt(pieces[next], std::move(decoded[next]), lists[next], *parsers[0]);
        ++next;
        continue;
      }
      std::vector<std::size_t> lines;
      for (std::size_t i = next; i < pieces.size() && !decoded[i].is_usable && lines.size() < parsers.size(); ++i)
        lines.push_back(lines_before(pieces[i]));
      std::vector<const ParsedObjects*> parsed(lines.size());
      kernels::parallel_for("stowage::parse", kernels::team_size(), lines.size(),
                            [&](std::size_t i, int) { parsed[i] = &parsers[i]->parse(pieces[next + i], lines[i]); });
      for (const ParsedObjects* each : parsed) {
        lists_ = &(lists[next++] = {});
        each->visit_each([&](Field object, ListType implied) { reader_.read(object, implied); });
      }
    }
  }

  void adopt(const Piece& piece, DecodedPiece decoded, ObjectLists& lists, PieceParser& parser) {
    for (std::size_t i = 0; i < decoded.declared.size(); ++i) {
      if (const auto conflict = destination_.declare(std::move(decoded.declared[i])))
        report(*conflict, i, parser.parse(piece, lines_before(piece)));
    }
    destination_.warnings.add_all(decoded.warnings);
    for (Pod& pod : lists.pods) decoded.move_on(pod, reader_.position);
    for (Workload& workload : lists.workloads) decoded.move_on(workload.pod, reader_.position);
    for (CustomObject& object : lists.custom_objects) object.position += reader_.position;
    reader_.pass_over(decoded.tally);
  }

  /// Throws the error of the piece's object that was declared after `declared_before` others.
  void report(const Conflict& conflict, std::size_t declared_before, const ParsedObjects& parsed) const {
    ObjectLists discarded;
    ObjectReader reader(source_.name, setting_, destination_.warnings, [&](Change&& object, Field field) {
      if (!discarded.take(object) && declared_before-- == 0) refuse(conflict, field);
    });
    reader.pass_over(reader_.tally());
    parsed.visit_each([&](Field object, ListType implied) { reader.read(object, implied); });
  }

  /// Takes the pieces in order. JSON's fields have no lines.
  std::size_t lines_before(const Piece& piece) {
    if (!is_json_) lines_ += count_yaml_lines(text_.substr(counted_bytes_, piece.offset - counted_bytes_));
    counted_bytes_ = piece.offset;
    return lines_;
  }

  Source source_;
  ObjectReader::Setting setting_;
  const Destination& destination_;
  ObjectReader reader_;
  ObjectLists* lists_ = &destination_.lists;  ///< Where `reader_` puts objects.
  std::string_view text_;
  bool is_json_ = false;
  std::size_t counted_bytes_ = 0;
  std::size_t lines_ = 0;
};

}  // namespace

void read_source(Source source, ObjectReader::Setting setting, int threads, const Destination& destination) {
  SourceReader(std::move(source), setting, destination).read(threads);
}

}  // namespace stowage::io
