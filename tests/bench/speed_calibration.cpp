// Fits the speed estimate's constants to measured speeds, and prints its error on GPUs and models
// that were left out of the fit.
//
//   speed-calibration SPEEDS.csv
//
// The columns are gpu, model, resolution, batch, recipe, layout and images_per_second.
#include <fmt/core.h>

#include <array>
#include <iostream>

#include "core/base/csv.hpp"
#include "core/base/files.hpp"
#include "core/compile/pytorch_step.hpp"
#include "core/planner/speed_estimate.hpp"
#include "core/train/setup.hpp"

namespace mantissa {
namespace {

struct Constant {
  const char* name;
  double SpeedConstants::*field;
  double expected;  ///< A constant that the rows say little of stays near this.
  double most;
};

constexpr std::array constants{
    Constant{"plain_share", &SpeedConstants::plain_share, 0.7, 1},
    Constant{"tensor_share", &SpeedConstants::tensor_share, 0.6, 1},
    Constant{"bandwidth_share", &SpeedConstants::bandwidth_share, 0.8, 1},
    Constant{"narrow_share", &SpeedConstants::narrow_share, 0.7, 1},
    Constant{"layout_passes", &SpeedConstants::layout_passes, 2, 4},
    Constant{"depthwise_passes", &SpeedConstants::depthwise_passes, 2, 10},
    Constant{"op_us", &SpeedConstants::op_us, 50, 200}};

struct Row {
  GpuSpec gpu;
  Settings settings;
  Recipe recipe;
  ImageLayout layout;
  StepWork work;
  double measured;

  double ratio(const SpeedConstants& with) const {
    return estimate_speed(work, settings.batch, recipe, gpu, layout, with).central() / measured;
  }
};

std::vector<Row> read_rows(const std::string& path) {
  const CsvTable table(read_file(path));
  std::vector<Row> rows;
  for (const CsvRow& row : table.rows()) {
    const auto cell = [&](const char* name) {
      return row.cells.at(table.column(name).value_or(-1));
    };
    Settings settings{.model = cell("model"),
                      .resolution = std::stol(cell("resolution")),
                      .batch = std::stol(cell("batch"))};
    const StepWork work = work_of(resolved_model(settings, 3, 1000), {.batch = settings.batch});
    rows.push_back({find_gpu(cell("gpu")), settings, find_recipe(cell("recipe")),
                    cell("layout") == "nhwc" ? ImageLayout::Nhwc : ImageLayout::Nchw, work,
                    std::stod(cell("images_per_second"))});
  }
  return rows;
}

/// Least squares of the logarithms, one constant at a time.
SpeedConstants fit(const std::vector<Row>& rows) {
  constexpr double pull = 0.05;
  const auto misfit = [&](const SpeedConstants& with) {
    double sum = 0;
    for (const Row& row : rows) sum += std::pow(std::log(row.ratio(with)), 2);
    for (const Constant& each : constants)
      sum += pull * std::pow(std::log(with.*each.field / each.expected), 2);
    return sum;
  };
  SpeedConstants best;
  for (const Constant& each : constants) best.*each.field = each.expected;
  for (int round = 0; round < 400; ++round) {
    for (const Constant& each : constants) {
      for (const double sign : {-1, 1}) {
        SpeedConstants tried = best;
        tried.*each.field =
            std::min(each.most, best.*each.field * std::exp(sign * 0.1 * std::pow(0.98, round)));
        if (misfit(tried) < misfit(best)) best = tried;
      }
    }
  }
  return best;
}

template <class ConstantsFor>
void report(std::string_view title, const std::vector<Row>& rows,
            const ConstantsFor& constants_for) {
  fmt::print("\n{}\n", title);
  std::vector<double> errors;
  Index inside = 0;
  for (const Row& row : rows) {
    const double ratio = row.ratio(constants_for(row));
    errors.push_back(100 * std::abs(ratio - 1));
    inside += std::max(ratio, 1 / ratio) <= SpeedEstimate::spread ? 1 : 0;
    fmt::print("  {:+4.0f}%  {} {} {} batch {} {}\n", 100 * (ratio - 1), row.gpu.name,
               row.settings.model, row.recipe.name, row.settings.batch,
               row.layout == ImageLayout::Nhwc ? "nhwc" : "nchw");
  }
  std::sort(errors.begin(), errors.end());
  fmt::print("  median {:.0f}%, worst {:.0f}%; {} of {} lie in the range\n",
             (errors.at(errors.size() / 2) + errors.at((errors.size() - 1) / 2)) / 2, errors.back(),
             inside, rows.size());
}

void calibrate(const std::vector<Row>& rows) {
  const SpeedConstants fitted = fit(rows);
  for (const Constant& each : constants) fmt::print("{} = {:.2g}\n", each.name, fitted.*each.field);
  const auto fit_without = [&](const auto& is_left_out) {
    std::vector<Row> others = rows;
    std::erase_if(others, is_left_out);
    return fit(others);
  };
  report("With the built-in constants", rows, [](const Row&) { return SpeedConstants{}; });
  report("With each GPU left out", rows, [&](const Row& row) {
    return fit_without([&](const Row& other) { return other.gpu.name == row.gpu.name; });
  });
  report("With each model left out", rows, [&](const Row& row) {
    return fit_without(
        [&](const Row& other) { return other.settings.model == row.settings.model; });
  });
}

}  // namespace
}  // namespace mantissa

int main(int argc, char** argv) {
  try {
    mantissa::calibrate(mantissa::read_rows(argc == 2 ? argv[1] : "SPEEDS.csv"));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
