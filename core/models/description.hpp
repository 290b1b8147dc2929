// A model as its JSON file describes it, for any resolution, width and number of classes.
#pragma once

#include "core/graph/model.hpp"

namespace mantissa {

struct ModelOptions {
  Dims input;         ///< A batch of one: (1, C, H, W), or for a table (1, features).
  Index classes = 0;  ///< Zero for a regression.
  Index width = 0;
  Index depth = 0;
  bool is_table = false;
};

enum class Takes : std::uint8_t { Images, Tables, Both };

struct ModelEntry {
  std::string name;  ///< A built-in one, or a file's absolute path.
  std::string text;
  std::string title;
  std::string description;
  bool is_gan = false;
  Takes takes = Takes::Images;
  Index default_width = 0;  ///< Zero if it is fixed, as for the depth.
  Index default_depth = 0;
  Index channels = 0;  ///< Zero if it takes as many as the data has.

  /// What holds of its objective whatever the data's targets are.
  const Objective::Traits& traits() const {
    return traits_of(is_gan ? Task::Generation : Task::Classification);
  }

  static constexpr std::size_t max_bytes = std::size_t{256} * 1024;
};

/// Reads all but the layers. Throws `InputError`.
ModelEntry describe_model(std::string name, std::string text);

/// Throws `InputError`, which names the layer and the shapes, for a mistake or a resolution that
/// does not suit the model.
Model build_model(const ModelEntry& entry, const ModelOptions& options);

}  // namespace mantissa
