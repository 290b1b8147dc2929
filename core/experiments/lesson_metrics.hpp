// The metrics that a lesson's conclusion can name, as `{fp16.accuracy}`.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/experiments/lesson.hpp"

namespace mantissa {

class LessonMetrics {
 public:
  /// Without runs and plans, their metrics are NaN: that is enough to check the names.
  LessonMetrics(const Lesson& lesson, std::span<const RunRecord> runs,
                std::span<const CapacityPlan> plans)
      : lesson_(lesson), runs_(runs), plans_(plans) {}

  void define(const std::string& name, double value) { own_[name] = value; }

  /// A run's is the mean over its seeds. Throws `InputError`, with a clause, for an unknown name.
  double operator()(std::string_view name) const;

 private:
  std::optional<double> of_runs(std::string_view owner, std::string_view metric) const;
  std::optional<double> of_plan(std::string_view owner, std::string_view metric) const;

  const Lesson& lesson_;
  std::span<const RunRecord> runs_;
  std::span<const CapacityPlan> plans_;
  std::map<std::string, double, std::less<>> own_;
};

}  // namespace mantissa
