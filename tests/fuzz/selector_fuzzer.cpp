// libFuzzer on device selectors. scripts/fuzz runs it.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "cel/selector.h"

/// Nothing but a CompileError may come of any input, and judging must leave a selector as it was.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace cel = stowage::cel;
  const std::string text(data, data + size);
  cel::is_version(text);
  const cel::Device device{
      .driver = "d.io",
      .attributes = {{"d.io/i", 3}, {"d.io/b", true}, {"d.io/s", "A100"}, {"d.io/v", cel::Version{"8.9.1"}}},
      .capacity = {{"d.io/memory", "80Gi"}, {"d.io/huge", text}}};
  try {
    const auto selector = cel::Selector::compile(text);
    const cel::Verdict first = selector->judge(device);
    [[maybe_unused]] const cel::Verdict of_another = selector->judge({});
    const cel::Verdict second = selector->judge(device);
    if (first.matches != second.matches || first.error != second.error) std::abort();
    if (first.matches && !first.error.empty()) std::abort();
  } catch (const cel::CompileError&) {
  }
  return 0;
}
