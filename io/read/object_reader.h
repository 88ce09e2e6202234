#pragma once

#include <functional>

#include "io/read/operators/custom_object.h"
#include "io/read/source.h"
#include "model/errors.h"
#include "model/kinds.h"

namespace stowage::io {

/// Finds the Kubernetes objects in the documents of one source, and decodes those that bear on scheduling.
class ObjectReader {
 public:
  /// Gets each object with the field that it was read from, which it may fail.
  using Sink = std::function<void(Change&&, Field)>;

  enum class Setting {
    kFile,
    kFolder,    ///< Files that are not Kubernetes objects are skipped.
    kGathered,  ///< A support bundle or a must-gather: a folder that its user did not write, and cannot mend.
    kStream,    ///< Every object needs a name, and a KubeSchedulerConfiguration counts.
  };

  /// How far a reader has come.
  struct Tally {
    std::uint64_t positions = 0;
    std::size_t objects = 0;
    bool has_list = false;
    bool has_kindless = false;  ///< Whether something in a folder was skipped for lack of a kind.
  };

  /// `source` is for messages.
  ObjectReader(std::string source, Setting setting, Warnings& warnings, Sink sink)
      : source_(std::move(source)), setting_(setting), warnings_(warnings), sink_(std::move(sink)) {}

  /// An object, or a list of them. Throws InputError.
  void read(Field object, ListType implied);

  /// One object, whose kind is given. Throws FieldError.
  void decode(Field object, std::string_view api_version, std::string_view kind);

  bool found_nothing() const { return objects_ == 0 && !has_list_; }

  Tally tally() const { return {position, objects_, has_list_, has_kindless_}; }
  /// Goes on as if it had read what another reader has.
  void pass_over(const Tally& other);
  /// Whether a warning has called an object that has no name by its number.
  bool has_warned_by_number() const { return has_warned_by_number_; }

  /// That of the next pod or workload.
  std::uint64_t position = 0;
  /// Gets the WorkloadKinds, and the objects that they may describe. If it is empty, those are skipped.
  std::function<void(CustomObject)> custom_sink;

 private:
  std::string_view kind_of_unlabelled(Field object, ListType implied) const;
  bool is_in_folder() const { return setting_ == Setting::kFolder || setting_ == Setting::kGathered; }
  Change decode_object(Field object, ModelType type);
  void warn_of_idle_input(const Change& change, Field object, std::string_view kind);
  void warn_of_other_software(const ObjectKind& kind, Field object);
  void keep(Field object, std::string_view api_version, std::string_view kind);
  void skip(Field object, std::string_view api_version, std::string_view kind);
  std::string subject_of_warning(Field object, std::string_view kind);

  std::string source_;
  Setting setting_;
  Warnings& warnings_;
  Sink sink_;
  bool has_list_ = false;
  bool has_kindless_ = false;
  bool has_warned_by_number_ = false;
  std::size_t objects_ = 0;
};

}  // namespace stowage::io
