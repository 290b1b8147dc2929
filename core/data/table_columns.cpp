#include "core/data/table_columns.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

using ColumnKind = SchemaColumn::Kind;
using Content = ColumnProfile::Content;

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

[[noreturn]] void reject_mixed(const ColumnProfile& profile, std::string_view other_remedy) {
  throw InputError(fmt::format(
      "{} among numbers. Write a plain number, with no unit or thousands separator, or NA for a "
      "missing one{}",
      profile.first_text(), other_remedy));
}

}  // namespace

TableColumns::TableColumns(TableText& text, const DataRequest& request, const Indexing& indexing)
    : request_(request), schema_(text.schema()), reasons_(schema_.columns.size()) {
  const TableHeader& header = text.header();
  for (const std::string_view name : split(request.ignore, ',')) {
    if (!trimmed(name).empty()) reasons_[header.column(std::string(name))] = Reason::Asked;
  }
  std::size_t last = header.names.size() - 1;
  while (last > 0 && reasons_[last] == Reason::Asked) --last;
  schema_.target = header.target_column(request.target).value_or(last);
  if (reasons_[schema_.target] == Reason::Asked) {
    throw InputError(
        fmt::format("the target, \"{}\", cannot be ignored. Name another with --target",
                    header.names[schema_.target]));
  }
  schema_.drops_incomplete_rows = request.missing == MissingCells::Drop;
  if (request.missing != MissingCells::Refuse) required_.push_back({schema_.target});
  // Dropped rows must leave no category behind, so the rest are then looked at again.
  for (bool again = true; again; again = require_more()) {
    profile(text, indexing);
    choose_target_kind();
    for (std::size_t column = 0; column < reasons_.size(); ++column) {
      if (column != schema_.target) choose_feature_kind(column);
    }
  }
  schema_.quote = text.schema().quote;
  check_cells();
}

bool TableColumns::keeps(const CsvRow& row) const {
  if (without_target_ + incomplete_ == 0) return true;
  return std::none_of(required_.begin(), required_.end(),
                      [&](const Required& required) { return required.is_missing_in(row); });
}

void TableColumns::profile(TableText& text, const Indexing& indexing) {
  profiles_.clear();
  for (const SchemaColumn& column : schema_.columns) profiles_.emplace_back(column.name);
  rows_ = without_target_ = incomplete_ = 0;
  text.for_each_row(indexing, [&](const CsvRow& row, Index number) {
    for (const Required& required : required_) {
      if (!required.is_missing_in(row)) continue;
      ++(required.column == schema_.target ? without_target_ : incomplete_);
      return;
    }
    ++rows_;
    last_name_ = row.cells[0];
    last_line_ = row.line;
    for (std::size_t column = 0; column < profiles_.size(); ++column)
      profiles_[column].add(row.cells[column], row.line, number);
  });
  if (rows_ >= 2) return;
  if (without_target_ + incomplete_ == 0)
    throw InputError("it needs two columns and two rows, below a header");
  throw InputError(
      incomplete_ > 0
          ? "fewer than two rows have no missing cell. Use --missing fill, or --ignore a column"
          : fmt::format("fewer than two rows have a target, \"{}\". Name another with --target",
                        schema_.columns[schema_.target].name));
}

void TableColumns::choose_target_kind() {
  const Content content = target().content();
  if (content == Content::Mixed && request_.kind != TargetKind::Class) reject_mixed(target(), "");
  schema_.columns[schema_.target].kind =
      content == Content::Numbers ? ColumnKind::Number : ColumnKind::Categories;
}

/// Rows are often sorted by class, so their numbers would give the target away.
bool TableColumns::is_row_number(std::size_t column) const {
  const std::string name = lower_case(schema_.columns[column].name);
  if (is_one_of(name, {"", "id", "unnamed: 0", "rownames", "row.names"})) return true;
  if (!profiles_[column].counts_rows() || profiles_.size() < 3) return false;
  if (!schema_.has_header) return column == 0 && target().values().size() <= 20;
  return name.ends_with("id") || name.ends_with("index") || name.starts_with("row") ||
         is_one_of(name, {"idx", "no", "no.", "nr", "#", "number", "order", "instant"});
}

void TableColumns::choose_feature_kind(std::size_t column) {
  const ColumnProfile& profile = profiles_[column];
  SchemaColumn& own = schema_.columns[column];
  own = {own.name};
  Reason& reason = reasons_[column];
  const Content content = profile.content();
  if (reason == Reason::None && is_row_number(column)) reason = Reason::Names;
  if (reason == Reason::None && content == Content::Nothing) reason = Reason::Empty;
  if (reason != Reason::None) return;
  if (content == Content::Mixed) reject_mixed(profile, ", or leave the column out with --ignore");
  const std::size_t most = std::min<std::size_t>(ColumnProfile::max_categories, rows_ / 2);
  if (content == Content::Text && profile.values().size() > most) {
    reason = profile.has_units() ? Reason::Units : Reason::Names;
    return;
  }
  own.missing = profile.missing();
  own.kind = content == Content::Numbers ? ColumnKind::Number : ColumnKind::Categories;
  if (own.kind == ColumnKind::Number) return;
  own.categories.assign(profile.values().begin(), profile.values().end());
  if (own.missing > 0) own.categories.emplace_back();
}

/// Whether more rows must be dropped than were.
bool TableColumns::require_more() {
  if (request_.missing == MissingCells::Refuse) return false;
  const std::size_t before = required_.size();
  // A dash turns out to be missing only once its column is known to hold numbers.
  if (target().missing() > 0) required_.insert(required_.begin(), {schema_.target, true});
  for (std::size_t column = 0; schema_.drops_incomplete_rows && column < reasons_.size();
       ++column) {
    const SchemaColumn& own = schema_.columns[column];
    if (own.missing > 0) required_.push_back({column, own.kind == ColumnKind::Number});
  }
  return required_.size() > before;
}

void TableColumns::check_cells() {
  DecimalMarks marks;
  std::size_t features = 0;
  for (std::size_t column = 0; column < profiles_.size(); ++column) {
    const SchemaColumn& own = schema_.columns[column];
    if (own.kind == ColumnKind::LeftOut) continue;
    if (request_.missing == MissingCells::Refuse && profiles_[column].missing() > 0) {
      throw InputError(profiles_[column].first_missing() +
                       " has no value. Fill it in, or use --missing fill or --missing drop");
    }
    if (own.kind == ColumnKind::Number) marks.add(profiles_[column].marks());
    if (column != schema_.target) features += std::max<std::size_t>(1, own.categories.size());
  }
  if (features == 0) {
    const std::vector<std::string> with_units = left_out_for(Reason::Units);
    throw InputError("no column but the target holds numbers or categories" +
                     (with_units.empty() ? "" : ". Remove the units from " + some_of(with_units)));
  }
  if (features * rows_ > CsvTable::max_cells)
    throw InputError("its categories would make too many features. Leave some out with --ignore");
  marks.check(schema_.separator);
  schema_.decimal_mark = marks.mark();
}

std::vector<std::string> TableColumns::left_out_for(Reason reason) const {
  std::vector<std::string> names;
  for (std::size_t column = 0; column < reasons_.size(); ++column) {
    if (reasons_[column] != reason) continue;
    const std::string& name = schema_.columns[column].name;
    names.push_back(name.empty() ? fmt::format("column {}", column + 1)
                                 : fmt::format("\"{}\"", name));
  }
  return names;
}

std::vector<std::string> TableColumns::notes() const {
  std::vector<std::string> notes;
  for (std::size_t column = 0; column < profiles_.size(); ++column) {
    const SchemaColumn& own = schema_.columns[column];
    if (column == schema_.target || own.kind == ColumnKind::LeftOut) continue;
    if (profiles_[column].counts_rows() && profiles_.size() > 2) {
      notes.push_back(fmt::format(
          "\"{}\" goes up by one in each row. If it only numbers the rows, leave it out with "
          "--ignore.",
          own.name));
    }
    if (own.kind != ColumnKind::Categories) continue;
    // Listed, so that one which is only another's misspelling is seen.
    const std::vector<std::string> names(own.categories.begin(),
                                         own.categories.end() - (own.missing > 0 ? 1 : 0));
    notes.push_back(
        fmt::format("\"{}\" is taken as categories: {}.", own.name, some_of(names, 12)));
    note_lookalikes(names, fmt::format("categories of \"{}\"", own.name), notes);
  }
  for (const auto& [reason, why] :
       {std::pair{Reason::Names, "as names or row numbers"},
        std::pair{Reason::Units, "until the units are removed from their numbers"},
        std::pair{Reason::Empty, "as they are empty"}}) {
    if (const std::vector<std::string> names = left_out_for(reason); !names.empty())
      notes.push_back(fmt::format("These columns are left out, {}: {}.", why, some_of(names)));
  }
  note_gaps(notes);
  if (is_one_of(lower_case(last_name_), {"total", "totals", "grand total", "sum", "average"})) {
    notes.push_back(fmt::format(
        "Warning: row {} begins with \"{}\", and is taken as an example. If it sums up the other "
        "rows, delete it.",
        last_line_, last_name_));
  }
  return notes;
}

void TableColumns::note_gaps(std::vector<std::string>& notes) const {
  Index filled = 0;
  std::vector<std::string> places;
  for (const SchemaColumn& column : schema_.columns) {
    filled += column.missing;
    if (column.missing > 0)
      places.push_back(fmt::format("{} in \"{}\"", column.missing, column.name));
  }
  if (filled > 0) {
    notes.push_back(fmt::format(
        "Filled {} ({}). A number takes the median of the training rows, and text a category of "
        "its own. Use --missing drop to drop such rows instead.",
        counted(filled, "missing cell"), some_of(places)));
  }
  if (without_target_ > 0)
    notes.push_back(fmt::format("Dropped {} with no target.", counted(without_target_, "row")));
  if (incomplete_ > 0)
    notes.push_back(fmt::format("Dropped {} with a missing cell.", counted(incomplete_, "row")));
}

}  // namespace mantissa
