#include "core/runs/run_comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/base/text.hpp"
#include "core/base/user_text.hpp"
#include "core/data/tensor_data.hpp"
#include "core/runs/settings_table.hpp"
#include "core/runs/step_statistics.hpp"

namespace mantissa {
namespace {

using Effect = Setting::Effect;

std::string changes_text(const RunRecord& run, Change::Kind kind) {
  std::vector<std::string> texts;
  for (const Change& change : run.changes) {
    if (change.kind == kind)
      texts.push_back(fmt::format("{} after step {}", to_text(change), change.step));
  }
  return join(texts, ", ");
}

/// Something in which runs may differ.
struct TraitColumn {
  Effect effect = Effect::Results;
  bool is_hardware = false;           ///< A caption has those in a sentence of their own.
  std::vector<Setting::Trait> cells;  ///< One for each run, or one for all if they share it.

  bool is_shared() const { return cells.size() == 1; }
};

class TraitTable {
 public:
  explicit TraitTable(std::span<const RunRecord* const> runs) : runs_(runs) {
    if (runs.empty()) return;
    for (const Setting& setting : all_settings()) {
      if (setting.effect == Effect::None) continue;
      // Most settings are the same in all runs, and making their text for each is slow.
      const bool is_same = setting.own_trait == nullptr && all_have_the_same(setting.member);
      add({setting.effect}, is_same ? runs.first(1) : runs,
          [&](const RunRecord& run) { return setting.trait_of(run); });
    }
    using Run = const RunRecord&;
    add_text({Effect::Results},
             [](Run run) { return changes_text(run, Change::Kind::LearningRate); });
    add_text({Effect::Comparable},
             [](Run run) { return changes_text(run, Change::Kind::LossScale); });
    add_text({Effect::Results, true}, [](Run run) { return run.device.name; });
    add_text({Effect::Results, true}, [](Run run) {
      return run.device.is_gpu() ? "" : counted(run.device.threads, "thread");
    });
    add_instruction_sets();
  }

  const std::vector<TraitColumn>& columns() const { return columns_; }

  /// The same for runs that differ in no traits but those of one effect.
  std::string key_without(Effect left_out, std::size_t run) const {
    std::string key;
    for (const TraitColumn& column : columns_) {
      if (!column.is_shared() && column.effect != left_out)
        key.append(column.cells[run].value).push_back('\0');
    }
    return key;
  }

  std::string differences(std::size_t run, bool with_seed) const {
    std::vector<std::string> texts;
    for (const TraitColumn& column : columns_) {
      if (column.is_shared() || (column.effect == Effect::Seed && !with_seed)) continue;
      if (!column.cells[run].text.empty()) texts.push_back(column.cells[run].text);
    }
    return join(texts, ", ");
  }

 private:
  bool all_have_the_same(const Setting::Member& setting) const {
    return std::visit(
        [&](auto member) {
          return std::ranges::all_of(runs_, [&](const RunRecord* run) {
            return run->settings.*member == runs_.front()->settings.*member;
          });
        },
        setting);
  }

  void add(TraitColumn column, std::span<const RunRecord* const> runs,
           const std::function<Setting::Trait(const RunRecord&)>& trait_of) {
    std::vector<Setting::Trait>& cells = column.cells;
    cells.reserve(runs.size());
    for (const RunRecord* run : runs) cells.push_back(trait_of(*run));
    if (std::ranges::count(cells, cells.front().value, &Setting::Trait::value) == std::ssize(cells))
      cells.resize(1);
    columns_.push_back(std::move(column));
  }

  void add_text(TraitColumn column, const std::function<std::string(const RunRecord&)>& text_of) {
    add(std::move(column), runs_, [&](const RunRecord& run) {
      const std::string text = text_of(run);
      return Setting::Trait{text, text};
    });
  }

  /// If they differ only as `x86-64-v4` does from `x86-64-v4 with AVX512-BF16`, a label says what
  /// that means.
  void add_instruction_sets() {
    std::set<std::string> names;
    std::set<std::string> levels;
    for (const RunRecord* run : runs_) {
      const std::string& name = run->device.instruction_set;
      names.insert(name);
      levels.insert(name.substr(0, name.find(' ')));
    }
    add({Effect::Results, true}, runs_, [&](const RunRecord& run) {
      const std::string& name = run.device.instruction_set;
      if (names.size() == 1 || levels.size() > 1) return Setting::Trait{name, name};
      return Setting::Trait{.value = name,
                            .text = run.device.is_cpu_without_bf16() ? "emulated BF16" : ""};
    });
  }

  std::span<const RunRecord* const> runs_;
  std::vector<TraitColumn> columns_;
};

/// Of the matching FP32 runs: itself, then one as long as it, then the one that got furthest.
const RunRecord* best_baseline(const RunRecord& run,
                               const std::vector<const RunRecord*>& matching) {
  const auto merit = [&](const RunRecord* other) {
    return std::tuple(other == &run, other->settings.steps == run.settings.steps,
                      other->summary.metrics.steps);
  };
  const auto best =
      std::max_element(matching.begin(), matching.end(),
                       [&](const RunRecord* a, const RunRecord* b) { return merit(a) < merit(b); });
  return best == matching.end() ? nullptr : *best;
}

void gather_seeds(std::span<const RunRecord> runs, const TraitTable& table,
                  std::vector<RunComparison>& comparisons) {
  std::map<std::string, std::vector<Seeds>> alike;
  for (std::size_t number = 0; number < runs.size(); ++number) {
    const RunRecord& run = runs[number];
    std::vector<Seeds>& groups = alike[table.key_without(Effect::Seed, number)];
    const auto found = std::find_if(groups.begin(), groups.end(), [&](const Seeds& group) {
      return group.front()->recipe == run.recipe && group.front()->forked_at() == run.forked_at() &&
             std::none_of(group.begin(), group.end(), [&](const RunRecord* other) {
               return other->settings.seed == run.settings.seed;
             });
    });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(&run);
  }
  for (const auto& [key, groups] : alike) {
    for (const Seeds& group : groups) {
      for (const RunRecord* run : group) comparisons[run - runs.data()].seeds = group;
    }
  }
}

std::string label_of(const RunRecord& run, const std::string& differences,
                     std::map<std::string, int>& uses) {
  std::string label = run.recipe.title;
  if (const Index fork = run.forked_at(); fork > 0) label += fmt::format(" from step {}", fork);
  if (!differences.empty()) label += ", " + differences;
  label = one_line(label);
  if (const int use = ++uses[label]; use > 1) label += fmt::format(" #{}", use);
  return label;
}

void add_ratios(const RunRecord& run, const RunRecord& baseline, RunComparison& comparison) {
  const RunMetrics& own = run.summary.metrics;
  const RunMetrics& other = baseline.summary.metrics;
  comparison.memory_ratio =
      static_cast<double>(memory_of(run)) / static_cast<double>(memory_of(baseline));
  if (!run.emulated && !baseline.emulated) {
    comparison.speed_ratio = speed_of(run) / speed_of(baseline);
  }
  if (own.steps == other.steps && run.settings.eval_images == baseline.settings.eval_images) {
    comparison.accuracy_gap = run.summary.quality.accuracy - baseline.summary.quality.accuracy;
  }
}

bool is_paired(const RunRecord& run, const RunRecord* baseline) {
  return baseline != nullptr && baseline != &run &&
         run.summary.metrics.steps == baseline->summary.metrics.steps &&
         run.summary.quality.examples == baseline->summary.quality.examples &&
         std::isfinite(quality_of(run) - quality_of(*baseline));
}

std::optional<PairedDifference> difference_of(const Seeds& seeds, std::span<const RunRecord> runs,
                                              std::span<const RunComparison> comparisons) {
  constexpr double accuracy_margin = 1;  // In points.
  constexpr double error_margin = 0.05;  // As a share of FP32's error.
  std::vector<double> differences;
  Seeds baselines;
  for (const RunRecord* run : seeds) {
    const RunRecord* baseline = comparisons[run - runs.data()].baseline;
    if (!is_paired(*run, baseline)) continue;
    differences.push_back(quality_of(*run) - quality_of(*baseline));
    baselines.push_back(baseline);
  }
  if (differences.size() < 2) return std::nullopt;
  if (!seeds.front()->objective().metric.is_accuracy)
    return paired_difference(differences, error_margin * over_seeds(baselines, quality_of).mean);
  const auto examples = static_cast<double>(baselines.front()->summary.quality.examples);
  return paired_difference(differences, accuracy_margin, examples > 0 ? 100 / examples : 0);
}

}  // namespace

std::vector<RunComparison> compare_runs(std::span<const RunRecord> runs) {
  const std::vector<const RunRecord*> pointers = pointers_to(runs);
  const TraitTable table(pointers);
  std::vector<RunComparison> comparisons(runs.size());
  gather_seeds(runs, table, comparisons);
  std::map<std::string, std::vector<const RunRecord*>> in_fp32;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    if (runs[run].recipe.name == "fp32" && runs[run].forked_at() == 0)
      in_fp32[table.key_without(Effect::Comparable, run)].push_back(&runs[run]);
  }
  std::map<std::string, int> uses;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    RunComparison& comparison = comparisons[run];
    comparison.differences = table.differences(run, true);
    comparison.seeds_label = comparison.label = label_of(runs[run], comparison.differences, uses);
    if (comparison.seeds.size() > 1) {
      comparison.seeds_label =
          comparison.is_first(runs[run])
              ? label_of(runs[run], table.differences(run, false), uses)
              : comparisons[comparison.seeds.front() - runs.data()].seeds_label;
    }
    comparison.baseline =
        best_baseline(runs[run], in_fp32[table.key_without(Effect::Comparable, run)]);
    if (comparison.baseline == nullptr) continue;
    add_ratios(runs[run], *comparison.baseline, comparison);
    comparison.baseline_seeds = comparisons[comparison.baseline - runs.data()].seeds;
  }
  for (std::size_t run = 0; run < runs.size(); ++run) {
    RunComparison& comparison = comparisons[run];
    comparison.difference = comparison.is_first(runs[run])
                                ? difference_of(comparison.seeds, runs, comparisons)
                                : comparisons[comparison.seeds.front() - runs.data()].difference;
  }
  return comparisons;
}

std::optional<Experiment> more_seeds(std::span<const RunRecord> runs,
                                     std::span<const RunComparison> comparisons) {
  constexpr Index first_seeds = 3;
  std::optional<Experiment> more;
  const RunRecord* baseline = nullptr;
  for (std::size_t number = runs.size(); number-- > 0;) {
    const RunRecord& run = runs[number];
    const RunComparison& own = comparisons[number];
    if (!own.is_first(run) || !is_paired(run, own.baseline) || run.forked_at() > 0 ||
        run.summary.first_warning() != nullptr || (more && own.baseline != baseline))
      continue;
    const Index seeds = std::ssize(own.seeds);
    const Index needed = own.difference
                             ? own.difference->pairs_needed(Experiment::max_seeds).value_or(0)
                             : first_seeds;
    if (needed <= seeds) continue;
    if (!more) {
      baseline = own.baseline;
      more = Experiment{.settings = run.settings, .precisions = {"fp32"}, .changes = run.changes};
    }
    more->add(run.recipe);
    more->seeds = std::max(more->seeds, needed - seeds);
    for (const RunRecord* seed : own.seeds)
      more->settings.seed = std::max(more->settings.seed, seed->settings.seed + 1);
  }
  if (more) std::reverse(more->precisions.begin() + 1, more->precisions.end());
  return more;
}

double RunComparison::mean_speed_ratio() const {
  if (std::isnan(speed_ratio)) return not_a_number;
  return over_seeds(seeds, speed_of).mean / over_seeds(baseline_seeds, speed_of).mean;
}

std::string caption_for(std::span<const RunRecord* const> runs) {
  if (runs.empty()) return {};
  const TraitTable table(runs);
  std::vector<std::string> settings;
  std::vector<std::string> hardware;
  for (const TraitColumn& column : table.columns()) {
    const std::string& text = column.cells.front().text;
    if (column.is_shared() && !text.empty())
      (column.is_hardware ? hardware : settings).push_back(text);
  }
  std::string caption;
  std::set<Index> seeds;
  for (const RunRecord* run : runs) seeds.insert(run->settings.seed);
  if (seeds.size() > 1)
    settings.push_back(fmt::format("{} seeds from {}", seeds.size(), *seeds.begin()));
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

std::string_view examples_noun(const Settings& settings) {
  if (settings.resolution > 0) return "images";
  if (settings.context > 0) return "sequences";
  return settings.data.empty() || is_tensor_file(settings.data) ? "examples" : "rows";
}

double speed_of(const RunRecord& run) {
  const RunMetrics& metrics = run.summary.metrics;
  const bool cold =
      run.summary.status == Status::Diverged && metrics.steps <= StepStatistics::warm_up_steps;
  return cold ? not_a_number : metrics.images_per_second;
}

bool is_native_and_narrow(const RunRecord& run) {
  return !run.emulated && !holds(run.recipe.compute_format, Format::FP32);
}

bool needs_gpu_speeds(std::span<const RunRecord> runs) {
  return std::ranges::any_of(runs, &RunRecord::emulated) &&
         std::ranges::none_of(runs, is_native_and_narrow);
}

std::string_view speed_kind(const RunRecord& run) {
  return run.emulated ? "measured, emulated" : "measured";
}

}  // namespace mantissa
