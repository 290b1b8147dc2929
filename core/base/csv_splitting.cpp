#include "core/base/csv_splitting.hpp"

#include <fmt/core.h>

#include <map>

#include "core/base/csv.hpp"
#include "core/base/error.hpp"

namespace mantissa {
namespace {

/// How one separator splits the first rows.
struct SplitTrial : CsvSplitting {
  SplitTrial(std::string_view text, char by) : CsvSplitting{by} {
    constexpr Index sampled_rows = 50;
    std::map<std::size_t, Index> rows_by_width;
    std::map<std::size_t, Index> rows_by_full_width;
    Index rows = 0;
    CsvReader reader(text, by);
    try {
      while (!reader.is_done() && rows < sampled_rows) {
        const CsvRow row = reader.next();
        const bool is_comment = rows == 0 && !row.cells.empty() && row.cells[0].starts_with('#');
        if (row.cells.empty() || is_comment) continue;
        ++rows;
        if (row.cells.size() > 1) ++rows_by_width[row.cells.size()];
        if (row.width > 1) alike = std::max(alike, ++rows_by_full_width[row.width]);
        count_words(row);
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the real reading names it
    }
    stray_quotes = reader.stray_quotes();
    Index most = 0;
    Index split_rows = 0;
    for (const auto& [cells, count] : rows_by_width) {
      split_rows += count;
      if (count >= most) std::tie(width, most) = std::pair(cells, count);
    }
    share = static_cast<double>(split_rows) / static_cast<double>(std::max<Index>(1, rows));
  }

  void count_words(const CsvRow& row) {
    for (const std::string& cell : row.cells) {
      if (cell.empty() || csv_number(cell, ';')) continue;
      ++words;
      if (cell.find_first_of(",;|") != std::string::npos) ++marked_words;
    }
  }

  double share = 0;        ///< Of the rows, that it splits at all.
  Index alike = 0;         ///< The most rows that it gives one width.
  Index words = 0;         ///< Cells that are no numbers.
  Index marked_words = 0;  ///< Those that hold another separator.
  Index stray_quotes = 0;
};

/// Commas may be decimal ones, so they come last, unless they split every row and the others do
/// not, or the others lie inside quotes.
SplitTrial best_mark(std::string_view text) {
  const SplitTrial commas(text, ',');
  const SplitTrial tabs(text, '\t');
  const SplitTrial semicolons(text, ';');
  const auto is_quoted = [](const SplitTrial& trial, const SplitTrial& rival) {
    return rival.share >= 0.5 && rival.stray_quotes < trial.stray_quotes;
  };
  const bool prefers_semicolons = is_quoted(tabs, semicolons) ||
                                  (semicolons.share > tabs.share && !is_quoted(semicolons, tabs));
  const SplitTrial& other = prefers_semicolons ? semicolons : tabs;
  if (other.share >= (commas.share == 1 ? 1 : 0.5) && !is_quoted(other, commas)) return other;
  if (commas.share >= 0.5) return commas;
  const SplitTrial bars(text, '|');
  return bars.share >= 0.5 ? bars : commas;
}

}  // namespace

CsvSplitting splitting_of(std::string_view text) {
  const SplitTrial marks = best_mark(text);
  const SplitTrial spaces(text, ' ');
  if (spaces.share < 0.5 || spaces.alike < marks.alike) return marks;
  // Columns that are lined up for the eye may have a tab before the last one, or doubled tabs.
  const bool has_doubled_tabs = marks.separator == '\t' && spaces.alike > marks.alike &&
                                spaces.width == marks.width && spaces.words == marks.words;
  const bool finds_numbers =
      spaces.words < marks.words && (marks.separator == '\t' || spaces.marked_words == 0);
  return marks.share < 0.5 || has_doubled_tabs || finds_numbers ? spaces : marks;
}

CsvSplitting checked_splitting(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) throw InputError("it is not text. Save it as CSV");
  const CsvSplitting splitting = splitting_of(text);
  // They are counted before any is made, so that too large a table is refused quickly.
  std::size_t cells = 0;
  char before = '\n';
  for (const char letter : text) {
    const bool is_padding = letter == ' ' && (before == ' ' || before == '\n');
    if ((letter == splitting.separator && !is_padding) || letter == '\n') ++cells;
    before = letter;
  }
  if (cells > CsvTable::max_cells)
    throw InputError(fmt::format("it has over {} cells", CsvTable::max_cells));
  return splitting;
}

}  // namespace mantissa
