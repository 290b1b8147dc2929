#include "core/data/data_summary.hpp"

#include "core/base/text.hpp"
#include "core/data/preview.hpp"
#include "core/data/table_schema.hpp"

namespace mantissa {

DataSummary summary_of(const DataInfo& info) {
  DataSummary summary{.fingerprint = info.fingerprint,
                      .train_examples = info.train_examples,
                      .test_examples = info.test_examples,
                      .split = info.split,
                      .target = info.target,
                      .target_variance = info.target_variance,
                      .normalization = info.normalization};
  for (Index label = 0; label < info.classes; ++label)
    summary.classes.push_back(info.class_list.at(label).name);
  if (!info.is_table || !info.table) return summary;
  for (std::size_t number = 0; number < info.table->columns.size(); ++number) {
    const SchemaColumn& column = info.table->columns[number];
    if (number == info.table->target) continue;
    (column.kind == SchemaColumn::Kind::LeftOut ? summary.left_out : summary.columns)
        .push_back(column.name);
  }
  return summary;
}

std::string overview_of(const DataInfo& info) {
  std::string size = "The data has " + size_text(info);
  if (info.classes > 0) {
    size.pop_back();
    size += ": " + some_of(summary_of(info).classes, 20) + ".";
  }
  std::vector<std::string> sentences{size, info.split, info.normalization};
  std::erase(sentences, "");
  return join(sentences, " ");
}

}  // namespace mantissa
