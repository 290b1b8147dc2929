#include "core/runs/progress.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace mantissa {

std::string to_text(const Progress& progress) {
  if (progress.steps_total == 0) return progress.stage;
  const std::string stage =
      progress.evaluating ? "testing"
                          : fmt::format("step {}/{}", progress.steps_done, progress.steps_total);
  return fmt::format("{}{}{}, {} left", progress.stage, progress.stage.empty() ? "" : ": ", stage,
                     duration_text(progress.seconds_left));
}

}  // namespace mantissa
