#pragma once

#include <string>
#include <vector>

#include "io/source.h"
#include "model/cluster.h"
#include "model/errors.h"

namespace stowage::io {

/// Gathers the objects of several sources into one cluster. Every method throws InputError.
class ClusterReader {
 public:
  explicit ClusterReader(Warnings& warnings) : warnings_(warnings) {}

  /// A file, "-" for standard input, or a folder, of which every .yaml, .yml and .json file (or .gz of one) at any
  /// depth is read, in order of path.
  void read_path(const std::string& path);

  void read(Source source);

  /// An object that was given twice counts once, if the two agree.
  Cluster finish() &&;

 private:
  /// How many of each sort of object had been read at the end of a source.
  struct Milestone {
    std::string source;
    std::size_t nodes = 0;
    std::size_t pods = 0;
    std::size_t workloads = 0;
  };

  void read_folder(const std::string& folder);
  void read_object(Field object, ListType implied);
  void add(Field object, std::string_view group, std::string_view kind);
  void skip(Field object, std::string_view kind);
  void add_pod(Pod pod);

  template <class Object>
  void drop_repeats(std::vector<Object>& objects, std::size_t Milestone::*count);

  Warnings& warnings_;
  Cluster cluster_;
  std::vector<Milestone> milestones_;
  bool is_in_folder_ = false;
  bool has_list_ = false;
  std::size_t objects_in_source_ = 0;
  std::uint64_t position_ = 0;
};

/// Reads each path as `ClusterReader::read_path` does.
Cluster read_cluster(const std::vector<std::string>& paths, Warnings& warnings);

}  // namespace stowage::io
