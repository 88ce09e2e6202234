// Operators' objects in a release. What they imply, and whether that is new, is known only once the cluster is read.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "controlplane/rollout/update.h"
#include "io/read/cluster_reader.h"
#include "model/release.h"

namespace stowage::io {

class ReleasedObjects {
 public:
  /// `ns` is for the objects that name none, and may be empty.
  ReleasedObjects(const std::string& ns, bool runs_cron_jobs, rollout::AutoscaledCount count)
      : ns_(ns.empty() ? "default" : ns), runs_cron_jobs_(runs_cron_jobs), count_(count) {}

  /// One of the release.
  void add(CustomObject object);

  // The cluster must be read with these two. Several threads may call `inspect` at once.
  OperatorOptions operator_options();
  void inspect(const Change& object, Field field);

  /// Adds the objects to the release, each in its place. Throws InputError.
  void add_to(Release& release, const Cluster& cluster, const RolloutDetails& details, Warnings& warnings) const;

 private:
  class Reconciler;

  /// Of a workload that an object implies.
  struct Outline {
    Outline(const Workload& workload, Field field);

    TemplateDigest digest;
    std::uint32_t replicas = 0;
    std::string lender;  ///< The title of the workload whose template it takes, if any.
  };
  using Outlines = std::map<std::string, Outline>;  ///< By `title_of`.

  std::string ns_;
  bool runs_cron_jobs_;
  rollout::AutoscaledCount count_;
  std::vector<CustomObject> released_;
  std::vector<CustomObject> live_;  ///< The release's WorkloadKinds, and then the cluster's objects.
  std::mutex mutex_;
  std::map<std::string, Outlines> live_outlines_;  ///< By "NAMESPACE/" and `made_by`.
};

}  // namespace stowage::io
