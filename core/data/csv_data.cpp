#include "core/data/csv_data.hpp"

#include <fmt/core.h>

#include <cmath>

#include "core/base/error.hpp"
#include "core/data/fingerprint.hpp"
#include "core/data/stamp.hpp"
#include "core/data/table_columns.hpp"
#include "core/data/table_values.hpp"
#include "core/data/target_values.hpp"

namespace mantissa {
namespace {

/// A column of text becomes a feature for each of its categories.
void append_features(const SchemaColumn& column, const std::string& cell,
                     std::vector<double>& inputs) {
  if (column.kind == SchemaColumn::Kind::Number)
    inputs.push_back(number_in(cell).value_or(std::numeric_limits<double>::quiet_NaN()));
  if (column.kind != SchemaColumn::Kind::Categories) return;
  const std::string_view name = is_missing(cell) ? std::string_view() : cell;
  for (const std::string& category : column.categories) inputs.push_back(category == name ? 1 : 0);
}

std::size_t count_features(const TableSchema& schema) {
  std::size_t features = 0;
  for (std::size_t number = 0; number < schema.columns.size(); ++number) {
    const SchemaColumn& column = schema.columns[number];
    if (number != schema.target && column.kind != SchemaColumn::Kind::LeftOut)
      features += std::max<std::size_t>(1, column.categories.size());
  }
  return features;
}

/// The raw values. The text is freed when it returns, before the rows are divided.
TableValues read_values(const DataRequest& request, const Indexing& indexing, DataInfo& info) {
  constexpr std::size_t max_counted_classes = 20;
  TableText text(request.name, request);
  const TableColumns columns(text, request, indexing);
  TableValues table{columns.schema(), count_features(columns.schema())};
  TableSchema& schema = table.schema;
  TargetReader target_reader(columns.target(), request.kind, max_counted_classes, columns.rows());
  table.inputs.reserve(table.features * columns.rows());
  text.for_each_row(indexing, [&](const CsvRow& row, Index /*number*/) {
    if (!columns.keeps(row)) return;
    target_reader.add(row.cells[schema.target]);
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (column != schema.target)
        append_features(schema.columns[column], row.cells[column], table.inputs);
    }
  });
  Targets targets = std::move(target_reader).finish();

  SchemaColumn& target = schema.columns[schema.target];
  info.target = target.name;
  info.notes = text.header().notes;
  for (std::string& note : columns.notes()) info.notes.push_back(std::move(note));
  info.notes.push_back(fmt::format(
      "The target is \"{}\", taken as {}.{}{}", target.name, targets.text(), targets.advice(),
      text.header().target_column(request.target)
          ? ""
          : " It is the last column; use --target to choose another."));
  target.kind =
      targets.classes.empty() ? SchemaColumn::Kind::Number : SchemaColumn::Kind::Categories;
  target.categories = std::move(targets.classes);
  table.numbers = std::move(targets.numbers);
  table.labels = std::move(targets.labels);
  return table;
}

/// Of the raw values, which unlike scaled ones are the same in every build.
std::string fingerprint_of(const TableValues& table) {
  Fingerprint sum;
  sum.add_values(table.inputs).add_values(table.numbers).add_values(table.labels);
  for (const SchemaColumn& column : table.schema.columns) {
    for (const std::string& category : column.categories) sum.add(category);
  }
  return sum.text();
}

DataInfo describe_table(const DataRequest& request, const Indexing& indexing) {
  const Normalization normalization = parse_normalization(request.normalize);
  DataInfo info{.is_table = true, .is_sorted = true};
  const auto table = std::make_shared<TableValues>(read_values(request, indexing, info));
  info.name = std::filesystem::canonical(request.name).string();
  info.channels = static_cast<Index>(table->features);
  info.fingerprint = fingerprint_of(*table);
  const Division& division = table->schema.division = stratified(table->labels);
  const auto labels_in = [&](const std::vector<Index>& split) {
    Labels labels(split.size());
    for (std::size_t i = 0; i < split.size(); ++i) labels[i] = table->labels[split[i]];
    return labels;
  };
  count_classes(table->schema.columns[table->schema.target].categories, labels_in(division.train),
                labels_in(division.test), info);
  prepare_values(*table, normalization, info);
  info.split = fmt::format("For testing, {} of the {} rows are held out.", division.test.size(),
                           table->labels.size());
  info.stamp = stamped(stamped(0, info.fingerprint), request.normalize);
  info.table = std::shared_ptr<const TableSchema>(table, &table->schema);
  info.open = [table](Index /*resolution*/) { return open_table(table); };
  return info;
}

}  // namespace

DataInfo describe_csv(const DataRequest& request, const Indexing& indexing) {
  try {
    if (!request.labels.empty())
      throw InputError("a labels file goes with a folder of images. Leave it out");
    return describe_table(request, indexing);
  } catch (const InputError& error) {
    reject_csv(request.name, error);
  }
}

}  // namespace mantissa
