#include "io/source.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <memory>

#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include "io/json_parser.h"
#include "io/yaml_parser.h"
#include "model/errors.h"

namespace stowage::io {
namespace {

/// Dumps of clusters expand up to about 100 times, and gzip can reach 1,000. Small files may expand freely.
constexpr std::size_t kMostExpansion = 500;
constexpr std::size_t kLargeSourceBytes = 128 << 20;

/// JSON is YAML too, but has a far faster parser. Flow-style YAML also starts with a bracket, though not with a quoted
/// key, and JSON documents may be joined with `---`.
bool is_json(std::string_view text) {
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  const std::size_t key = text.find_first_not_of(" \t\r\n[{");
  return key != std::string_view::npos && start < key && text[key] == '"' &&
         text.find("\n---") == std::string_view::npos;
}

}  // namespace

Source load(const std::string& path) try {
  Source source{.name = path == "-" ? "standard input" : path};
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw InputError(fmt::format("{}: {}", source.name, std::strerror(errno)));

  const auto check_size = [&](std::size_t bytes) {
    if (bytes > kMostSourceBytes)
      throw InputError(fmt::format("{}: is past the limit of 4 GiB for one file", source.name));
  };
  constexpr std::size_t kChunk = 1 << 20;
  std::error_code unknown_size;
  if (const std::size_t bytes = std::filesystem::file_size(path, unknown_size); !unknown_size) {
    check_size(bytes);
    source.text.reserve(bytes + 2 * kChunk);
  }
  for (int got = kChunk; got > 0;) {
    const std::size_t size = source.text.size();
    check_size(size);
    if (size > kLargeSourceBytes && gzdirect(file.get()) == 0 && gzoffset(file.get()) >= 0 &&
        size / kMostExpansion > static_cast<std::size_t>(gzoffset(file.get()))) {
      throw InputError(
          fmt::format("{}: is past the limit of {} times its compressed size", source.name, kMostExpansion));
    }
    source.text.resize(size + kChunk);
    got = gzread(file.get(), source.text.data() + size, kChunk);
    source.text.resize(size + std::max(got, 0));
  }
  int status = Z_OK;
  gzerror(file.get(), &status);
  if (status == Z_ERRNO) throw InputError(fmt::format("{}: {}", source.name, std::strerror(errno)));
  if (status != Z_OK) throw InputError(fmt::format("{}: the gzip data is cut short or damaged", source.name));
  return source;
} catch (const std::bad_alloc&) {
  throw InputError(fmt::format("{}: is too large for the memory at hand", path == "-" ? "standard input" : path));
}

void for_each_document(Source& source, const ObjectVisitor& visit) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (source.text.starts_with(kByteOrderMark)) source.text.erase(0, kByteOrderMark.size());
  if (!source.name.ends_with(".yaml") && !source.name.ends_with(".yml") && is_json(source.text)) {
    parse_json(source, visit);
  } else {
    parse_yaml(source, visit);
  }
}

}  // namespace stowage::io
