#include "core/experiments/tuning_file.hpp"

#include "core/base/files.hpp"
#include "core/runs/json_fields.hpp"

namespace mantissa {

// Argument-dependent lookup does not see into an anonymous namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace)
static Names names_of(Outcome /*tag*/) {
  return {outcome_names.begin(), outcome_names.end()};
}

namespace json {

static void fields(Is<Trial> auto& trial, const auto& visit) {
  visit("recipe", trial.recipe);
  visit("outcome", trial.outcome);
  visit("reason", trial.reason);
  visit("peak_bytes", trial.bytes);
  visit("images_per_second", trial.images_per_second);
  visit("emulated", trial.emulated);
  visit("quality", trial.quality);
  visit("loss_of_quality", trial.loss);
}

static void fields(Is<Tuning> auto& tuning, const auto& visit) {
  visit("goal", tuning.options.goal);
  visit("tolerance", tuning.options.tolerance);
  visit("allowed_loss", tuning.allowed_loss);
  visit("seeds", tuning.options.seeds);
  visit("choice", tuning.choice);
  visit("conclusion", tuning.conclusion);
  visit("trials", tuning.trials);
  visit("task", tuning.task);
  visit("device", tuning.device);
  visit("estimated_on", tuning.estimated_on);
  visit("settings", tuning.settings);
  visit("offers", Added(tuning.offers));
}
// NOLINTEND(misc-use-anonymous-namespace)

}  // namespace json

namespace {

constexpr int tuning_format_version = 1;

}  // namespace

std::string tuning_to_json(const Tuning& tuning) {
  return json::versioned_text(tuning_format_version, tuning);
}

void write_tuning(const std::filesystem::path& folder, const Tuning& tuning) {
  write_file(folder / tuning_file, tuning_to_json(tuning));
}

std::optional<Tuning> read_tuning(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / tuning_file;
  if (!is_there(path)) return std::nullopt;
  Tuning tuning;
  json::read_versioned(path, tuning_format_version, tuning);
  return tuning;
}

}  // namespace mantissa
