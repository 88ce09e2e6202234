#include "io/write/output.h"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>

#include <absl/cleanup/cleanup.h>
#include <unistd.h>

namespace stowage::io {

void Output::flush() {
  if (std::fwrite(buffer_.data(), 1, buffer_.size(), stream_) != buffer_.size() || std::fflush(stream_) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
  buffer_.clear();
}

void write_file(const std::string& path, const std::function<void(Output&)>& write) {
  namespace fs = std::filesystem;
  const auto write_to = [&](std::FILE* stream) {
    Output out(stream);
    write(out);
    out.flush();
  };
  if (path == "-") return write_to(stdout);
  try {
    const fs::file_status before = fs::status(path);
    const bool is_replaceable = !fs::exists(before) || fs::is_regular_file(before);
    const fs::path target = is_replaceable ? fs::weakly_canonical(path) : fs::path(path);
    const fs::path draft = target.parent_path() / fmt::format(".stowage-{}", getpid());
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
        is_replaceable ? std::fopen(draft.c_str(), "wx") : std::fopen(path.c_str(), "w"), std::fclose);
    if (!file) throw std::system_error(errno, std::generic_category());
    if (!is_replaceable) return write_to(file.get());
    const absl::Cleanup remove_draft = [&] { std::remove(draft.c_str()); };
    if (fs::exists(before)) fs::permissions(draft, before.permissions());
    write_to(file.get());
    if (fsync(fileno(file.get())) != 0) throw std::system_error(errno, std::generic_category());
    fs::rename(draft, target);
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path);
  }
}

std::string with_commas(std::uint64_t number) { return fmt::to_string(fmt::group_digits(number)); }

std::string counted(std::uint64_t number, std::string_view noun, std::string_view plural_suffix) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : plural_suffix);
}

bool keep_first_rows(Rows& rows, std::size_t most) {
  if (rows.size() <= most + 1) return false;
  std::string more = fmt::format("and {} more", with_commas(rows.size() - most));
  rows.resize(most);
  rows.push_back({std::move(more)});
  return true;
}

void write_columns(const std::vector<std::string>& headings, const Rows& rows, Output& out) {
  if (rows.empty()) return;
  const auto characters = [](std::string_view text) {
    return std::ranges::count_if(escape_controls(text), [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
  };
  std::vector<std::ptrdiff_t> widths;
  std::ranges::transform(headings, std::back_inserter(widths), characters);
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], characters(row[i]));
  }
  const auto write_row = [&](const std::vector<std::string>& row) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) out.print("{:{}}   ", row[i], widths[i]);
    out.print("{}\n", row.back());
  };
  write_row(headings);
  std::ranges::for_each(rows, write_row);
  out.print("\n");
}

}  // namespace stowage::io
