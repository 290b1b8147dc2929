#include "core/data/preview.hpp"

#include <fmt/core.h>

#include <array>

#include "core/base/text.hpp"

namespace mantissa {

DataPreview preview_of(const DataInfo& info, const std::function<bool()>& goes_on) {
  DataPreview preview;
  if (!info.has_pixels()) return preview;
  const std::unique_ptr<Dataset> data = open_data(info, DataPreview::side);
  std::array<std::byte, sizeof(double)> label{};
  for (const ClassInfo& each : info.class_list) {
    if (preview.classes.size() == DataPreview::max_pictured_classes) break;
    auto& images = preview.classes.emplace_back().images;
    for (const Index example : each.first_examples) {
      if (!goes_on()) return preview;
      auto& pixels =
          images.emplace_back(DataPreview::side * DataPreview::side * info.channels, '\0');
      data->read(Split::Train, example, std::as_writable_bytes(std::span(pixels)), label);
    }
  }
  return preview;
}

std::string size_text(const DataInfo& info) {
  std::string examples = info.is_table ? "rows of " + counted(info.channels, "feature") : "images";
  if (const std::optional<TensorData>& tensors = info.tensors) {
    examples = tensors->is_text
                   ? "sequences of " + counted(tensors->inputs.dims[1], "byte")
                   : fmt::format("examples of {}, each with {}", example_text(tensors->inputs.dims),
                                 counted(numel(tensors->targets.dims), "target"));
  }
  return fmt::format(
      "{} training and {} test {}{}.", info.train_examples, info.test_examples, examples,
      info.classes > 0 ? fmt::format(", in {} class{}", info.classes, info.classes == 1 ? "" : "es")
                       : "");
}

}  // namespace mantissa
