#include "core/runs/measured_speed.hpp"

#include <fmt/core.h>

#include "core/base/csv.hpp"
#include "core/base/encoding.hpp"
#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/resources.hpp"
#include "core/base/text.hpp"
#include "core/models/catalogue.hpp"

namespace mantissa {
namespace {

constexpr std::string_view file_name = "measured_speeds.csv";

auto all_but_recipe(const SpeedCase& each) {
  return std::tie(each.model, each.parameters, each.resolution, each.batch, each.optimizer);
}

std::string title_of(const SpeedCase& each) {
  if (each.resolution == 0)
    return fmt::format("{} with {} weights and batch {}", each.model, each.parameters, each.batch);
  return fmt::format("{} at {} px and batch {}", each.model, each.resolution, each.batch);
}

class Row {
 public:
  Row(const CsvTable& table, const CsvRow& row) : table_(table), row_(row) {}

  const std::string& text(std::string_view column) const { return row_.cells[place(column)]; }

  void require(bool holds, std::string_view column, std::string_view wanted) const {
    if (holds) return;
    throw InputError(fmt::format("{} must be {}", table_.place_of(row_, place(column)), wanted));
  }

  double number(std::string_view column, double min) const {
    const double value = table_.number(text(column)).value_or(-1);
    require(value >= min && value < 1e15, column, fmt::format("a number from {}", min));
    return value;
  }

  Index count(std::string_view column) const {
    const double value = number(column, 0);
    require(value == std::trunc(value), column, "a whole number");
    return static_cast<Index>(value);
  }

  SpeedCase speed_case() const {
    const std::string optimizer = lower_case(text("optimizer"));
    require(is_built_in_model(text("model")), "model", "a built-in model");
    require(optimizer == "adam" || optimizer == "sgd", "optimizer", "adam or sgd");
    return {{.model = lower_case(text("model")),
             .resolution = count("resolution"),
             .batch = count("batch"),
             .optimizer = optimizer == "adam" ? OptimizerKind::Adam : OptimizerKind::Sgd},
            count("parameters"),
            find_recipe(text("precision"))};
  }

 private:
  std::size_t place(std::string_view column) const {
    if (const auto found = table_.column(column)) return *found;
    throw InputError(fmt::format("its header has no column {}", column));
  }

  const CsvTable& table_;
  const CsvRow& row_;
};

}  // namespace

SpeedCase::SpeedCase(const Settings& settings, Index weights, Recipe in_recipe)
    : model(settings.model),
      parameters(weights),
      resolution(settings.resolution),
      batch(settings.step_examples()),
      optimizer(settings.optimizer),
      recipe(std::move(in_recipe)) {}

MeasuredSpeeds::MeasuredSpeeds() {
  const std::filesystem::path own = config_folder() / file_name;
  if (config_folder().empty() || !is_there(own)) {
    if (!resources_in(file_name).empty()) read(resource(file_name));
    return;
  }
  try {
    read(read_text(own));
  } catch (const InputError& error) {
    speeds_.clear();
    std::string_view cause = error.what();
    if (cause.ends_with('.')) cause.remove_suffix(1);
    fault_ =
        fmt::format("{} is not used: {}. Restore it as scripts/gpu-check wrote it, or delete it.",
                    own.string(), cause);
  }
}

void MeasuredSpeeds::read(std::string_view text) {
  const CsvTable table(text);
  for (const CsvRow& cells : table.rows()) {
    const Row row(table, cells);
    if (speeds_.empty()) gpu_ = row.text("gpu");
    row.require(!gpu_.empty() && row.text("gpu") == gpu_, "gpu", "one GPU's name in every row");
    speeds_.emplace_back(row.speed_case(), row.number("images_per_second", 0.001));
  }
}

std::optional<double> MeasuredSpeeds::find(const SpeedCase& wanted) const {
  for (const auto& [each, speed] : speeds_) {
    if (all_but_recipe(each) == all_but_recipe(wanted) && each.recipe.has_fields_of(wanted.recipe))
      return speed;
  }
  return std::nullopt;
}

std::string MeasuredSpeeds::note_on(std::span<const SpeedCase> cases) const {
  std::vector<std::string> titles;
  std::vector<std::vector<std::string>> speeds;
  for (const SpeedCase& each : cases) {
    const std::optional<double> speed = find(each);
    if (!speed) continue;
    const std::string title = title_of(each);
    const auto place = std::find(titles.begin(), titles.end(), title) - titles.begin();
    if (place == std::ssize(titles)) {
      titles.push_back(title);
      speeds.emplace_back();
    }
    const std::string text = fmt::format("{} in {}", rate_text(*speed), each.recipe.title);
    if (std::count(speeds[place].begin(), speeds[place].end(), text) == 0)
      speeds[place].push_back(text);
  }
  if (titles.empty()) return fault_;
  for (std::size_t i = 0; i < titles.size(); ++i) titles[i] += ": " + join(speeds[i], ", ");
  return fmt::format("Measured on {} with Mantissa, in examples per second. {}.", gpu_,
                     join(titles, "; "));
}

}  // namespace mantissa
