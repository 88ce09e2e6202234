#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/read/source_reader.h"
#include "model/change.h"
#include "model/errors.h"

namespace stowage::io {

/// The path itself, unless it is a folder. Then every .yaml, .yml and .json file (or .gz of one) in it at any depth, in
/// order of path. Throws InputError.
std::vector<std::filesystem::path> files_in(const std::string& path);

struct OperatorOptions {
  bool runs_cron_jobs = false;
  /// If it is set, the WorkloadKinds and runtimes in it apply, and the input's own custom objects are added to it.
  std::vector<CustomObject>* shared_objects = nullptr;
  /// Sees each object that one of the input implies, and that one. May be empty.
  std::function<void(const Change&, Field, const CustomObject&)> inspect;
};

/// Gathers the objects of several sources into one cluster. Every method throws InputError.
class ClusterReader {
 public:
  struct Hooks {
    /// Sees each object of YAML or JSON before it is added, and at the end those that operators' objects imply.
    std::function<void(const Change&, Field)> observe;
    /// The objects of a source that is in another format, or nothing if it is not.
    std::function<std::optional<std::vector<Change>>(const Source&)> read_other_format;
    Inspector inspect;
    /// With `observe`, is told where an object stands that may imply others.
    std::function<void()> observe_custom;
  };

  /// A large source is read on up to `threads`, or on one for each core if that is 0. No result depends on their
  /// number, and the hooks but `inspect` run on the calling thread.
  explicit ClusterReader(Warnings& warnings, Hooks hooks = {}, int threads = 0)
      : warnings_(warnings), hooks_(std::move(hooks)), threads_(threads) {}

  /// Reads `files_in(path)`. "-" is standard input.
  void read_path(const std::string& path);

  void read(Source source);

  /// Those that a source in another format has set.
  const std::optional<std::vector<Profile>>& profiles() const { return profiles_; }

  /// An object that was given twice counts once, if the two agree. In a support bundle or a must-gather they need
  /// not, and the later counts.
  Cluster finish(const OperatorOptions& options = {}) &&;

 private:
  /// How many of each sort of object had been read at the end of a source.
  struct Milestone {
    std::string source;
    std::size_t nodes = 0;
    std::size_t pods = 0;
    std::size_t workloads = 0;
    std::size_t services = 0;
    bool is_gathered = false;
  };

  bool is_gathered() const { return setting_ == ObjectReader::Setting::kGathered; }
  void add_milestone(const std::string& source, bool is_gathered);
  bool add_implied_objects(const OperatorOptions& options);
  void add_all(const std::string& source, std::vector<Change> objects);
  std::optional<Conflict> declare(Change&& object);

  template <class Object>
  void drop_repeats(std::vector<Object>& objects, std::size_t Milestone::*count);

  Warnings& warnings_;
  Hooks hooks_;
  int threads_;
  ObjectLists lists_;
  Cluster cluster_;  ///< Without what is in `lists_`.
  std::optional<std::vector<Profile>> profiles_;
  std::vector<Milestone> milestones_;
  ObjectReader::Setting setting_ = ObjectReader::Setting::kFile;
  std::uint64_t position_ = 0;
};

}  // namespace stowage::io
