#include "core/diagnostics/rate_search.hpp"

#include <fmt/core.h>

namespace mantissa {
namespace {

std::vector<double> rates_to_try(const RunRecord& run, bool has_grown) {
  const double rate = run.settings.learning_rate;
  std::vector<double> rates{rate / 10, rate / 100, rate / 1e3, rate / 1e4};
  if (!has_grown) rates = {rate / 10, rate * 10, rate / 100, rate * 100, rate * 1e4};
  const auto sets_rate = [](const Change& each) { return each.kind == Change::Kind::LearningRate; };
  if (std::any_of(run.changes.begin(), run.changes.end(), sets_rate))
    rates.insert(rates.begin(), rate);
  return rates;
}

bool learns(const Replay& replay, const RunRecord& run, const Guess& guess, bool has_grown) {
  const Trace& trace = replay.trace;
  if (has_failed(replay.evidence(run))) return false;
  if (!guess) return true;
  const double level = final_level(trace, trace.all());
  // A few steps cannot be asked to beat guessing, but they can be asked not to get worse.
  if (has_grown && trace.steps() < 100) return level < 1.1 * first_level(trace, trace.all());
  return level < 0.9 * guess(trace.all()) ||
         (has_grown && level < 0.1 * first_level(trace, trace.all()));
}

}  // namespace

void search_learning_rate(Finding& finding, Trials& trials, Index end, const Guess& guess,
                          bool has_grown) {
  const RunRecord& run = trials.run();
  const std::vector<double> rates = rates_to_try(run, has_grown);
  std::vector<Variant> bases{as_it_ran(run)};
  // The recipe may have a fault of its own that no rate mends.
  if (has_grown && !run.recipe.has_fields_of(in_fp32().fix.recipe)) bases.push_back(in_fp32());
  for (const double rate : rates) {
    for (const Variant& base : bases) {
      const Replay& replay = trials.replay(with_learning_rate(base, rate), end);
      if (!learns(replay, run, guess, has_grown)) continue;
      Fix& fix = finding.fixes.emplace_back(replay.variant.fix);
      fix.outcome = trials.outcome(replay);
      finding.text += fmt::format(
          " {} the learning rate. {}",
          has_grown || rate < run.settings.learning_rate ? "Lower" : "Raise", fix.outcome);
      return;
    }
  }
  const auto [lowest, highest] = std::minmax_element(rates.begin(), rates.end());
  finding.text += fmt::format(
      " None of {} learning rates from {:.3g} to {:.3g} helped. Check the data, its normalisation "
      "and the model.",
      rates.size(), *lowest, *highest);
}

}  // namespace mantissa
