#include "core/diagnostics/part_search.hpp"

#include <fmt/core.h>

namespace mantissa {
namespace {

/// The findings that raising a part can mend, the likeliest first.
std::vector<FindingKind> kinds_mended_by(Part part) {
  switch (part) {
    case Part::Weights: return {FindingKind::LostUpdates};
    case Part::Optimizer: return {FindingKind::OptimizerUnderflow};
    case Part::Gradients:
      return {FindingKind::ScaleCollapse, FindingKind::GradientOverflow,
              FindingKind::GradientUnderflow};
    case Part::Norm: return {FindingKind::CorruptStatistics};
    case Part::Activations: break;
  }
  return {FindingKind::ForwardOverflow, FindingKind::GradientOverflow, FindingKind::ScaleCollapse,
          FindingKind::GradientUnderflow, FindingKind::CorruptStatistics};
}

/// The first of the symptoms that the part accounts for, or null.
const Finding* symptom_of(Part part, const std::vector<Finding>& symptoms) {
  const std::vector<FindingKind> kinds = kinds_mended_by(part);
  const auto found = std::find_if(symptoms.begin(), symptoms.end(), [&](const Finding& symptom) {
    return std::count(kinds.begin(), kinds.end(), symptom.kind) > 0;
  });
  return found == symptoms.end() ? nullptr : &*found;
}

/// For a part that the replays blame though no probe does.
Finding unseen_fault(Part part, const Recipe& recipe, Index step) {
  const auto in = [&](FindingKind kind, std::string_view what, Format format) {
    return Finding{
        kind, step,
        fmt::format("Rounding {} to {} harms the training.", what, info(format).title())};
  };
  switch (part) {
    case Part::Weights:
      return in(FindingKind::LostUpdates, "the weights after each update", recipe.weights);
    case Part::Optimizer:
      return in(FindingKind::OptimizerUnderflow, "the optimizer's state", recipe.optimizer);
    case Part::Gradients:
      return in(
          recipe.scaled_operands ? FindingKind::RoundingError : FindingKind::GradientUnderflow,
          "the gradients", recipe.gradient_compute_format);
    case Part::Norm: return in(FindingKind::RoundingError, "batch norm's parameters", recipe.norm);
    case Part::Activations: break;
  }
  return in(FindingKind::RoundingError, "the inputs of matmuls", recipe.compute_format);
}

/// A replay that is still in trouble, and what it shows.
struct Suspect {
  const Replay* replay;
  std::vector<Finding> symptoms;
};

class PartSearch {
 public:
  PartSearch(const PrecisionFault& fault, Trials& trials, const Model& model)
      : fault_(fault),
        trials_(trials),
        run_(trials.run()),
        model_(model),
        own_gap_(trials.lag(fault.own.trace, fault.end).gap) {
    if (!fails(fault.own) && !fault.symptoms.empty() && is_silent(fault.symptoms.front().kind))
      silent_kind_ = fault.symptoms.front().kind;
  }

  void add_findings(std::vector<Finding>& findings) {
    constexpr std::size_t max_causes = 3;
    Suspect suspect{&fault_.own, fault_.symptoms};
    std::optional<Part> first_part;
    while (findings.size() < max_causes && (findings.empty() || !follows(*suspect.replay))) {
      const auto blamed = part_at_fault(suspect);
      if (!blamed) break;
      const auto [part, trial] = *blamed;
      const Finding* symptom = symptom_of(part, suspect.symptoms);
      findings.push_back(symptom != nullptr ? *symptom
                                            : unseen_fault(part, run_.recipe, first_step(suspect)));
      if (!first_part) findings.back().text += " " + fault_.control;
      findings.back().text += " " + trials_.outcome(*trial);
      first_part = first_part.value_or(part);
      const Replay& next = trials_.replay_to_fault(trial->variant, fault_.end);
      suspect = {&next, symptoms_in(next.evidence(run_))};
    }
    if (findings.empty()) findings.push_back(shared_fault());
    add_fixes(findings.front(), first_part == Part::Activations, suspect.replay->variant);
  }

 private:
  bool fails(const Replay& replay) const { return has_failed(replay.evidence(run_)); }

  Index first_step(const Suspect& suspect) const {
    return suspect.symptoms.empty() ? trials_.start() + 1 : suspect.symptoms.front().step;
  }

  /// It is free of the trouble, and learns about as FP32 does.
  bool follows(const Replay& replay) const {
    if (fails(replay)) return false;
    const Index end = replay.trace.end();
    const Lag lag = trials_.lag(replay.trace, end);
    if (lag.is_behind() && !(lag.gap <= 0.3 * std::min(own_gap_, lag.progress))) return false;
    const std::vector<Finding> symptoms = symptoms_in(replay.evidence(run_));
    return std::none_of(symptoms.begin(), symptoms.end(), [&](const Finding& symptom) {
      return symptom.kind == silent_kind_ ||
             (is_silent(symptom.kind) && !trials_.keeps_up(replay.trace, end));
    });
  }

  /// It is rid of one fault, though another may be left.
  bool improves_on(const Suspect& suspect, Part part, const Replay& trial) const {
    const std::optional<Failure>& before = suspect.replay->trace.failure();
    if (const std::optional<Failure>& after = trial.trace.failure())
      return before && after->phase != before->phase && after->step >= before->step &&
             symptom_of(part, suspect.symptoms) == &suspect.symptoms.front();
    const Finding* symptom = symptom_of(part, suspect.symptoms);
    if (symptom != nullptr)
      return find_kind(symptoms_in(trial.evidence(run_)), symptom->kind) == nullptr;
    if (fails(trial) || fails(*suspect.replay)) return !fails(trial);
    return trials_.lag(trial.trace, fault_.end).gap <
           0.5 * trials_.lag(suspect.replay->trace, fault_.end).gap;
  }

  /// The parts that the symptoms point to are tried first.
  std::optional<std::pair<Part, const Replay*>> part_at_fault(const Suspect& suspect) {
    std::array parts = all_parts;
    const auto rank = [&](Part part) {
      const Finding* symptom = symptom_of(part, suspect.symptoms);
      return symptom != nullptr ? symptom - suspect.symptoms.data() : std::ssize(suspect.symptoms);
    };
    std::stable_sort(parts.begin(), parts.end(), [&](Part a, Part b) { return rank(a) < rank(b); });
    std::optional<std::pair<Part, const Replay*>> improved;
    for (const Part part : parts) {
      const std::optional<Variant> variant = raised(suspect.replay->variant, part, run_, model_);
      if (!variant) continue;
      const Replay& trial = trials_.replay(*variant, fault_.end);
      if (follows(trial)) return std::pair(part, &trial);
      if (!improved && improves_on(suspect, part, trial)) improved = {part, &trial};
    }
    return improved;
  }

  Finding shared_fault() const {
    const auto seen =
        std::find_if(fault_.symptoms.begin(), fault_.symptoms.end(),
                     [](const Finding& each) { return each.kind < FindingKind::RoundingError; });
    Finding finding = seen != fault_.symptoms.end()
                          ? *seen
                          : Finding{FindingKind::RoundingError, trials_.start() + 1,
                                    "Rounding harms the training."};
    finding.text += " " + fault_.control + " Raising any one part of the recipe is not enough.";
    return finding;
  }

  void add_fixes(Finding& finding, bool blames_activations, const Variant& all_raised) {
    for (const Variant& variant : usual_fixes(finding.kind, run_, model_)) offer(finding, variant);
    const bool was_bf16 = run_.recipe.has_fields_of(in_bf16().fix.recipe);
    if (finding.fixes.empty() && !was_bf16) offer(finding, in_bf16());
    if (blames_activations) {
      if (const auto keys = layers_at_fault(); !keys.empty())
        offer(finding, with_layers_raised(run_, keys));
    }
    if (finding.fixes.empty() && !all_raised.phrase.empty()) offer(finding, all_raised);
    if (finding.fixes.empty()) offer(finding, in_fp32());
  }

  void offer(Finding& finding, const Variant& variant) {
    const Replay& replay = trials_.replay(variant, fault_.end);
    if (!follows(replay)) return;
    Fix& fix = finding.fixes.emplace_back(variant.fix);
    fix.outcome = trials_.outcome(replay);
    if (finding.text.find(fix.outcome) == std::string::npos) finding.text += " " + fix.outcome;
  }

  /// A few layers that are enough to raise, or none.
  std::vector<std::string> layers_at_fault() {
    std::vector<std::string> all;
    all.reserve(model_.layers.size());
    for (const Layer& layer : model_.layers) all.push_back(layer.key());
    const std::vector<std::string> keys =
        fault_.own.trace.failure() ? layers_that_overflow(all) : layers_by_halving(all);
    return keys.size() < all.size() ? keys : std::vector<std::string>();
  }

  // A layer in FP32 hands its large values to the next, which then overflows in its place.
  std::vector<std::string> layers_that_overflow(const std::vector<std::string>& all) {
    constexpr std::size_t max_layers = 3;
    std::vector<std::string> keys;
    for (const Replay* replay = &fault_.own; replay->trace.failure();) {
      const std::optional<Fault> fault =
          replay->probes.empty() ? std::nullopt : replay->probes.back().fault;
      if (!fault || keys.size() == max_layers) return {};
      auto key = std::find(all.begin(), all.end(), layer_key(fault->op));
      // A cast belongs to no layer by its name, but it is for the one after the last raised.
      if (key == all.end() && !keys.empty())
        key = std::find(all.begin(), all.end(), keys.back()) + 1;
      if (key == all.end() || std::count(keys.begin(), keys.end(), *key) > 0) return {};
      keys.push_back(*key);
      replay = &trials_.replay_to_fault(with_layers_raised(run_, keys), fault_.end);
    }
    return keys;
  }

  std::vector<std::string> layers_by_halving(std::vector<std::string> keys) {
    constexpr int max_halvings = 3;
    for (int halving = 0; halving < max_halvings && keys.size() > 1; ++halving) {
      const auto middle = keys.begin() + std::ssize(keys) / 2;
      const std::array<std::vector<std::string>, 2> halves{
          {{keys.begin(), middle}, {middle, keys.end()}}};
      const auto* enough = std::find_if(halves.begin(), halves.end(), [&](const auto& half) {
        return follows(trials_.replay(with_layers_raised(run_, half), fault_.end));
      });
      if (enough == halves.end()) break;
      keys = *enough;
    }
    return keys;
  }

  const PrecisionFault& fault_;
  Trials& trials_;
  const RunRecord& run_;
  const Model& model_;
  double own_gap_;
  std::optional<FindingKind> silent_kind_;  ///< The trouble, if only probes can see it go.
};

}  // namespace

void search_parts(const PrecisionFault& fault, Trials& trials, const Model& model,
                  std::vector<Finding>& findings) {
  PartSearch(fault, trials, model).add_findings(findings);
}

}  // namespace mantissa
