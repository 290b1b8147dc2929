#include "core/base/text_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "core/base/csv.hpp"
#include "core/base/text.hpp"
#include "core/base/user_text.hpp"

namespace mantissa {
namespace {

using Replacement = std::pair<std::string_view, std::string_view>;

std::string replaced(std::string_view text, std::initializer_list<Replacement> replacements) {
  std::string result;
  while (!text.empty()) {
    const auto* found =
        std::find_if(replacements.begin(), replacements.end(),
                     [&](const Replacement& each) { return text.starts_with(each.first); });
    const bool is_plain = found == replacements.end();
    result += is_plain ? text.substr(0, 1) : found->second;
    text.remove_prefix(is_plain ? 1 : found->first.size());
  }
  return result;
}

std::string markdown_text(std::string_view text) {
  std::string result;
  for (const char letter : one_line(text)) {
    if (std::string_view(R"(\`*_[]<>|&~$!)").find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

// A row that began with a bracket or a star would be read as part of the line break before it.
std::string latex_text(std::string_view text) {
  return replaced(one_line(text), {{"\\", "\\textbackslash{}"},
                                   {"{", "\\{"},
                                   {"}", "\\}"},
                                   {"$", "\\$"},
                                   {"&", "\\&"},
                                   {"#", "\\#"},
                                   {"%", "\\%"},
                                   {"_", "\\_"},
                                   {"^", "\\textasciicircum{}"},
                                   {"~", "\\textasciitilde{}"},
                                   {"<", "\\textless{}"},
                                   {">", "\\textgreater{}"},
                                   {"|", "\\textbar{}"},
                                   {"[", "{[}"},
                                   {"*", "{*}"},
                                   {"×", "$\\times$"},
                                   {"±", "$\\pm$"},
                                   {"–", "--"},
                                   {"−", "$-$"},
                                   {"≈", "$\\approx$"},
                                   {"≤", "$\\le$"},
                                   {"≥", "$\\ge$"},
                                   {"α", "$\\alpha$"},
                                   {"β", "$\\beta$"},
                                   {"γ", "$\\gamma$"},
                                   {"ε", "$\\epsilon$"},
                                   {"η", "$\\eta$"},
                                   {"λ", "$\\lambda$"},
                                   {"μ", "$\\mu$"},
                                   {"σ", "$\\sigma$"},
                                   {"Δ", "$\\Delta$"}});
}

template <class Escape>
std::string line_of(std::vector<std::string> cells, const Escape& escape,
                    std::string_view separator) {
  for (std::string& cell : cells) cell = escape(cell);
  return join(cells, separator);
}

/// `rules` go above the titles, below them, and at the end.
std::string tabular(const TextTable& table, std::array<std::string_view, 3> rules) {
  std::string text = fmt::format("\\begin{{tabular}}{{l{}}}\n\\{}\n",
                                 std::string(table.front().size() - 1, 'r'), rules[0]);
  for (bool is_head = true; std::vector<std::string> row : table) {
    for (std::string& number : std::span(row).subspan(1)) number = replaced(number, {{"(-", "(−"}});
    // A booktabs rule would take a parenthesis for its own option.
    text.append(row.front().starts_with('(') ? "{}" : "")
        .append(line_of(row, latex_text, " & "))
        .append(" \\\\\n");
    if (std::exchange(is_head, false)) text += fmt::format("\\{}\n", rules[1]);
  }
  return text + fmt::format("\\{}\n\\end{{tabular}}\n", rules[2]);
}

}  // namespace

std::string to_markdown(const TextTable& table) {
  std::string text;
  for (const std::vector<std::string>& row : table) {
    text += "| " + line_of(row, markdown_text, " | ") + " |\n";
    if (&row != table.data()) continue;
    for (std::size_t column = 0; column < row.size(); ++column)
      text += column == 0 ? "|:--|" : "--:|";
    text += '\n';
  }
  return text;
}

std::string to_latex(const TextTable& table) {
  return tabular(table, {"hline", "hline", "hline"});
}

std::string to_booktabs(const TextTable& table) {
  return tabular(table, {"toprule", "midrule", "bottomrule"});
}

std::string to_csv(const TextTable& table) {
  std::string text;
  for (const std::vector<std::string>& row : table) text += line_of(row, csv_text_cell, ",") + "\n";
  return text;
}

// Qt's layout would squeeze names and titles to a few letters a line, so the first column has a
// width, and titles break only where they are told to.
std::string to_html(const TextTable& table) {
  constexpr std::size_t longest_unbroken = 20;
  std::string text = R"(<table width="100%" cellspacing="0" cellpadding="4"><thead>)";
  for (const std::vector<std::string>& row : table) {
    const bool is_head = &row == table.data();
    text += fmt::format(R"(<tr><{0} align="left" width="104">{1}</{0}>)", is_head ? "th" : "td",
                        html_text(row.front()));
    for (const std::string& cell : std::span(row).subspan(1)) {
      text += is_head
                  ? fmt::format(R"(<th align="right" class="number">{}</th>)",
                                replaced(html_text(cell), {{" vs ", "<br>vs "}}))
                  : fmt::format(R"(<td align="right"{}>{}</td>)",
                                characters(cell) <= longest_unbroken ? R"( class="number")" : "",
                                html_text(cell));
    }
    text += is_head ? "</tr></thead>\n" : "</tr>\n";
  }
  return text + "</table>\n";
}

std::string html_text(std::string_view text) {
  return replaced(printable(std::string(text)),
                  {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace mantissa
