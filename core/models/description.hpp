// A model as its JSON file describes it, for any resolution, width and number of classes.
#pragma once

#include "core/graph/model.hpp"

namespace mantissa {

struct ModelOptions {
  Dims input;         ///< A batch of one: (1, C, H, W), for a table (1, features), or (1, tokens).
  Index classes = 0;  ///< The outputs of the last layer, or zero for one number.
  Index width = 0;
  Index depth = 0;
  DType input_type = DType::U8;
  bool has_any_output = false;  ///< Otherwise it must give one row of `classes` values.
  Index heads = 0;              ///< Zero for the model's default.
  Index patch = 0;
  bool attention_is_explicit = false;
};

/// Any model but a GAN also takes tensors of its shape.
enum class Takes : std::uint8_t { Images, Tables, Both, Text, Tensors };

/// An archive of `torch.export`.
struct ArchiveName {
  std::string path;  ///< Where it was when it was chosen.
  std::string fingerprint;
};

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
  Index default_context = 0;
  Index default_patch = 0;
  bool has_heads = false;

  // Of an imported model, whose text only names its archives:
  std::vector<ArchiveName> archives;  ///< Its own, and a GAN's discriminator.
  Dims input;                         ///< That it reads of the data, with a batch of one.
  Index fixed_batch = 0;

  bool is_imported() const { return !archives.empty(); }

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
