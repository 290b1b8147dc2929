#include "core/runs/metrics_csv.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

/// Calls `visit(name, field)` for each column, in order.
template <class Metrics, class Visit>
void for_each_column(Metrics& metrics, bool with_generator, const Visit& visit) {
  visit("step", metrics.step);
  visit("loss", metrics.main.loss);
  visit("step_ms", metrics.step_ms);
  visit("loss_scale", metrics.main.loss_scale);
  visit("skipped", metrics.main.skipped);
  visit("grad_norm", metrics.main.gradient_norm);
  visit("data_ms", metrics.data_ms);
  visit("upload_ms", metrics.parts.upload_ms);
  visit("forward_ms", metrics.parts.phase_ms[0]);
  visit("backward_ms", metrics.parts.phase_ms[1]);
  visit("update_ms", metrics.parts.phase_ms[2]);
  visit("overhead_ms", metrics.overhead_ms);
  if (!with_generator) return;
  visit("generator_loss", metrics.generator.loss);
  visit("generator_loss_scale", metrics.generator.loss_scale);
  visit("generator_skipped", metrics.generator.skipped);
  visit("generator_grad_norm", metrics.generator.gradient_norm);
}

/// Splits the rows of a file that may have been through a spreadsheet, which can add a byte-order
/// mark and quotes, and use semicolons or tabs with decimal commas. `CsvTable` would keep a string
/// for each cell of a million rows.
class Dialect {
 public:
  explicit Dialect(std::string_view header) {
    const auto found = header.find_first_of(",;\t");
    if (found != std::string_view::npos) separator_ = header[found];
  }

  std::vector<std::string_view> cells(std::string_view line) const {
    std::vector<std::string_view> cells = split(line, separator_);
    for (std::string_view& cell : cells) {
      if (cell.starts_with("\xEF\xBB\xBF")) cell.remove_prefix(3);
      cell = trimmed(cell);
      if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"') {
        cell = cell.substr(1, cell.size() - 2);
      }
    }
    return cells;
  }

  static std::optional<double> number(std::string_view cell) {
    if (cell.find(',') == std::string_view::npos) return parse_double(cell);
    std::string pointed(cell);
    std::replace(pointed.begin(), pointed.end(), ',', '.');
    return parse_double(pointed);
  }

 private:
  char separator_ = ',';
};

class MetricsParser {
 public:
  MetricsParser(std::filesystem::path path, std::string_view header)
      : path_(std::move(path)), dialect_(header) {
    const auto names = dialect_.cells(header);
    width_ = names.size();
    const auto position = [&](std::string_view name) {
      return static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin());
    };
    with_generator_ = position("generator_loss") < width_;
    const StepMetrics example;
    for_each_column(example, with_generator_, [&](std::string_view name, auto) {
      // The parts of a step's time may have been deleted as clutter.
      const bool is_needed = !name.ends_with("_ms") || name == "step_ms" || name == "data_ms";
      if (position(name) == width_ && is_needed)
        reject(1, fmt::format("there is no column \"{}\"", name));
      positions_.push_back(position(name));
    });
  }

  StepMetrics row(std::string_view text, std::size_t line, Index step) const {
    const auto cells = dialect_.cells(text);
    if (cells.size() != width_) {
      reject(line, fmt::format("there are {} cells, not {}", cells.size(), width_));
    }
    StepMetrics metrics;
    auto position = positions_.begin();
    for_each_column(metrics, with_generator_, [&]<class T>(std::string_view name, T& field) {
      const std::size_t place = *position++;
      if (place == width_) return;
      const std::string_view cell = cells[place];
      const auto value = Dialect::number(cell);
      if (!value) reject(line, fmt::format("the {} \"{}\" is not a number", name, cell));
      if (name == "step" && *value != static_cast<double>(step)) {
        reject(line, fmt::format("step {} stands where step {} belongs", cell, step));
      }
      field = static_cast<T>(*value);
    });
    return metrics;
  }

 private:
  [[noreturn]] void reject(std::size_t line, const std::string& fault) const {
    throw InputError(fmt::format("{}, line {}: {}. Restore the file as Mantissa wrote it.",
                                 path_.string(), line, fault));
  }

  std::filesystem::path path_;
  Dialect dialect_;
  std::size_t width_ = 0;
  bool with_generator_ = false;
  std::vector<std::size_t> positions_;
};

}  // namespace

std::string metrics_header(Task task) {
  std::string header;
  const StepMetrics example;
  for_each_column(example, traits_of(task).groups.size() > 1,
                  [&](std::string_view name, auto) { header.append(name).push_back(','); });
  header.back() = '\n';
  return header;
}

std::string metrics_row(Task task, const StepMetrics& metrics) {
  std::string row;
  for_each_column(metrics, traits_of(task).groups.size() > 1, [&](std::string_view, auto value) {
    row.append(exact_text(static_cast<double>(value))).push_back(',');
  });
  row.back() = '\n';
  return row;
}

std::vector<StepMetrics> read_metrics(const std::filesystem::path& path, bool may_be_cut) {
  const std::string text = read_file(path, max_history_bytes);
  std::vector<std::string_view> lines = split(text, '\n');
  if (may_be_cut) lines.pop_back();
  std::vector<StepMetrics> steps;
  if (lines.empty()) return steps;
  const MetricsParser parser(path, lines.front());
  steps.reserve(lines.size());
  for (std::size_t line = 1; line < lines.size(); ++line) {
    if (lines[line].find_first_not_of(",; \t\r") == std::string_view::npos) continue;
    steps.push_back(parser.row(lines[line], line + 1, std::ssize(steps) + 1));
  }
  return steps;
}

}  // namespace mantissa
