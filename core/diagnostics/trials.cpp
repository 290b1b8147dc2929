#include "core/diagnostics/trials.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace mantissa {
namespace {

bool trains_alike(const Fix& a, const Fix& b) {
  return a.recipe.has_fields_of(b.recipe) && a.learning_rate == b.learning_rate &&
         a.adam_epsilon == b.adam_epsilon && a.resets_loss_scale == b.resets_loss_scale;
}

}  // namespace

const Replay& Trials::run_control(Index end) {
  return *(control_ = &find_or_train(in_fp32(), {end}));
}

const Replay& Trials::replay(const Variant& variant, Index end, double rate_factor) {
  if (rate_factor != 1) return find_or_train(variant, {end, {}, rate_factor});
  return find_or_train(variant, request_for(end));
}

const Replay& Trials::replay_to_fault(const Variant& variant, Index end,
                                      std::optional<Index> known) {
  if (!known) {
    const Replay& plain = replay(variant, end);
    const std::optional<Failure>& failure = plain.trace.failure();
    if (!failure) return plain;
    known = failure->step;
  }
  Replayer::Request request = request_for(end);
  request.probed_steps.insert(*known);
  return find_or_train(variant, request);
}

Lag Trials::lag(const Trace& trace, Index end) const {
  if (run_.task == Task::Generation) return {};
  return lag_of(trace, control_->trace, {start(), end});
}

bool Trials::keeps_up(const Trace& trace, Index end) const {
  const Lag found = lag(trace, end);
  const double first = std::fmax(first_level(trace_, trace_.all()),
                                 first_level(control_->trace, control_->trace.all()));
  return run_.task != Task::Generation && found.level < 0.9 * first &&
         found.gap <= found.tolerance();
}

std::string Trials::outcome(const Replay& replay) const {
  const std::string& phrase = replay.variant.phrase;
  return fmt::format("{}, {}.", phrase.empty() ? "As it ran" : "With " + phrase, result_of(replay));
}

const Replay& Trials::find_or_train(const Variant& variant, const Replayer::Request& request) {
  for (const auto& [asked, replay] : entries_) {
    if (trains_alike(replay.variant.fix, variant.fix) && asked.end == request.end &&
        asked.probed_steps == request.probed_steps && asked.rate_factor == request.rate_factor)
      return replay;
  }
  const Replay& replay =
      entries_.emplace_back(Entry{request, replayer_.replay(variant, request)}).replay;
  diagnosis_.replayed_steps = replayer_.replayed_steps();
  std::vector<std::string>& listed = diagnosis_.replays;
  if (std::string text = outcome(replay); std::count(listed.begin(), listed.end(), text) == 0)
    listed.push_back(std::move(text));
  return replay;
}

Replayer::Request Trials::request_for(Index end) const {
  constexpr Index probes = 4;
  Replayer::Request request{end};
  for (Index probe = 0; probe < probes; ++probe)
    request.probed_steps.insert(start() + 1 + probe * (end - start() - 1) / (probes - 1));
  return request;
}

std::string Trials::result_of(const Replay& replay) const {
  const Trace& trace = replay.trace;
  if (const std::optional<Failure>& failure = trace.failure())
    return fmt::format("a value is not finite at step {}", failure->step);
  if (trace.ends_exploded())
    return fmt::format("the loss explodes from step {} on", trace.surge().step);
  if (is_stuck(replay.evidence(run_)))
    return fmt::format("{} of {} updates are skipped", trace.skipped_steps(), trace.steps());
  if (replay.corrupt) return replay.corrupt->name + " is not finite";
  const bool is_one = trace.steps() == 1;
  const std::string steps = counted(trace.steps(), "step");
  const double level = final_level(trace, trace.all());
  if (run_.task == Task::Generation) {
    return fmt::format("{} {} finite, with a discriminator's loss of {:.3g}", steps,
                       is_one ? "stays" : "stay", level);
  }
  if (control_ == nullptr || control_ == &replay || control_->trace.end() < trace.end() ||
      replay.variant.fix.learning_rate > 0)
    return fmt::format("{} {} at a loss of {:.3g}", steps, is_one ? "ends" : "end", level);
  const Lag found = lag(trace, trace.end());
  if (found.is_behind() || -found.gap > found.tolerance()) {
    return fmt::format("{} {} at a loss of {:.3g}, against FP32's {:.3g}", steps,
                       is_one ? "ends" : "end", level, found.level);
  }
  return fmt::format("{} {} FP32 (a loss of {:.3g} against {:.3g})", steps,
                     is_one ? "follows" : "follow", level, found.level);
}

}  // namespace mantissa
