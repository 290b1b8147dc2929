#include "core/data/csv_data.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <cstring>
#include <set>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/data/classes.hpp"
#include "core/data/csv_numbers.hpp"
#include "core/data/stamp.hpp"

namespace mantissa {
namespace {

namespace fs = std::filesystem;

constexpr Index max_file_bytes = Index{1} << 30;
/// Whole numbers with more values than this are taken for a quantity.
constexpr std::size_t max_counted_classes = 20;
constexpr std::size_t max_categories = 50;

using Column = std::vector<double>;

struct Rows {
  std::size_t features = 0;
  std::vector<double> inputs;  ///< Row by row.
  Column numbers;              ///< The targets, unless they are the labels.
  Labels labels;
  Division division;
};

class TableExamples final : public Dataset {
 public:
  explicit TableExamples(std::shared_ptr<const Rows> rows) : rows_(std::move(rows)) {}

  void read(Split split, Index example, std::span<std::byte> input,
            std::span<std::byte> target) const override {
    const Index row =
        (split == Split::Train ? rows_->division.train : rows_->division.test)[example];
    std::memcpy(input.data(), &rows_->inputs[row * rows_->features],
                rows_->features * sizeof(double));
    if (rows_->numbers.empty()) {
      std::memcpy(target.data(), &rows_->labels[row], sizeof(std::int32_t));
    } else {
      std::memcpy(target.data(), &rows_->numbers[row], sizeof(double));
    }
  }

 private:
  std::shared_ptr<const Rows> rows_;
};

/// By the training rows alone, so that the test rows stay unseen. A constant becomes zero.
void standardise(Column& values, const std::vector<Index>& train) {
  const double origin = values[train.front()];
  const auto count = static_cast<double>(train.size());
  double mean = 0;
  double variance = 0;
  for (const Index row : train) mean += (values[row] - origin) / count;
  for (const Index row : train) variance += std::pow(values[row] - origin - mean, 2) / count;
  for (double& value : values)
    value = variance > 0 ? (value - origin - mean) / std::sqrt(variance) : 0;
}

class TableReader {
 public:
  TableReader(const DataRequest& request, const Indexing& indexing)
      : request_(request), indexing_(indexing), table_(read_csv(request.name)), numbers_(table_) {
    const std::vector<std::string>& header = table_.header();
    // pandas names untitled columns 0, 1, 2.
    const bool counts =
        header.size() > 2 && header[0] == "0" && header[1] == "1" && header[2] == "2";
    const bool is_data = 2 * static_cast<std::size_t>(std::count_if(header.begin(), header.end(),
                                                                    CsvNumbers::looks_like_one)) >
                         header.size();
    if (is_data && !counts && !table_.column(request.target)) {
      table_.take_header_as_row();
      info_.notes.emplace_back("The table has no header, so its columns are named 1, 2, 3.");
    }
    if (header.size() < 2 || table_.rows().size() < 2)
      throw InputError("it needs two columns and two rows, below a header");
  }

  DataInfo describe() && {
    const std::size_t target =
        target_column(table_, request_.target).value_or(table_.header().size() - 1);
    const std::vector<std::string> names = read_target(target);
    rows_->division = stratified(rows_->labels);
    if (names.empty()) standardise(rows_->numbers, rows_->division.train);
    read_features(target);
    numbers_.check_marks();

    const auto labels_in = [&](const std::vector<Index>& split) {
      Labels labels(split.size());
      for (std::size_t i = 0; i < split.size(); ++i) labels[i] = rows_->labels[split[i]];
      return labels;
    };
    count_classes(names, labels_in(rows_->division.train), labels_in(rows_->division.test), info_);
    info_.notes.push_back(fmt::format(
        "The target is \"{}\", taken as {}. {} of the {} rows are held out.",
        table_.header()[target],
        names.empty() ? "a number"
                      : fmt::format("{} classes ({})", names.size(), some_of(names, 12)),
        info_.test_examples, table_.rows().size()));
    info_.name = fs::canonical(request_.name).string();
    info_.is_table = info_.is_sorted = true;
    info_.channels = static_cast<Index>(rows_->features);
    info_.stamp =
        stamped(stamped(file_stamp(info_.name), static_cast<Index>(target)), info_.classes);
    info_.open = [rows = rows_](Index /*resolution*/) {
      return std::make_unique<TableExamples>(rows);
    };
    return std::move(info_);
  }

 private:
  std::vector<std::string> texts_in(std::size_t column) const {
    std::vector<std::string> texts;
    texts.reserve(table_.rows().size());
    for (const CsvRow& row : table_.rows()) texts.push_back(row.cells[column]);
    return texts;
  }

  /// Returns the classes' names, if it is classes.
  std::vector<std::string> read_target(std::size_t column) {
    std::optional<Column> values = numbers_.column(column);
    if (!values && request_.kind == TargetKind::Number) {
      throw InputError(table_.place_of(table_.rows().front(), column) +
                       " holds text, so it is no target for a regression");
    }
    std::vector<std::string> texts = texts_in(column);
    if (values) {
      const std::set<double> distinct(values->begin(), values->end());
      const bool are_counts = distinct.size() <= max_counted_classes &&
                              std::all_of(distinct.begin(), distinct.end(),
                                          [](double v) { return v == std::trunc(v); });
      if (request_.kind == TargetKind::Number ||
          (request_.kind == TargetKind::Automatic && !are_counts)) {
        rows_->labels.resize(values->size());
        rows_->numbers = std::move(*values);
        return {};
      }
      std::transform(values->begin(), values->end(), texts.begin(), exact_text);
    }
    auto [names, labels] = number_classes(texts);
    rows_->labels = std::move(labels);
    return names;
  }

  void read_features(std::size_t target) {
    std::vector<Column> features;
    std::vector<std::string> left_out;
    for (std::size_t column = 0; column < table_.header().size(); ++column) {
      if (column % 16 == 0)
        indexing_.report(
            fmt::format("reading column {} of {}", column + 1, table_.header().size()));
      const std::string title = lower_case(table_.header()[column]);
      if (column == target) continue;
      const bool is_index = title.empty() || title == "id" || title == "unnamed: 0";
      if (is_index || !add_features(column, features))
        left_out.push_back(fmt::format("\"{}\"", table_.header()[column]));
    }
    if (features.empty()) throw InputError("no column but the target holds numbers or categories");
    if (!left_out.empty())
      info_.notes.push_back(
          "These columns are left out, as names or row numbers: " + some_of(left_out) + ".");
    rows_->features = features.size();
    rows_->inputs.resize(features.size() * table_.rows().size());
    for (std::size_t feature = 0; feature < features.size(); ++feature) {
      standardise(features[feature], rows_->division.train);
      for (std::size_t row = 0; row < table_.rows().size(); ++row)
        rows_->inputs[row * features.size() + feature] = features[feature][row];
    }
  }

  /// A column of text becomes a feature for each of its values. False if it has too many.
  bool add_features(std::size_t column, std::vector<Column>& features) {
    if (std::optional<Column> values = numbers_.column(column)) {
      features.push_back(std::move(*values));
      return true;
    }
    const auto [names, labels] = number_classes(texts_in(column));
    if (names.size() > std::min(max_categories, labels.size() / 2)) return false;
    // Listed, so that one which is only another's misspelling is seen.
    info_.notes.push_back(fmt::format("\"{}\" is taken as categories: {}.", table_.header()[column],
                                      some_of(names, 12)));
    const std::size_t first = features.size();
    if ((first + names.size()) * labels.size() > CsvTable::max_cells)
      throw InputError("its categories would make too many features");
    features.resize(first + names.size(), Column(labels.size()));
    for (std::size_t row = 0; row < labels.size(); ++row) features[first + labels[row]][row] = 1;
    return true;
  }

  const DataRequest& request_;
  const Indexing& indexing_;
  CsvTable table_;
  CsvNumbers numbers_;
  DataInfo info_;
  std::shared_ptr<Rows> rows_ = std::make_shared<Rows>();
};

}  // namespace

CsvTable read_csv(const fs::path& file) {
  std::error_code error;
  const auto bytes = static_cast<Index>(fs::file_size(file, error));
  if (error) throw InputError(error.message());
  if (bytes > max_file_bytes)
    throw InputError("it is over the limit of " + bytes_text(max_file_bytes));
  return CsvTable(read_file(file, max_file_bytes));
}

std::optional<std::size_t> target_column(const CsvTable& table, const std::string& target) {
  if (!target.empty()) {
    if (const auto column = table.column(target)) return column;
    throw InputError(
        fmt::format("it has no column \"{}\". Use one of {}", target, some_of(table.header(), 20)));
  }
  for (const char* name : {"target", "label", "class"}) {
    if (const auto column = table.column(name)) return column;
  }
  return std::nullopt;
}

void reject_csv(const fs::path& file, const std::exception& fault) {
  throw InputError(fmt::format("{} cannot be used: {}.", file.string(), trimmed(fault.what())));
}

DataInfo describe_csv(const DataRequest& request, const Indexing& indexing) {
  try {
    if (!request.labels.empty())
      throw InputError("a labels file goes with a folder of images. Leave it out");
    return TableReader(request, indexing).describe();
  } catch (const InputError& error) {
    reject_csv(request.name, error);
  }
}

}  // namespace mantissa
