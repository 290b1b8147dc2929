#include "core/diagnostics/trace.hpp"

#include <cmath>

namespace mantissa {
namespace {

constexpr double surge_growth = 10;
constexpr double explosion_growth = 100;
/// So many sound steps end a surge, or a stretch of failures.
constexpr Index calm_steps = 50;

}  // namespace

void Trace::add(const StepMetrics& metrics, bool non_finite_weights) {
  if (metrics.step <= start_) return;
  losses_.resize(metrics.step - start_ - 1, not_a_number);  // A resumed run may have lost rows.
  losses_.push_back(metrics.main.loss);
  add_growth(metrics);
  add_skip(metrics);
  if (const std::optional<Phase> phase = failed_phase(metrics, non_finite_weights)) {
    if (!failure_ || metrics.step > last_failed_at_ + calm_steps) {
      failure_ = {metrics.step, *phase, start_ == 0 && !has_updated_ && *phase != Phase::Update};
      if (current_surge_.step > 0) failure_->surge_at = current_surge_.step;
    }
    last_failed_at_ = metrics.step;
  }
  has_updated_ = has_updated_ || !metrics.main.skipped;
}

std::span<const double> Trace::losses(Range steps) const {
  return std::span(losses_).subspan(steps.begin - start_, steps.size());
}

bool Trace::ends_exploded() const {
  const auto high = std::count_if(last_growths_.begin(), last_growths_.end(),
                                  [](double growth) { return growth > explosion_growth; });
  return 2 * high > std::min(steps(), std::ssize(last_growths_));
}

std::optional<Phase> Trace::failed_phase(const StepMetrics& metrics,
                                         bool non_finite_weights) const {
  for (std::size_t group = 0; group < groups_; ++group) {
    const UpdateMetrics& update = metrics.update(group);
    // A generator's loss is taken after the discriminator's update, which may have broken it.
    if (!std::isfinite(update.loss))
      return group > 0 && non_finite_weights ? Phase::Update : Phase::Forward;
    if (!std::isfinite(update.gradient_norm) && (!update.skipped || is_at_floor(update)))
      return Phase::Backward;
  }
  return non_finite_weights ? std::optional(Phase::Update) : std::nullopt;
}

void Trace::add_growth(const StepMetrics& metrics) {
  double growth = 0;
  double highest = 0;
  for (std::size_t group = 0; group < groups_; ++group) {
    const double loss = metrics.update(group).loss;
    if (!std::isfinite(loss)) continue;
    double& first = first_losses_.at(group);
    // A trained model's first loss may be so small that any hard batch is a hundred times it.
    if (std::isnan(first)) first = std::max(1.0, loss);
    if (loss / first > growth) highest = loss;
    growth = std::max(growth, loss / first);
  }
  last_growths_.at(losses_.size() % last_growths_.size()) = growth;
  if (growth <= surge_growth) {
    if (metrics.step > last_high_at_ + calm_steps) current_surge_ = {};
    return;
  }
  last_high_at_ = metrics.step;
  Surge& now = current_surge_;
  if (now.step == 0) now.step = metrics.step;
  if (now.exploded_at == 0 && growth > explosion_growth) now.exploded_at = metrics.step;
  if (growth > now.growth) now = {now.step, now.exploded_at, highest, growth};
  if (now.growth > surge_.growth) surge_ = now;
}

void Trace::add_skip(const StepMetrics& metrics) {
  is_at_floor_ = is_at_floor(metrics.main) || is_at_floor(metrics.generator);
  if (!metrics.skipped()) return;
  ++skipped_;
  if (skip_.size() == 0 || skip_.end + 1 < metrics.step) {
    skip_.begin = metrics.step - 1;
    skip_scale_ = (metrics.main.skipped ? metrics.main : metrics.generator).loss_scale;
  }
  skip_.end = metrics.step;
  if (skip_.size() <= longest_skip_.size()) return;
  longest_skip_ = skip_;
  longest_skip_scale_ = skip_scale_;
}

bool Trace::is_at_floor(const UpdateMetrics& update) const {
  return update.skipped && scale_.mode == ScaleMode::Dynamic &&
         update.loss_scale <= LossScale::floor;
}

}  // namespace mantissa
