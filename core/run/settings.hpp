// What a user chooses. Zero, or an empty name, asks for the default.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/graph/run_plan.hpp"

namespace mantissa {

/// What the runs of one comparison share.
struct Settings {
  std::string model = "cnn";
  Index width = 0;
  Index depth = 0;
  std::string data;
  Index resolution = 32;
  Index batch = 64;
  Index steps = 0;
  Index epochs = 0;  ///< In place of `steps`.
  Index eval_images = all_images;
  OptimizerKind optimizer = OptimizerKind::Adam;
  double learning_rate = 0;
  double momentum = 0;
  double adam_epsilon = 0;
  double weight_decay = 0;
  std::optional<LossScale> loss_scale;  ///< Replaces every recipe's.
  Index seed = 0;
  bool shuffle = true;
  PixelRange pixel_range = PixelRange::Signed;
  std::string weights;
  std::string device = "auto";
  Index threads = 0;
  Index memory_limit = 0;

  static constexpr Index all_images = -1;
  static constexpr Index default_steps = 400;
  static constexpr Index most_width = 65536;
  static constexpr Index most_depth = 1000;
  static constexpr Index most_resolution = 8192;
  static constexpr Index most_steps = 1'000'000'000;
  static constexpr Index most_threads = 1024;

  bool operator==(const Settings&) const = default;
};

struct Experiment {
  Settings settings;
  std::vector<std::string> precisions{"fp32", "fp16", "bf16"};
};

constexpr std::string_view to_text(OptimizerKind kind) {
  return kind == OptimizerKind::Adam ? "adam" : "sgd";
}

constexpr std::string_view to_text(PixelRange range) {
  return range == PixelRange::Signed ? "signed" : "unit";
}

}  // namespace mantissa
