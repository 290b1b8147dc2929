#include "core/runs/step_statistics.hpp"

namespace mantissa {

void Smoother::add(double value) {
  if (!std::isfinite(value)) return;
  weight_ = keep_ * weight_ + 1;
  mean_ += (value - mean_) / weight_;
}

bool SpikeDetector::add(double loss) {
  constexpr Index settling_steps = 20;
  if (!std::isfinite(loss)) return false;
  const double level = level_.value();
  const bool high =
      ++seen_ > settling_steps && loss > 2 * level && loss - level > 10 * deviation_.value();
  const bool begins = high && !inside_;
  inside_ = high;
  deviation_.add(std::abs(loss - level));
  level_.add(loss);
  return begins;
}

void RunningMedian::add(double value) {
  lower_.push(value);
  upper_.push(lower_.top());
  lower_.pop();
  if (upper_.size() > lower_.size()) {
    lower_.push(upper_.top());
    upper_.pop();
  }
}

double RunningMedian::value() const {
  if (lower_.empty()) return not_a_number;
  return lower_.size() > upper_.size() ? lower_.top() : (lower_.top() + upper_.top()) / 2;
}

void StepStatistics::add(const StepMetrics& metrics) {
  ++metrics_.steps;
  if (metrics.is_missing()) return;
  if (metrics.skipped() && metrics_.steps > forked_at_) ++metrics_.skipped_steps;
  const bool main_spike = main_.add(metrics.main.loss);
  const bool generator_spike = generator_.add(metrics.generator.loss);
  if (main_spike || generator_spike) ++metrics_.spikes;
  metrics_.final_loss = metrics.main.loss;
  metrics_.smoothed_loss = main_.level();
  metrics_.smoothed_generator_loss = generator_.level();

  // Until the warm-up is over, the latest step alone stands for the run.
  if (metrics_.steps <= forked_at_ + warm_up_steps + 1) {
    timing_ = {};
    metrics_.later_epochs = {};
    // An epoch that is shorter than the warm-up keeps its last step.
    if (metrics_.steps <= forked_at_ + steps_per_epoch_) metrics_.first_epoch = {};
  }
  // A fork starts with an empty cache, so its own first epoch counts.
  MeanStep& mean = metrics_.steps <= forked_at_ + steps_per_epoch_ ? metrics_.first_epoch
                                                                   : metrics_.later_epochs;
  const auto& [upload, phases] = metrics.parts;
  const std::array parts{metrics.data_ms, upload,    phases[0],
                         phases[1],       phases[2], metrics.overhead_ms};
  const auto count = static_cast<double>(++mean.steps);
  for (std::size_t part = 0; part < parts.size(); ++part)
    mean.ms.at(part) += (parts.at(part) - mean.ms.at(part)) / count;
  timing_.median_ms.add(metrics.step_ms);
  timing_.steps += 1;
  timing_.total_ms += metrics.total_ms();
  timing_.data_ms += metrics.data_ms;
  metrics_.step_ms = timing_.median_ms.value();
  metrics_.images_per_second = 1e3 * timing_.steps * static_cast<double>(batch_) / timing_.total_ms;
  metrics_.data_wait_share = timing_.data_ms / timing_.total_ms;
}

}  // namespace mantissa
