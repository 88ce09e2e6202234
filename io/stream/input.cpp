#include "io/stream/input.h"

#include "io/read/cluster_reader.h"
#include "io/wire/stream_file.h"

namespace stowage::io {

Input read_input(const std::vector<std::string>& paths, const std::optional<std::vector<Profile>>& configured,
                 Warnings& warnings, int threads, const ReadOptions& options) {
  const auto read_if_stream = [&](const Source& source) {
    return is_stream_file(source) ? std::optional(read_stream_file(source, warnings, options.inspect)) : std::nullopt;
  };
  ClusterReader reader(warnings, {.read_other_format = read_if_stream, .inspect = options.inspect}, threads);
  for (const std::string& path : paths) reader.read_path(path);
  if (options.read_further) options.read_further(reader);
  if (reader.profiles() && configured) warnings.inform("--config takes the place of the profiles in a stream file");
  std::vector<Profile> profiles = configured.value_or(reader.profiles().value_or(std::vector<Profile>(1)));
  return {std::move(reader).finish(options.operators), std::move(profiles)};
}

}  // namespace stowage::io
