#include "ui/session/run_set.hpp"

namespace mantissa::ui {

int usual_colour(const Recipe& recipe) {
  const auto presets = all_presets();
  const auto preset = std::find_if(presets.begin(), presets.end(), [&](const Preset& candidate) {
    return candidate.recipe.name == recipe.name;
  });
  return static_cast<int>(preset - presets.begin());
}

RunSet::RunSet(std::vector<RunRecord> runs) {
  for (RunRecord& run : runs) add(std::move(run));
}

std::vector<int> RunSet::visible() const {
  std::vector<int> shown;
  for (int run = 0; run < size(); ++run) {
    if (!is_hidden(run)) shown.push_back(run);
  }
  return shown;
}

void RunSet::add(RunRecord run) {
  const auto taken = [&](int colour) {
    return std::any_of(looks_.begin(), looks_.end(),
                       [&](const Look& look) { return look.colour == colour; });
  };
  int colour = usual_colour(run.recipe);
  if (taken(colour)) colour = 0;
  while (taken(colour)) ++colour;
  looks_.push_back({colour});
  runs_.push_back(std::move(run));
  standings_ = compare_runs(runs_);
}

void RunSet::remove(int run) {
  runs_.erase(runs_.begin() + run);
  looks_.erase(looks_.begin() + run);
  standings_ = compare_runs(runs_);
}

void RunSet::clear() {
  runs_.clear();
  looks_.clear();
  standings_.clear();
}

}  // namespace mantissa::ui
