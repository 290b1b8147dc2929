#include "core/data/table_text.hpp"

#include <fmt/core.h>

#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace mantissa {

TableText::TableText(const std::filesystem::path& file, const DataRequest& request) {
  constexpr Index max_file_bytes = Index{1} << 30;
  std::error_code error;
  const auto size = static_cast<Index>(std::filesystem::file_size(file, error));
  if (error) throw InputError(error.message());
  if (size > max_file_bytes)
    throw InputError("it is over the limit of " + bytes_text(max_file_bytes));
  const std::string bytes = read_file(file, max_file_bytes);
  encoding_ = encoding_of(bytes);
  text_ = as_utf8(bytes, encoding_);
  splitting_ = checked_splitting(text_);
  header_ = find_header(text_, splitting_, request);
}

TableSchema TableText::schema() const {
  TableSchema schema{.encoding = encoding_,
                     .separator = splitting_.separator,
                     .quote = has_single_quotes_ ? '\'' : '"',
                     .has_header = header_.is_there,
                     .first_line = header_.first_line};
  for (const std::string& name : header_.names) schema.columns.push_back({name});
  return schema;
}

void TableText::for_each_row(const Indexing& indexing,
                             const std::function<void(const CsvRow&, Index number)>& visit) {
  const Index width = std::ssize(header_.names);
  const Index report_every = ceil_div(1'000'000, width);
  CsvReader reader(text_, splitting_.separator);
  CsvRow row;
  for (Index number = 0; !reader.is_done();) {
    reader.read(row);
    if (row.cells.empty() || row.line < header_.first_line) continue;
    if (number % report_every == 0) indexing.report(fmt::format("reading row {}", row.line));
    if (static_cast<std::size_t>(number * width) > CsvTable::max_cells)
      throw InputError(fmt::format("it has over {} cells", CsvTable::max_cells));
    check_width(row);
    row.cells.resize(width);
    visit(row, number++);
  }
  has_single_quotes_ = reader.has_met_single_quotes();
}

void TableText::check_width(const CsvRow& row) const {
  const std::size_t width = header_.names.size();
  // Between spaces, nothing shows which cell is missing.
  const bool is_short = splitting_.separator == ' ' && row.width < width;
  if (row.cells.size() <= width && !is_short) return;
  throw InputError(fmt::format("row {} has {} cells, and the {} has {}. {}", row.line,
                               row.cells.size(), header_.is_there ? "header" : "first row", width,
                               is_short ? "Write NA for a missing cell"
                                        : "Put quotes around a cell that holds the separator"));
}

void reject_csv(const std::filesystem::path& file, const std::exception& fault) {
  std::string_view clause = trimmed(fault.what());
  if (clause.ends_with('.')) clause.remove_suffix(1);
  throw InputError(fmt::format("{} cannot be used: {}.", file.string(), clause));
}

}  // namespace mantissa
