// What the jobs that train nothing find out.
#pragma once

#include "core/base/child_process.hpp"
#include "core/data/preview.hpp"
#include "core/planner/capacity_plan.hpp"

namespace mantissa {

struct DeviceList {
  std::vector<DeviceOffer> gpus;  ///< `cuda:N` is number N.
  std::string no_gpu_reason;
  DeviceInfo cpu;

  bool has_usable_gpu() const {
    return std::ranges::any_of(
        gpus, [](const DeviceOffer& gpu) { return gpu.unavailable_reason.empty(); });
  }
};

struct DataDescription {
  static constexpr std::size_t max_listed = 1000;  ///< Of the classes, and of the skipped files.

  std::string summary;             ///< Its name, size and credit.
  std::vector<std::string> notes;  ///< What was assumed or skipped.
  std::vector<ClassInfo> classes;
  Index train_examples = 0;
  bool has_pixels = false;
  bool lacks_labels = false;
};

struct MemoryEstimate {
  std::string text;
  bool is_refusal = false;
  Index fitting_batch = 0;  ///< If it was refused for want of memory.
};

/// Each kind of job fills in its own part.
struct Answer {
  std::optional<DeviceList> devices;
  std::optional<DataDescription> data;
  std::optional<MemoryEstimate> estimate;
  std::optional<DataPreview> preview;
  std::optional<CapacityPlan> plan;      ///< First without its curves, and then with them.
  std::optional<ProgramOutput> printed;  ///< A command's output, or exported code.
};

}  // namespace mantissa
