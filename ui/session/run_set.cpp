#include "ui/session/run_set.hpp"

#include <set>
#include <utility>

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
      lesson(std::move(results.lesson)),
      left_out(std::move(results.left_out)) {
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
  int first_free = 0;
  for (auto run = static_cast<int>(looks_.size()); run < size(); ++run) {
    while (taken.contains(first_free)) ++first_free;
    const int own = default_colour(runs_[run].recipe);
    const int place = taken.contains(own) ? first_free : own;
    looks_.push_back({first_seed(run) == run ? place : colour(first_seed(run))});
    taken.insert(looks_.back().colour);
  }
}

int RunSet::remove_if(const std::function<bool(int run)>& goes) {
  std::vector<int> kept;
  for (int run = 0; run < size(); ++run) {
    if (!goes(run)) kept.push_back(run);
  }
  const int removed = size() - static_cast<int>(kept.size());
  if (removed == 0) return 0;
  std::vector<RunRecord> all = std::exchange(runs_, {});
  const std::vector<Look> looks = std::exchange(looks_, {});
  for (const int run : kept) {
    runs_.push_back(std::move(all[run]));
    looks_.push_back(looks[run]);
  }
  comparisons_ = compare_runs(runs_);
  return removed;
}

void RunSet::clear() {
  runs_.clear();
  looks_.clear();
  comparisons_.clear();
  left_out.clear();
}

}  // namespace mantissa::ui
