// What is known of a run: the same value while it trains, on disk and in a chart.
#pragma once

#include <filesystem>
#include <limits>

#include "core/run/settings.hpp"

namespace mantissa {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// One optimizer's part of a step.
struct UpdateMetrics {
  double loss = not_a_number;  ///< Unscaled, before the update.
  double loss_scale = 1;       ///< The one that this step used.
  double gradient_norm = not_a_number;
  bool skipped = false;
};

struct StepMetrics {
  Index step = 0;      ///< From 1.
  UpdateMetrics main;  ///< A GAN's discriminator.
  UpdateMetrics generator;
  double step_ms = 0;
  double data_ms = 0;
};

enum class Status : std::uint8_t { Running, Finished, Diverged, Stopped, Failed };

inline constexpr std::array<std::string_view, 5> status_names{"running", "finished", "diverged",
                                                              "stopped", "failed"};

constexpr std::string_view to_text(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

/// Figures that follow from the steps alone. NaN stands for "none".
struct StepFigures {
  Index steps = 0;
  Index skipped_steps = 0;
  Index spikes = 0;
  double final_loss = not_a_number;
  double smoothed_loss = not_a_number;
  double smoothed_generator_loss = not_a_number;
  double step_ms = not_a_number;
  double images_per_second = not_a_number;
  double data_wait_share = not_a_number;
};

struct RunSummary {
  Status status = Status::Running;
  std::string reason;  ///< Why it diverged or failed, or what its folder lacks.
  StepFigures figures;
  double accuracy = not_a_number;
  double test_error = not_a_number;  ///< A regression's mean squared error.
  Index peak_bytes = 0;
  std::optional<CardMemory> card;  ///< While the run was on it.
  Index resident_bytes = 0;        ///< Examples kept on the card, for all the runs to share.
};

/// Bytes, row by row, with one or three channels.
struct Image {
  Index width = 0;
  Index height = 0;
  Index channels = 0;
  std::vector<std::uint8_t> pixels;
};

struct RunRecord {
  Settings settings;  ///< With every default filled in.
  Recipe recipe;
  Task task = Task::Classification;
  Index parameters = 0;
  std::string data_credit;
  DeviceInfo device;
  std::string device_note;  ///< Why `auto` passed over a card.
  std::vector<EngineChoice> engines;
  bool emulated = false;
  MemoryProfile memory;
  Index created_us = 0;  ///< Since 1970. It orders the runs of a folder.
  std::filesystem::path folder;

  RunSummary summary;
  std::vector<StepMetrics> steps;
  Image samples;  ///< A GAN's latest, in a grid.
};

}  // namespace mantissa
