#include "core/data/table_header.hpp"

#include <fmt/core.h>

#include <array>
#include <map>
#include <set>

#include "core/base/csv.hpp"
#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/data/csv_numbers.hpp"

namespace mantissa {
namespace {

constexpr std::array<std::string_view, 3> default_targets{"target", "label", "class"};

using RowSpan = std::span<const CsvRow>;

std::vector<CsvRow> first_rows(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  std::size_t cells = 0;
  for (CsvReader reader(text, separator);
       !reader.is_done() && rows.size() < 1000 && (cells < 200'000 || rows.size() < 10);) {
    CsvRow row = reader.next();
    cells += row.cells.size();
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

bool has_number(const CsvRow& row) {
  return std::any_of(row.cells.begin(), row.cells.end(),
                     [](const std::string& cell) { return number_in(cell).has_value(); });
}

/// The values of one column, below the first row.
struct ColumnSample {
  ColumnSample(RowSpan rows, std::size_t column) {
    for (const CsvRow& row : rows) {
      if (column >= row.cells.size()) continue;
      const std::string& cell = row.cells[column];
      const std::optional<double> number = number_in(cell);
      if (!number && is_missing(cell)) continue;
      ++values;
      ++counts[cell];
      if (number || text_kind_of(cell) == CellText::Dressed) ++numbers;
      if (number && std::abs(*number - 2000) < 300) ++years;
    }
  }

  /// Whether a value that it lacks would be a surprise.
  bool is_closed() const {
    return !counts.empty() && std::all_of(counts.begin(), counts.end(),
                                          [](const auto& entry) { return entry.second >= 3; });
  }

  std::map<std::string_view, Index> counts;
  Index values = 0;
  Index numbers = 0;
  Index years = 0;
};

/// How each cell of a row compares with the column below it.
struct HeaderSigns {
  explicit HeaderSigns(RowSpan rows) {
    const std::vector<std::string>& cells = rows.front().cells;
    for (std::size_t column = 0; column < cells.size(); ++column) {
      if (!is_missing(cells[column])) weigh(cells[column], {rows.subspan(1), column});
    }
  }

  void weigh(const std::string& cell, const ColumnSample& below) {
    const bool is_number = number_in(cell) || text_kind_of(cell) == CellText::Dressed;
    if (2 * below.numbers > below.values) {
      if (is_number) ++numbers;
      if (!is_number && !below.counts.contains(cell) && text_kind_of(cell) != CellText::Dash)
        ++names;
      const Index year = parse_integer(cell).value_or(0);
      if (year >= 1800 && year <= 2100 && year > last_year && 2 * below.years < below.values) {
        ++years;
        last_year = year;
      }
    } else if (below.counts.contains(cell)) {
      ++recurring;
    } else if (std::count(default_targets.begin(), default_targets.end(), lower_case(cell)) > 0) {
      ++names;
    } else if (2 * std::ssize(below.counts) <= below.values) {
      ++absent;
      if (below.is_closed()) ++surprising;
    }
  }

  Index names = 0;       ///< Words above numbers, and names such as "label".
  Index numbers = 0;     ///< Numbers above numbers.
  Index years = 0;       ///< Of those, rising years above values that are none.
  Index recurring = 0;   ///< Text that is also among the values below it.
  Index absent = 0;      ///< Text that is not, above a few categories.
  Index surprising = 0;  ///< Of those, above categories that are all common.
  Index last_year = 0;
};

struct HeaderGuess {
  bool is_header = true;
  bool is_sure = true;
};

/// pandas names untitled columns 0, 1, 2.
bool counts_columns(const std::vector<std::string>& cells, Index from) {
  const std::size_t checked = from == 0 ? 3 : cells.size();
  if (cells.size() < 3) return false;
  for (std::size_t column = 0; column < checked; ++column) {
    if (cells[column] != std::to_string(from++)) return false;
  }
  return true;
}

bool names_target(const std::vector<std::string>& cells, const std::string& target) {
  const Index number = parse_integer(target).value_or(0);
  if (number >= 1 && number <= std::ssize(cells)) return counts_columns(cells, 1);
  return !target.empty() && std::any_of(cells.begin(), cells.end(), [&](const std::string& cell) {
    return lower_case(cell) == lower_case(target);
  });
}

HeaderGuess guess_header(RowSpan rows, const std::string& target) {
  const std::vector<std::string>& cells = rows.front().cells;
  const HeaderSigns signs(rows);
  const Index like_data = signs.numbers + signs.recurring;
  // A row of data with one bad cell is kept, so that the cell is named.
  const bool has_slip = signs.numbers > 0 && signs.recurring > 0 && signs.names < like_data;
  if (signs.names > 0 && !has_slip) return {true, signs.names > like_data};
  if (signs.numbers == 0 && signs.recurring == 0) return {};
  const bool counts =
      counts_columns(cells, 0) ||
      (cells.front().empty() && counts_columns({cells.begin() + 1, cells.end()}, 0));
  const bool are_years = signs.years >= 2 && signs.years == signs.numbers;
  const bool has_new_text = signs.numbers == 0 ? signs.absent >= signs.recurring
                                               : signs.surprising > 0 && signs.recurring == 0;
  return {counts || are_years || has_new_text || names_target(cells, target), false};
}

/// They are all different, and they are no measurements.
bool are_row_names(RowSpan rows) {
  std::set<std::string_view> names;
  return std::all_of(rows.begin(), rows.end(), [&](const CsvRow& row) {
    const std::string& name = row.cells.front();
    return names.insert(name).second && (!number_in(name) || parse_integer(name));
  });
}

class HeaderFinder {
 public:
  HeaderFinder(std::string_view text, const CsvSplitting& splitting, const DataRequest& request)
      : splitting_(splitting), request_(request), rows_(first_rows(text, splitting.separator)) {
    while (start_ < rows_.size() && is_title(rows_[start_])) ++start_;
    if (start_ == rows_.size() || splitting.width < 2) {
      throw InputError(
          "it needs two columns and two rows. Separate the cells by commas, semicolons, tabs or "
          "spaces");
    }
  }

  TableHeader find() && {
    HeaderGuess guess = guess_header(body(), request_.target);
    while (!guess.is_header && start_ > 0 && only_ends_early(rows_[start_ - 1])) {
      --start_;
      guess = guess_header(body(), request_.target);
    }
    if (!guess.is_header && request_.header != HeaderRow::No && take_header_above()) {
      guess = {};
    } else if (request_.header != HeaderRow::Automatic) {
      guess = {request_.header == HeaderRow::Yes};
    }
    header_.is_there = guess.is_header;
    name_columns();
    add_notes(guess);
    return std::move(header_);
  }

 private:
  RowSpan body() const { return RowSpan(rows_).subspan(start_); }

  /// A title is narrower than the table, unless its words are taken for cells.
  bool is_title(const CsvRow& row) const {
    if (row.cells.size() < splitting_.width) return true;
    if (splitting_.separator != ' ') return false;
    return row.cells.front().starts_with('#') ||
           (row.cells.size() > splitting_.width && !number_in(row.cells.front()));
  }

  /// A row whose last cells are missing is as narrow as a title.
  bool only_ends_early(const CsvRow& row) const {
    return splitting_.separator != ' ' && row.width >= splitting_.width &&
           (2 * row.cells.size() > splitting_.width || number_in(row.cells.front()));
  }

  /// NumPy writes its header as a comment, and R has no name for the row names.
  bool take_header_above() {
    if (start_ == 0) return false;
    std::vector<std::string> cells = rows_[start_ - 1].cells;
    if (cells.front().starts_with('#')) {
      cells.front().erase(0, 1);
      if (cells.front().empty()) cells.erase(cells.begin());
      if (cells.size() != splitting_.width) return false;
    } else {
      const bool fits = cells.size() >= 2 && cells.size() + 1 == splitting_.width;
      const bool has_names = request_.header == HeaderRow::Yes || !has_number(rows_[start_ - 1]);
      if (!fits || !has_names || !are_row_names(body())) return false;
      cells.emplace(cells.begin());
      header_.has_row_names = true;
    }
    rows_[--start_].cells = std::move(cells);
    return true;
  }

  void name_columns() {
    const CsvRow& first = rows_[start_];
    std::size_t width = splitting_.width;
    if (header_.is_there) {
      header_.names = first.cells;
    } else {
      for (const CsvRow& row : body()) width = std::max(width, row.cells.size());
    }
    header_.names.resize(std::max(first.cells.size(), std::min(first.width, width)));
    for (std::size_t column = 0; !header_.is_there && column < header_.names.size(); ++column)
      header_.names[column] = std::to_string(column + 1);
    const std::size_t data = start_ + (header_.is_there ? 1 : 0);
    if (data >= rows_.size()) throw InputError("it needs two columns and two rows, below a header");
    header_.first_line = rows_[data].line;
  }

  void add_notes(const HeaderGuess& guess) {
    const CsvRow& first = rows_[start_];
    if (start_ > 0) {
      header_.notes.push_back(fmt::format(
          "The table starts in row {}. What is above it is taken for a title.", first.line));
    }
    if (header_.has_row_names) {
      header_.notes.emplace_back(
          "The header is one cell short, as R writes it, so each row begins with its name.");
    }
    if (guess.is_sure) return;
    header_.notes.push_back(
        guess.is_header
            ? fmt::format("Row {} ({}) is taken for a header. If it is data, use --header no.",
                          first.line, some_of(first.cells))
            : fmt::format("The table seems to have no header, so its columns are named 1, 2, 3. "
                          "If row {} ({}) names them, use --header yes.",
                          first.line, some_of(first.cells)));
  }

  CsvSplitting splitting_;
  const DataRequest& request_;
  std::vector<CsvRow> rows_;
  std::size_t start_ = 0;
  TableHeader header_;
};

}  // namespace

std::size_t TableHeader::column(const std::string& wanted) const {
  if (const auto exact = std::find(names.begin(), names.end(), wanted); exact != names.end())
    return exact - names.begin();
  std::vector<std::size_t> alike;
  for (std::size_t place = 0; place < names.size(); ++place) {
    if (lower_case(names[place]) == lower_case(trimmed(wanted))) alike.push_back(place);
  }
  if (alike.size() == 1) return alike.front();
  if (alike.size() > 1) {
    throw InputError(fmt::format(R"("{}" may mean the column "{}" or "{}". Write it in that case)",
                                 wanted, names[alike[0]], names[alike[1]]));
  }
  const std::vector<std::string> shown(names.begin() + (has_row_names ? 1 : 0), names.end());
  const Index number = parse_integer(wanted).value_or(0);
  if (number >= 1 && number <= std::ssize(shown)) return number - (has_row_names ? 0 : 1);
  throw InputError(fmt::format("it has no column \"{}\". Use one of {}, or a number from 1 to {}",
                               wanted, some_of(shown, 20), shown.size()));
}

std::optional<std::size_t> TableHeader::target_column(const std::string& wanted) const {
  if (!wanted.empty()) return column(wanted);
  for (const std::string_view usual : default_targets) {
    const auto found = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
      return lower_case(name) == usual;
    });
    if (found != names.end()) return found - names.begin();
  }
  return std::nullopt;
}

TableHeader find_header(std::string_view text, const CsvSplitting& splitting,
                        const DataRequest& request) {
  return HeaderFinder(text, splitting, request).find();
}

}  // namespace mantissa
