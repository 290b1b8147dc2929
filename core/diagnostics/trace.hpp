// What the steps of a run, or of a replay, show without any probe.
#pragma once

#include "core/runs/record.hpp"

namespace mantissa {

/// The first step of a stretch in which a loss, an applied gradient or a weight was not finite.
struct Failure {
  Index step = 0;
  Phase phase = Phase::Forward;
  bool is_before_updates = false;  ///< No update had been made, so the learning rate had no part.
  std::optional<Index> surge_at;   ///< Where the loss began to grow on its way to it.
};

/// The stretch of steps that has the highest loss.
struct Surge {
  Index step = 0;         ///< The first whose loss is over ten times the first loss.
  Index exploded_at = 0;  ///< The first with a hundred times; zero if there is none.
  double peak = 0;
  double growth = 0;  ///< The peak, as a multiple of the first loss.
};

class Trace {
 public:
  /// Of the steps after `start`. Earlier ones are passed over.
  Trace(Index start, Task task, const LossScale& scale)
      : start_(start), groups_(traits_of(task).groups.size()), scale_(scale) {}

  void add(const StepMetrics& metrics, bool non_finite_weights);

  Index start() const { return start_; }
  Index end() const { return start_ + steps(); }
  Index steps() const { return std::ssize(losses_); }
  /// A GAN's are its discriminator's. `steps` counts the run's steps from zero.
  std::span<const double> losses(Range steps) const;
  Range all() const { return {start_, end()}; }

  /// The latest, if there were several with sound steps between them.
  const std::optional<Failure>& failure() const { return failure_; }
  const Surge& surge() const { return surge_; }
  /// Its last losses are over a hundred times its first.
  bool ends_exploded() const;

  Index skipped_steps() const { return skipped_; }
  /// The longest stretch of skipped steps, and the loss scale that it began with.
  Range longest_skip() const { return longest_skip_; }
  double skipped_scale() const { return longest_skip_scale_; }
  /// Its last step was skipped though a dynamic scale could fall no further.
  bool ends_at_floor() const { return is_at_floor_; }

 private:
  std::optional<Phase> failed_phase(const StepMetrics& metrics, bool non_finite_weights) const;
  void add_growth(const StepMetrics& metrics);
  void add_skip(const StepMetrics& metrics);
  bool is_at_floor(const UpdateMetrics& update) const;

  Index start_;
  std::size_t groups_;
  LossScale scale_;
  std::vector<double> losses_;
  std::array<double, 2> first_losses_{not_a_number, not_a_number};
  std::array<double, 10> last_growths_{};
  std::optional<Failure> failure_;
  Index last_failed_at_ = 0;
  bool has_updated_ = false;
  Surge surge_, current_surge_;
  Index last_high_at_ = 0;
  Index skipped_ = 0;
  Range skip_, longest_skip_;
  double skip_scale_ = 1;
  double longest_skip_scale_ = 1;
  bool is_at_floor_ = false;
};

}  // namespace mantissa
