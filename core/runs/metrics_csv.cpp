#include "core/runs/metrics_csv.hpp"

#include <fmt/core.h>

#include "core/base/csv.hpp"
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

[[noreturn]] void reject_row(const CsvRow& row, const std::string& fault) {
  throw InputError(fmt::format("line {}: {}", row.line, fault));
}

/// The file may have been through a spreadsheet, which can add and move columns.
class MetricsParser {
 public:
  explicit MetricsParser(const CsvRow& header) {
    const std::vector<std::string>& names = header.cells;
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
        reject_row(header, fmt::format("there is no column \"{}\"", name));
      positions_.push_back(position(name));
    });
  }

  StepMetrics step_in(CsvRow row, Index last_step) const {
    if (row.cells.size() > width_)
      reject_row(row, fmt::format("there are {} cells, not {}", row.cells.size(), width_));
    row.cells.resize(width_);
    StepMetrics metrics;
    auto position = positions_.begin();
    for_each_column(metrics, with_generator_, [&]<class T>(std::string_view name, T& field) {
      const std::size_t place = *position++;
      if (place == width_) return;
      const std::string& cell = row.cells[place];
      // No cell has thousands separators, so a comma in one is decimal whatever splits the row.
      const auto value = csv_number(cell, ';');
      if (!value) reject_row(row, fmt::format("the {} \"{}\" is not a number", name, cell));
      const bool is_a_step = *value >= 1 && *value <= static_cast<double>(last_step);
      if (name == "step" && !is_a_step)
        reject_row(row, fmt::format("the run has no step {}", cell));
      field = static_cast<T>(*value);
    });
    return metrics;
  }

 private:
  std::size_t width_ = 0;
  bool with_generator_ = false;
  std::vector<std::size_t> positions_;
};

void note_fault(MetricsFile& file, std::string_view fault) {
  if (file.fault.empty()) file.fault = fault;
}

/// Each row goes to the place of its own number, so that a damaged one costs no other.
void read_rows(std::string_view text, Index last_step, MetricsFile& file) {
  CsvReader reader(text);
  const MetricsParser parser(reader.next());
  std::vector<StepMetrics>& steps = file.steps;
  while (!reader.is_done()) {
    CsvRow row = reader.next();
    if (row.cells.empty()) continue;
    const auto line = row.line;
    try {
      const StepMetrics metrics = parser.step_in(std::move(row), last_step);
      if (const Index due = std::ssize(steps) + 1; metrics.step != due) {
        note_fault(file, fmt::format("line {}: step {} stands where step {} belongs", line,
                                     metrics.step, due));
      }
      while (std::ssize(steps) < metrics.step)
        steps.push_back(StepMetrics::missing(std::ssize(steps) + 1));
      steps[metrics.step - 1] = metrics;
    } catch (const InputError& error) {
      note_fault(file, error.what());
    }
  }
}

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

std::vector<StepMetrics> parse_metrics_rows(Task task, std::string_view rows) {
  const std::string text = metrics_header(task).append(rows);
  CsvReader reader(text);
  const MetricsParser parser(reader.next());
  std::vector<StepMetrics> steps;
  while (!reader.is_done()) {
    if (CsvRow row = reader.next(); !row.cells.empty())
      steps.push_back(parser.step_in(std::move(row), Settings::max_steps));
  }
  return steps;
}

MetricsFile read_metrics(const std::filesystem::path& path, bool may_be_cut, Index known_steps) {
  std::string text = read_file(path, max_history_bytes);
  if (may_be_cut) text.resize(text.rfind('\n') + 1);
  MetricsFile file;
  if (may_be_cut && text.empty()) return file;
  const Index rows = std::max(std::count(text.begin(), text.end(), '\n'),
                              std::count(text.begin(), text.end(), '\r'));
  file.steps.reserve(rows);
  try {
    read_rows(text, std::max(rows, known_steps), file);
  } catch (const InputError& error) {
    note_fault(file, error.what());
  }
  return file;
}

}  // namespace mantissa
