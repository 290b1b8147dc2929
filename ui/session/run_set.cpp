#include "ui/session/run_set.hpp"

namespace mantissa::ui {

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
  // A recipe has its own colour where that is free, so the charts of one report agree.
  const auto presets = all_presets();
  const auto preset = std::find_if(presets.begin(), presets.end(), [&](const Preset& candidate) {
    return candidate.recipe.name == run.recipe.name;
  });
  const auto taken = [&](int colour) {
    return std::any_of(looks_.begin(), looks_.end(),
                       [&](const Look& look) { return look.colour == colour; });
  };
  auto colour = static_cast<int>(preset - presets.begin());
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
