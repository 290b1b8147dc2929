// The JSON keys of probes and findings.
#pragma once

#include "core/runs/finding.hpp"
#include "core/runs/json_key_types.hpp"
#include "core/runs/probe.hpp"
#include "core/runs/settings.hpp"

namespace mantissa::json {

void fields(Is<Fix> auto& fix, const auto& visit) {
  visit("title", fix.title);
  visit("recipe", fix.recipe);
  visit("lr", fix.learning_rate);
  visit("adam_eps", fix.adam_epsilon);
  visit("pipeline", fix.pipeline);
  visit("resets_loss_scale", Added(fix.resets_loss_scale));
  visit("outcome", Added(fix.outcome));
}

void fields(Is<Finding> auto& finding, const auto& visit) {
  visit("kind", finding.kind);
  visit("step", Added(finding.step));
  visit("text", finding.text);
  visit("tensor", finding.tensor);
  visit("op", finding.op);
  visit("cures", finding.fixes);
}

void fields(Is<Diagnosis> auto& diagnosis, const auto& visit) {
  visit("probes", diagnosis.probes);
  visit("replayed_steps", diagnosis.replayed_steps);
  visit("replays", diagnosis.replays);
  visit("note", diagnosis.note);
  visit("stopped", diagnosis.was_stopped);
}

void fields(Is<Histogram> auto& histogram, const auto& visit) {
  visit("first_exponent", histogram.first_exponent);
  visit("counts", histogram.counts);
  visit("zeros", histogram.zeros);
  visit("non_finite", histogram.non_finite);
  visit("format", histogram.format);
  visit("scale", histogram.scale);
}

void fields(Is<LayerProbe> auto& layer, const auto& visit) {
  visit("layer", layer.layer);
  visit("gradient_error", layer.gradient_error);
  visit("flushed_share", layer.flushed_share);
  visit("flushed_energy", layer.flushed_energy);
  visit("headroom_bits", layer.headroom_bits);
  visit("lost_updates", layer.lost_updates);
  visit("activations", layer.activations);
  visit("gradients", layer.gradients);
  visit("weights", layer.weights);
}

void fields(Is<Fault> auto& fault, const auto& visit) {
  visit("op", fault.op);
  visit("tensor", fault.tensor);
  visit("format", fault.format);
  visit("phase", fault.phase);
}

void fields(Is<Probe> auto& probe, const auto& visit) {
  visit("step", probe.step);
  visit("reference", probe.reference);
  visit("fault", probe.fault);
  visit("lost_updates", probe.lost_updates);
  visit("layer_lost_updates", Added(probe.layer_lost_updates));
  visit("zero_moments", probe.zero_moments);
  visit("step_inflation", Added(probe.step_inflation));
  visit("layers", probe.layers);
}

}  // namespace mantissa::json

namespace mantissa {

inline Names names_of(Phase /*tag*/) {
  return {"forward", "backward", "update"};
}
inline Names names_of(FindingKind /*tag*/) {
  return {finding_names.begin(), finding_names.end()};
}

}  // namespace mantissa
