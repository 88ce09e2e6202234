#include "io/write/html.h"

#include <algorithm>
#include <functional>
#include <span>

#include <absl/strings/str_replace.h>

namespace stowage::io {

std::string as_html(std::string_view text) {
  constexpr std::size_t kLongest = 2000;
  return absl::StrReplaceAll(std::string(text.substr(0, kLongest)),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

void begin_page(std::string_view title, std::string_view style, Output& out) {
  out.write_verbatim(fmt::format(R"(<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width,initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>)",
                                 title));
  out.write_verbatim(R"(
<style>
body{font:15px/1.45 system-ui,sans-serif;color:#1b2430;background:#fff;max-width:1180px;margin:28px auto;padding:0 20px;
overflow-wrap:anywhere}
h1{font-size:26px;margin:0}h2{font-size:18px;margin:28px 0 6px}p{margin:4px 0}small,.quiet{color:#566273}
.cards{display:flex;flex-wrap:wrap;gap:12px;margin-top:16px}
.cards div{flex:1 1 auto;border:1px solid #d9dfe7;border-radius:8px;padding:10px 14px}
.cards b{display:block;font-size:24px}
table{border-collapse:collapse;width:100%;table-layout:fixed}
th,td{text-align:left;vertical-align:top;padding:7px 16px 7px 0;border-top:1px solid #d9dfe7}
thead th{border:0}small{display:block;font-weight:400}
)");
  out.write_verbatim(style);
  out.print("</style>\n");
}

void write_card(std::string_view figure, std::string_view caption, Output& out) {
  out.print("<div><b>{}</b>{}</div>", as_html(figure), as_html(caption));
}

void end_page(const Warnings& warnings, Output& out) {
  constexpr std::size_t kMostWarnings = 40;
  const std::span<const Warning> all = warnings.list();
  if (!all.empty()) out.print("<h2>Warnings</h2>\n");
  for (const auto& [message, subjects] : all.first(std::min(all.size(), kMostWarnings)))
    out.print("<p>{}<small>{}</small>\n", as_html(message), sample_of(subjects, std::identity()));
  out.print("</html>\n");
}

}  // namespace stowage::io
