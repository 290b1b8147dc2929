#include "ui/session/run_set.hpp"

#include <set>

namespace mantissa::ui {

int default_colour(const Recipe& recipe) {
  const auto presets = all_presets();
  const auto preset = std::find_if(presets.begin(), presets.end(), [&](const Preset& candidate) {
    return candidate.recipe.name == recipe.name;
  });
  return static_cast<int>(preset - presets.begin());
}

RunSet::RunSet(Results results)
    : tuning(std::move(results.tuning)),
      sweep(std::move(results.sweep)),
      lesson(std::move(results.lesson)) {
  add(std::move(results.runs));
}

std::vector<int> RunSet::listed() const {
  std::vector<int> firsts;
  for (int run = 0; run < size(); ++run) {
    if (first_seed(run) == run) firsts.push_back(run);
  }
  return firsts;
}

std::vector<int> RunSet::visible() const {
  std::vector<int> shown = listed();
  std::erase_if(shown, [&](int run) { return is_hidden(run); });
  return shown;
}

void RunSet::add(std::vector<RunRecord> runs) {
  std::move(runs.begin(), runs.end(), std::back_inserter(runs_));
  comparisons_ = compare_runs(runs_);
  std::set<int> taken;
  for (const Look& look : looks_) taken.insert(look.colour);
  for (auto run = static_cast<int>(looks_.size()); run < size(); ++run) {
    int place = default_colour(runs_[run].recipe);
    if (taken.contains(place)) place = 0;
    while (taken.contains(place)) ++place;
    looks_.push_back({first_seed(run) == run ? place : colour(first_seed(run))});
    taken.insert(looks_.back().colour);
  }
}

void RunSet::remove(int run) {
  runs_.erase(runs_.begin() + run);
  looks_.erase(looks_.begin() + run);
  comparisons_ = compare_runs(runs_);
}

void RunSet::clear() {
  runs_.clear();
  looks_.clear();
  comparisons_.clear();
}

}  // namespace mantissa::ui
