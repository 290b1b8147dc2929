#include "core/analysis/run_comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/analysis/step_statistics.hpp"
#include "core/base/stamp.hpp"
#include "core/base/text.hpp"

namespace mantissa {
namespace {

enum class Importance : std::uint8_t {
  Model,    ///< Runs match only if these are equal.
  Detail,   ///< Likewise, but a caption leaves it out while it has its usual value.
  Length,   ///< No bar to a match.
  Hardware  ///< Like `Model`, in a sentence of its own.
};

struct Trait {
  Importance importance;
  std::string value;  ///< What is compared.
  std::string text;   ///< What is shown. Empty where it does not apply.
  bool usual = false;
};

Trait trait(Importance importance, const std::string& text, bool usual = false) {
  return {importance, text, text, usual};
}

Trait path_trait(Importance importance, std::string_view prefix, const std::string& path) {
  const std::string name = std::filesystem::path(path).filename().string();
  return {importance, path, path.empty() ? "" : std::string(prefix) + name};
}

/// A file may have been edited between two runs, so its name comes with a short sum of its text.
Trait model_trait(const Settings& settings) {
  if (settings.model_text.empty()) return trait(Importance::Model, settings.model);
  return {Importance::Model, settings.model_text,
          fmt::format("{} #{:04x}", std::filesystem::path(settings.model).filename().string(),
                      stamped(0, settings.model_text) & 0xffff)};
}

std::string changes_text(const RunRecord& run, Change::Kind kind) {
  std::vector<std::string> texts;
  for (const Change& change : run.changes) {
    if (change.kind == kind)
      texts.push_back(fmt::format("{} after step {}", to_text(change), change.step));
  }
  return join(texts, ", ");
}

/// The same list, in the same order, for every run.
std::vector<Trait> traits_of(const RunRecord& run) {
  using enum Importance;
  const Settings& s = run.settings;
  const bool images = s.resolution > 0;
  const bool adam = s.optimizer == OptimizerKind::Adam;
  const int threads = run.device.threads;
  const auto when = [](bool applies, const std::string& text) { return applies ? text : ""; };
  return {
      model_trait(s),
      trait(Model, when(s.width > 0, fmt::format("width {}", s.width))),
      trait(Model, when(s.depth > 0, fmt::format("depth {}", s.depth))),
      path_trait(Model, "", s.data),
      path_trait(Model, "labels ", s.labels),
      trait(Model, when(!s.target.empty(), "target " + s.target)),
      trait(Detail, run.task == Task::Regression ? "regression" : "classes",
            s.target_kind == TargetKind::Automatic),
      {Model, s.pipeline, std::string(to_text(run.pipeline)),
       s.pipeline == Settings::automatic && run.pipeline == Pipeline::Serial},
      trait(Model, when(s.cache_limit > 0 && has_cache(run.pipeline),
                        "cache of " + bytes_text(s.cache_limit))),
      trait(Model, when(images, fmt::format("{} px", s.resolution))),
      trait(Model, fmt::format("batch {}", s.batch)),
      trait(Length, fmt::format("{} steps", s.steps)),
      trait(Model, adam ? "Adam" : "SGD"),
      trait(Model, fmt::format("lr {}", s.learning_rate)),
      trait(Detail, when(!adam, fmt::format("momentum {}", s.momentum)), s.momentum == 0),
      trait(Detail, when(adam, fmt::format("epsilon {}", s.adam_epsilon)),
            s.adam_epsilon == OptimizerRule{}.epsilon),
      trait(Detail, fmt::format("weight decay {}", s.weight_decay), s.weight_decay == 0),
      trait(Length, s.loss_scale ? "loss scale " + to_text(*s.loss_scale) : ""),
      trait(Length, s.rounding ? fmt::format("{} rounding", to_text(*s.rounding)) : ""),
      trait(Model, when(s.validation > 0, fmt::format("{} held out for validation", s.validation))),
      trait(Model, changes_text(run, Change::Kind::LearningRate)),
      trait(Length, changes_text(run, Change::Kind::LossScale)),
      trait(Model, fmt::format("seed {}", s.seed)),
      trait(Detail, s.shuffle ? "shuffled" : "unshuffled", s.shuffle),
      trait(Detail, when(images, fmt::format("{} pixels", to_text(s.pixel_range))),
            s.pixel_range == PixelRange::Signed),
      path_trait(Model, "weights ", s.weights),
      trait(Hardware, run.device.name),
      trait(Hardware, when(!run.device.is_card(),
                           fmt::format("{} thread{}", threads, threads == 1 ? "" : "s"))),
      trait(Hardware, run.device.instruction_set),
  };
}

class TraitTable {
 public:
  explicit TraitTable(std::span<const RunRecord* const> runs) {
    for (const RunRecord* run : runs) rows_.push_back(traits_of(*run));
  }

  const std::vector<Trait>& of(std::size_t run) const { return rows_[run]; }

  bool is_shared(std::size_t column) const {
    return std::all_of(rows_.begin(), rows_.end(), [&](const std::vector<Trait>& row) {
      return row[column].value == rows_.front()[column].value;
    });
  }

  bool match(std::size_t a, std::size_t b) const {
    return std::equal(rows_[a].begin(), rows_[a].end(), rows_[b].begin(),
                      [](const Trait& x, const Trait& y) {
                        return x.importance == Importance::Length || x.value == y.value;
                      });
  }

  std::string differences(std::size_t run) const {
    std::vector<std::string> texts;
    for (std::size_t column = 0; column < rows_[run].size(); ++column) {
      const Trait& own = rows_[run][column];
      if (!is_shared(column) && !own.text.empty() && !own.usual) texts.push_back(own.text);
    }
    return join(texts, ", ");
  }

 private:
  std::vector<std::vector<Trait>> rows_;
};

/// Of the matching FP32 runs: itself, then one as long as it, then the one that got furthest.
const RunRecord* find_baseline(std::span<const RunRecord> runs, const TraitTable& table,
                               std::size_t run) {
  const RunRecord* best = nullptr;
  const auto merit = [&](const RunRecord& other) {
    return std::tuple(&other == &runs[run], other.settings.steps == runs[run].settings.steps,
                      other.summary.figures.steps);
  };
  for (std::size_t other = 0; other < runs.size(); ++other) {
    if (runs[other].recipe.name != "fp32" || runs[other].forked_at() > 0 ||
        !table.match(run, other))
      continue;
    if (best == nullptr || merit(runs[other]) > merit(*best)) best = &runs[other];
  }
  return best;
}

void add_ratios(const RunRecord& run, const RunRecord& baseline, Standing& standing) {
  const StepFigures& own = run.summary.figures;
  const StepFigures& other = baseline.summary.figures;
  standing.memory_ratio =
      static_cast<double>(memory_of(run)) / static_cast<double>(memory_of(baseline));
  if (!run.emulated && !baseline.emulated) {
    standing.speed_ratio = speed_of(run) / speed_of(baseline);
  }
  if (own.steps == other.steps && run.settings.eval_images == baseline.settings.eval_images) {
    standing.accuracy_gap = run.summary.quality.accuracy - baseline.summary.quality.accuracy;
  }
}

}  // namespace

std::vector<Standing> compare_runs(std::span<const RunRecord> runs) {
  std::vector<const RunRecord*> all;
  for (const RunRecord& run : runs) all.push_back(&run);
  const TraitTable table(all);
  std::vector<Standing> standings(runs.size());
  std::map<std::string, int> uses;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    Standing& standing = standings[run];
    standing.differences = table.differences(run);
    standing.label = runs[run].recipe.title;
    if (const Index fork = runs[run].forked_at(); fork > 0)
      standing.label += fmt::format(" from step {}", fork);
    if (!standing.differences.empty()) standing.label += ", " + standing.differences;
    if (const int use = ++uses[standing.label]; use > 1) standing.label += fmt::format(" #{}", use);
    standing.baseline = find_baseline(runs, table, run);
    if (standing.baseline != nullptr) add_ratios(runs[run], *standing.baseline, standing);
  }
  return standings;
}

std::string caption_for(std::span<const RunRecord* const> runs) {
  if (runs.empty()) return {};
  const TraitTable table(runs);
  std::vector<std::string> settings;
  std::vector<std::string> hardware;
  for (std::size_t column = 0; column < table.of(0).size(); ++column) {
    const Trait& first = table.of(0)[column];
    if (!table.is_shared(column) || first.text.empty() || first.usual) continue;
    (first.importance == Importance::Hardware ? hardware : settings).push_back(first.text);
  }
  std::string caption;
  if (!settings.empty()) caption += fmt::format("Settings: {}. ", join(settings, ", "));
  if (!hardware.empty()) caption += fmt::format("Measured on {}. ", join(hardware, ", "));
  std::set<std::string> credits;
  for (const RunRecord* run : runs) {
    if (!run->data_credit.empty() && credits.insert(run->data_credit).second) {
      caption += fmt::format("Data: {}. ", run->data_credit);
    }
  }
  return std::string(trimmed(caption));
}

std::string to_text(const Change& change) {
  if (change.from) return "forked from " + change.from->title;
  return fmt::format("{} {}", change.kind == Change::Kind::LossScale ? "loss scale" : "lr",
                     change.value);
}

Index memory_of(const RunRecord& run) {
  return run.summary.peak_bytes > 0 ? run.summary.peak_bytes : run.memory.peak.total();
}

double speed_of(const RunRecord& run) {
  const StepFigures& figures = run.summary.figures;
  const bool cold =
      run.summary.status == Status::Diverged && figures.steps <= StepStatistics::warm_up_steps;
  return cold ? not_a_number : figures.images_per_second;
}

std::string_view speed_kind(const RunRecord& run) {
  return run.emulated ? "measured, emulated" : "measured";
}

}  // namespace mantissa
